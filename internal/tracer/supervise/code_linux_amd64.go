package supervise

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// This file finds out what code a thread has come to. Programs, libraries and generated code are all found so.

// grantWish translates the code that a thread wants, if that needs no help of the thread's.
func (t *thread) grantWish() {
	target := t.Target
	if l := t.space.loadAt(target); l != nil && l.object != nil && l.object.text.Has(target-l.Start) {
		t.session.growing = l.cache
		// After an error the thread asks again, and is then released.
		_ = fileio.Guard(func() error { return l.cache.Translate(uint32(target - l.Start)) })
	}
}

// findWay serves a thread that cannot go on to its target.
func (t *thread) findWay() error {
	switch t.Source() {
	case agent.Unsupported:
		return t.unsupported()
	case agent.Changed:
		t.GoOnAt(t.Target, agent.Ignored)
	}
	if t.Used >= agent.NodesFull {
		t.session.emptyNodes(t.slab)
	}
	l := t.space.loadAt(t.Target)
	if l == nil || l.object == nil || !l.object.text.Has(t.Target-l.Start) {
		isCode, err := t.discover()
		if err != nil {
			return err
		}
		if !isCode {
			t.order(agent.Fault)
			return nil
		}
		l = t.space.loadAt(t.Target)
	}
	if err := t.translate(l); err != nil {
		return err
	}
	if l.Needs > t.Size {
		return t.grow()
	}
	t.order(agent.Resume)
	return nil
}

func (t *thread) translate(l *load) error {
	at := t.Target - l.Start
	switch {
	case l.window != nil:
		return t.translateBlock(l)
	case l.object.text.Has(at):
		return l.cache.Translate(uint32(at))
	}
	return fmt.Errorf("it runs data of %s as code", l.object.path)
}

func (t *thread) unsupported() error {
	where := fmt.Sprintf("%#x in generated code", t.Target)
	if l := t.space.loadAt(t.Target); l != nil && l.object != nil {
		where = fmt.Sprintf("%#x in %s", t.Target-l.Start+l.object.text.Low, l.object.path)
	}
	return fmt.Errorf("the instruction at %s uses the GS register, leaves 64-bit mode, or is unknown to the tracer", where)
}

// discover makes sure that the target has a load, and reports whether it can be executed at all.
func (t *thread) discover() (isCode bool, err error) {
	sp := t.space
	if slices.ContainsFunc(sp.dynamic, func(s span) bool { return s.contains(t.Target) }) {
		return true, t.openWindow()
	}
	mappings, err := t.proc().codeMappings()
	if err != nil || len(mappings) == 0 {
		return false, t.explain(err)
	}
	i := slices.IndexFunc(mappings, func(m mapping) bool { return m.contains(t.Target) })
	if i < 0 {
		return false, nil
	}
	m := mappings[i]
	o, start, err := t.objectAt(m)
	if err != nil {
		return false, err
	}
	if o != nil {
		if done, err := t.loadIfIntact(o, start, m, mappings); done || err != nil {
			return true, err
		}
	}
	sp.dynamic = append(sp.dynamic, m.span)
	return true, t.openWindow()
}

// explain says why a thread's folder in /proc could not be read.
func (t *thread) explain(err error) error {
	if t.proc().hasEnded() {
		return errGone
	}
	return fmt.Errorf("it runs as another user, or hides its memory (%w)", err)
}

// objectAt returns the object whose text a mapping may be a part of, and where that would start. It is nil for generated code.
func (t *thread) objectAt(m mapping) (o *object, start uint64, err error) {
	switch {
	case m.name == "[vdso]":
		o, err = t.vdso(m)
		return o, m.low, err
	case m.inode != 0:
		if o, err = t.session.objectOf(m, t.proc()); err != nil {
			return nil, 0, err
		}
	}
	if o != nil && o.text != nil {
		offset := m.offset + (t.Target - m.low)
		for _, s := range o.text.Segments {
			if offset-s.FileOffset < uint64(len(s.Code)) {
				return o, t.Target - (offset - s.FileOffset) - s.At, nil
			}
		}
	}
	// A program that wants its code on huge pages puts a copy in its place.
	for _, l := range t.space.loads {
		if l.object != nil && l.span().contains(t.Target) && t.hasHeader(l.object, l.Start) {
			return l.object, l.Start, nil
		}
	}
	return nil, 0, nil
}

// objectOf returns the object whose file a process has mapped, or nil.
func (s *session) objectOf(m mapping, in procDir) (*object, error) {
	path, open := in.fileOf(m)
	o, err := s.objects.open(open)
	if err != nil {
		if m.fixed && s.objects.counts(path) {
			s.fail(&Refusal{path, errors.New("its file has been deleted, or cannot be read")})
		}
		return nil, nil //nolint:nilnil // Its code is translated from the process's memory.
	}
	if err = s.objects.judge(o, path, in); err != nil {
		s.fail(err)
		return nil, err
	}
	if o.text == nil {
		return o, nil
	}
	return o, o.text.Check()
}

// vdso returns the code that the kernel puts in every process.
func (t *thread) vdso(m mapping) (*object, error) {
	if t.session.objects.vdso == nil {
		content := make([]byte, m.high-m.low)
		if _, err := t.read(m.low, content); err != nil {
			return nil, err
		}
		text, err := rewrite.NewText(content)
		if err != nil {
			return nil, fmt.Errorf("the kernel's vDSO cannot be read: %w", err)
		}
		if t.session.objects.vdso == nil {
			t.session.objects.vdso = &object{path: m.name, text: text}
		}
	}
	return t.session.objects.vdso, nil
}

// hasHeader reports whether the first bytes of an object's file lie where they would if its text began at start.
func (t *thread) hasHeader(o *object, start uint64) bool {
	const headerSize = 256 // takes in the first program headers, which differ between files
	same, _ := t.holds(start-o.text.Low+o.text.Base, o.content[:min(headerSize, len(o.content))])
	return same
}

// holds reports whether the thread's memory has some bytes at an address.
func (t *thread) holds(addr uint64, want []byte) (bool, error) {
	buffer := make([]byte, min(len(want), 1<<18))
	for part := range slices.Chunk(want, max(len(buffer), 1)) {
		n, err := t.read(addr, buffer[:len(part)])
		if !bytes.Equal(buffer[:n], part) {
			return false, err
		}
		addr += uint64(n)
	}
	return true, nil
}

// loadIfIntact gives the process a load of an object, if it has all of that code as it is in the file.
func (t *thread) loadIfIntact(o *object, start uint64, own mapping, mappings []mapping) (bool, error) {
	for _, s := range o.text.Segments {
		low := start + s.At
		covered, ofFile := coverage(mappings, span{low, low + uint64(len(s.Code))}, o.version.inode, s.FileOffset)
		var err error
		if covered && (!ofFile || t.space.reprotected) {
			covered, err = t.holds(low, s.Code)
		}
		switch {
		case err != nil:
			return false, err
		case covered:
		case o.binary == nil:
			return false, nil
		case t.hasHeader(o, start) || t.space.countedPath() == "":
			return false, errors.New("the program changes its own code")
		default:
			t.session.warn(fmt.Sprintf("%s ran %d KiB of its code at a second address, where that is not counted", o.path, (own.high-own.low)>>10))
			return false, nil
		}
	}
	return true, t.load(o, start)
}

// coverage reports whether some addresses are all executable and fixed, and whether they all show a file from an offset on.
func coverage(mappings []mapping, wanted span, inode, offset uint64) (covered, ofFile bool) {
	at := wanted.low
	ofFile = true
	for _, m := range mappings {
		if m.contains(at) && m.fixed && at < wanted.high {
			ofFile = ofFile && m.inode == inode && m.offset+at-m.low == offset+at-wanted.low
			at = m.high
		}
	}
	return at >= wanted.high, ofFile
}

// remapped forgets what was known of some addresses, after a system call that may have put other code there.
func (t *thread) remapped(changed span) error {
	sp := t.space
	sp.dynamic = slices.DeleteFunc(sp.dynamic, changed.overlaps)
	for i, l := range sp.loads {
		if l.object != nil && l.Size != 0 && l.span().overlaps(changed) {
			if err := t.resize(i, 0); err != nil {
				return err
			}
		}
	}
	return nil
}
