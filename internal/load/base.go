package load

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/pin"
)

// A Base says what a profile's addresses are. The zero Base means link-time addresses.
type Base struct {
	offsets bool // they are offsets in the file
	loaded  bool // they are addresses of an image whose first page is at addr
	addr    uint64
}

const fileOffsets = "offsets"

// pageSize is the step by which loading moves a program.
const pageSize = 4096

// parseBase parses a hexadecimal load address, "offsets", or nothing.
func parseBase(s string) (Base, error) {
	addr, ok := fileio.ParseHex([]byte(s))
	if !ok && s != "" && s != fileOffsets {
		return Base{}, fmt.Errorf("the base is %s, want a hexadecimal load address or %q", fileio.Quote(s), fileOffsets)
	}
	return Base{s == fileOffsets, ok, addr}, nil
}

func (b Base) String() string {
	if b.offsets {
		return fileOffsets
	}
	return fmt.Sprintf("%#x", b.addr)
}

func (b Base) describe(code *cfg.Program) string {
	switch {
	case b.offsets:
		return "file offsets"
	case b.addr == 0 && !code.PIC:
		return "offsets from the load address"
	}
	return "run-time addresses of a program loaded at " + b.String()
}

// link returns the link-time form of an address, or false if it is not the binary's.
func (b Base) link(code *cfg.Program, addr uint64) (uint64, bool) {
	if b.offsets {
		for _, s := range code.Segments {
			if addr-s.Off < s.Filesz {
				return addr - s.Off + s.Vaddr, true
			}
		}
		return 0, false
	}
	low, _ := code.Span()
	addr += low&pin.PageMask - b.addr
	return addr, code.Contains(addr)
}

// apply rewrites a profile in link-time addresses.
func (b Base) apply(code *cfg.Program, p *branch.Set) {
	if b == (Base{}) {
		return
	}
	relink := func(r *branch.Record, end branch.Ends, addr *uint64) {
		if *addr >= branch.FromReturn || r.Foreign&end != 0 { // no address, or another object's
			return
		}
		if linked, ok := b.link(code, *addr); ok {
			*addr = linked
		} else {
			r.Foreign |= end
		}
	}
	for i := range p.Records {
		r := &p.Records[i]
		relink(r, branch.From, &r.From)
		relink(r, branch.To, &r.To)
		relink(r, branch.End, &r.End)
	}
	kept := p.Samples[:0]
	for _, s := range p.Samples {
		if addr, ok := b.link(code, s.Addr); ok {
			kept = append(kept, branch.Sample{Addr: addr, Count: s.Count})
		}
	}
	p.Samples = kept
}

// guessBase looks for the base under which the hottest branches are direct
// branches of the program, targets and all. Chance gets almost none of them right.
func guessBase(code *cfg.Program, traces []branch.Record) (Base, bool) {
	const (
		tried = 64
		// Returns and indirect branches fit any base. Direct ones are over half of a compiled program's, and fewer in an interpreter.
		leastDirect = 1.0 / 8
	)
	hot := slices.DeleteFunc(slices.Clone(traces), func(t branch.Record) bool { return !t.HasBranch() || t.Foreign != 0 })
	slices.SortFunc(hot, func(a, b branch.Record) int { return cmp.Or(cmp.Compare(b.Count, a.Count), branch.Compare(a, b)) })
	hot = hot[:min(len(hot), tried)]

	fits := func(b Base, t branch.Record) bool {
		from, _ := b.link(code, t.From)
		in, ok := code.InstAt(from)
		return ok && in.Kind.IsDirect() && in.TargetFrom(t.From) == t.To
	}
	good := func(b Base) bool {
		direct := 0
		for _, t := range hot {
			from, inside := b.link(code, t.From)
			in, ok := code.InstAt(from)
			isBranch := ok && in.Kind.IsBranch()
			if fits(b, t) {
				direct++
			} else if inside && !isBranch {
				return false
			}
		}
		return float64(direct) > leastDirect*float64(len(hot))
	}
	if b := (Base{offsets: true}); good(b) {
		return b, true
	}
	// Loading moves whole pages, so a hot branch can lie at only one place in each page of code.
	low, _ := code.Span()
	for _, t := range hot {
		for _, s := range code.Sections {
			for page := s.Addr & pin.PageMask; s.IsCode() && page < s.Addr+s.Size && code.Contains(max(page, s.Addr)); page += pageSize {
				b := Base{loaded: true, addr: t.From&pin.PageMask - page + low&pin.PageMask}
				if b.addr != low&pin.PageMask && fits(b, t) && good(b) {
					return b, true
				}
			}
		}
	}
	return Base{}, false
}
