package rewrite

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// A sequence is a restartable sequence (see rseq(2)). The kernel knows it by its addresses,
// so its translation must stay in one piece, and tell the kernel its own.
type sequence struct {
	end   offset
	abort offset // where the kernel sends a thread that it has interrupted
}

const (
	// descriptorSize is the size and the alignment of a struct rseq_cs. Its words are the
	// version and flags, the start, the length, and the abort handler.
	descriptorSize = 32
	// longestSequence tells descriptors from other data. Real sequences have a few dozen bytes.
	longestSequence = 1 << 16

	// Signature stands before every abort handler under glibc, librseq and TCMalloc.
	Signature = 0x53053053
)

var signature = le.AppendUint32(nil, Signature)

// findSequences looks through the data for descriptors, since no section or symbol need name them.
func (t *Text) findSequences(file *elf.File, content []byte) {
	handlers := t.abortHandlers()
	if len(handlers) == 0 {
		return
	}
	t.sequences = map[offset]sequence{}
	relocated := relocationsTo(file, t.Low, t.Size)
	for _, p := range file.Progs {
		if p.Type != elf.PT_LOAD || p.Off > uint64(len(content)) {
			continue
		}
		data := content[p.Off:][:min(p.Filesz, uint64(len(content))-p.Off)]
		for at := -p.Vaddr % descriptorSize; at+descriptorSize <= uint64(len(data)); at += descriptorSize {
			const allFlags = 7 << 32
			d := data[at:]
			length := le.Uint64(d[16:])
			if le.Uint64(d)&^allFlags != 0 || length-1 >= longestSequence {
				continue
			}
			start, inCode := t.offsetOf(cmp.Or(relocated[p.Vaddr+at+8], le.Uint64(d[8:])))
			abort, _ := t.offsetOf(cmp.Or(relocated[p.Vaddr+at+24], le.Uint64(d[24:])))
			if _, isHandler := handlers[abort]; inCode && isHandler {
				t.sequences[start] = sequence{start + offset(length), abort}
				handlers[abort] = false
			}
		}
	}
	for at, certain := range handlers {
		if certain {
			t.undescribed = max(t.undescribed, t.Low+uint64(at))
		}
	}
}

// abortHandlers returns the offsets that follow a signature, with true for those that are certainly not just after an operand.
func (t *Text) abortHandlers() map[offset]bool {
	handlers := map[offset]bool{}
	for _, s := range t.Segments {
		for at := 0; ; {
			i := bytes.Index(s.Code[at:], signature)
			if i < 0 {
				break
			}
			before := s.Code[:at+i]
			at += i + len(signature)
			const moveToRegister = 0xb8 // as the code has it that registers the signature
			if len(before) == 0 || before[len(before)-1]&^7 != moveToRegister {
				handlers[offset(s.At)+offset(at)] = endsFlow(before)
			}
		}
	}
	return handlers
}

// endsFlow reports whether code ends with what libraries put before a signature, or with a jump or a return.
func endsFlow(code []byte) bool {
	const ud1, nop, ud2 = "\x0f\xb9\x3d", "\x0f\x1f\x05", "\x0f\x0b"
	tail := string(code[max(len(code)-5, 0):])
	if len(tail) < 5 {
		return true
	}
	return tail[2:] == ud1 || tail[2:] == nop || tail[3:] == ud2 || tail[4] == ret || tail[3] == 0xeb || tail[0] == 0xe9
}

// relocationsTo returns the pointers to some addresses that the loader stores, by where it does.
func relocationsTo(file *elf.File, low, size uint64) map[uint64]uint64 {
	const relaSize = 24
	pointers := map[uint64]uint64{}
	for _, s := range file.Sections {
		if s.Type != elf.SHT_RELA || s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		data, _ := s.Data() // without it, the sequences count as undescribed
		for ; len(data) >= relaSize; data = data[relaSize:] {
			if value := le.Uint64(data[16:]); elf.R_X86_64(le.Uint32(data[8:])) == elf.R_X86_64_RELATIVE && value-low < size {
				pointers[le.Uint64(data)] = value
			}
		}
	}
	return pointers
}

// Check says why the text's translation would not be safe to run.
func (t *Text) Check() error {
	if t.undescribed != 0 {
		return fmt.Errorf("it has a restartable sequence, with an abort handler at %#x, whose extent the file does not give", t.undescribed)
	}
	return nil
}

// sequence translates the restartable sequence that starts at an offset, and reports whether one does.
// Its branches are not counted, and for the counts a thread comes out of it as out of another object.
func (c *Cache) sequence(start offset) bool {
	s, ok := c.text.sequences[start]
	if !ok {
		return false
	}
	code, ok := c.decodeSequence(start, s.end)
	if !ok {
		c.leaveFor(start, agent.Unsupported)
		return true
	}
	labels := map[offset]*asm.Label{}
	var targets []offset
	for _, in := range code {
		if to := in.target(); in.Kind.IsDirect() && labels[to] == nil {
			labels[to] = &asm.Label{}
			targets = append(targets, to)
		}
	}
	written := c.BeginSequence(start)
	for _, in := range code {
		if label := labels[in.at]; label != nil {
			c.Bind(label)
			targets = slices.DeleteFunc(targets, func(to offset) bool { return to == in.at })
		}
		c.copyInSequence(&in, labels[in.target()])
	}
	c.EndSequence(written)
	c.leaveSequence(s.end)
	for _, to := range targets {
		c.Bind(labels[to])
		c.leaveSequence(to)
	}
	c.AbortSequence(written, Signature, s.abort)
	c.leaveSequence(s.abort)
	if counting := c.text.counting; counting != nil && len(labels) > 0 && !slices.Contains(counting.skipped, start) {
		counting.skipped = append(counting.skipped, start)
	}
	return true
}

// decodeSequence fails unless each instruction's translation is one instruction too.
func (c *Cache) decodeSequence(at, end offset) (code []inst, ok bool) {
	var in inst
	for ; at < end; at = in.next() {
		if !in.decode(c.text.from(at), at) || in.isSyscall() {
			return nil, false
		}
		_, ordinary := in.condition()
		isJump := c.text.staysInside(&in) && (in.Kind == isa.Jump || ordinary)
		if !isJump && (in.Kind.IsBranch() || in.PCRelative() && !c.reaches(in.next(), in.Rel)) {
			return nil, false
		}
		code = append(code, in)
	}
	return code, at == end
}

func (c *Cache) copyInSequence(in *inst, target *asm.Label) {
	if !in.Kind.IsBranch() {
		c.copy(in, false)
		return
	}
	when := asm.Always
	if condition, ok := in.condition(); ok {
		when = asm.Cond(condition)
	}
	c.Mark(agent.Clean, in.at)
	c.GotoIf(when, target)
}

func (c *Cache) leaveSequence(to offset) {
	if c.text.counting == nil {
		c.linkJump(asm.Always, to)
	} else {
		c.leaveFor(to, agent.Outside)
	}
}
