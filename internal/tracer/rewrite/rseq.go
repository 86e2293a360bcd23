package rewrite

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/isa"
)

// A sequence is a restartable sequence (see rseq(2)). The kernel knows it by its original
// address, so it runs there, unchanged, and returns to the copy through trampolines.
type sequence struct {
	// From is the instruction before the sequence proper, which announces it to the kernel.
	// A thread that is preempted between the two is not protected.
	from, to offset
	abort    offset   // where the kernel sends a thread that it has interrupted
	exits    []offset // where its own instructions lead
	branches bool
}

const (
	// descriptorSize is the size and the alignment of a struct rseq_cs. Its words are the
	// version and flags, the start, the length, and the abort handler.
	descriptorSize = 32
	// longestSequence tells descriptors from other data. Real sequences have a few dozen bytes.
	longestSequence = 1 << 16

	// UsualSignature stands before every abort handler under glibc, librseq and TCMalloc.
	UsualSignature        = 0x53053053
	signatureSize  offset = 4
)

// findSequences looks through the data for descriptors, since no section or symbol need name them.
func (p *Plan) findSequences() error {
	var candidates []uint64
	for _, s := range p.bin.Sections {
		if s.Type != elf.SHT_PROGBITS || s.Addralign < descriptorSize {
			continue
		}
		addr := s.Addr
		for data := p.loaded(&s); len(data) >= descriptorSize; data = data[descriptorSize:] {
			const allFlags = 7 << 32
			if le.Uint64(data)&^allFlags == 0 && le.Uint64(data[16:])-1 < longestSequence {
				candidates = append(candidates, addr)
			}
			addr += descriptorSize
		}
	}
	pointers := p.pointersIn(candidates)
	for _, addr := range candidates {
		descriptor := p.bin.Bytes(addr, descriptorSize)
		start := cmp.Or(pointers[addr+8], le.Uint64(descriptor[8:]))
		abort := cmp.Or(pointers[addr+24], le.Uint64(descriptor[24:]))
		if s, ok := p.sequenceAt(start, start+le.Uint64(descriptor[16:]), abort); ok {
			p.sequences = append(p.sequences, s)
		}
	}
	return p.CheckSignature(UsualSignature)
}

// pointersIn returns what the loader stores in the descriptors at some addresses, which are in order.
func (p *Plan) pointersIn(descriptors []uint64) map[uint64]uint64 {
	pointers := map[uint64]uint64{}
	for addr, value := range p.relativeRelocations() {
		if _, found := slices.BinarySearch(descriptors, addr&^(descriptorSize-1)); found {
			pointers[addr] = value
		}
	}
	return pointers
}

// sequenceAt returns the sequence with these addresses, if the code there can be one.
func (p *Plan) sequenceAt(start, end, abort uint64) (s sequence, ok bool) {
	from, startInCode := p.offsetOf(start)
	_, endInCode := p.offsetOf(end)
	_, abortInCode := p.offsetOf(abort - uint64(signatureSize))
	if !startInCode || !endInCode || !abortInCode || p.entries.has(from) || abort >= start && abort < end {
		return s, false
	}
	before, ok := p.instructionAt(start - 1)
	if !ok || before.end() != start {
		return s, false
	}
	s = sequence{from: from, to: p.offset(end), abort: p.offset(abort), exits: []offset{p.offset(end)}}
	if before.Kind == isa.Plain && !p.entries.has(p.offset(before.addr)) {
		s.from = p.offset(before.addr)
	}
	var in inst
	for addr := start; addr < end; addr = in.end() {
		in, ok = p.decode(addr)
		if !ok || p.entries.has(p.offset(addr)) {
			return s, false
		}
		s.branches = s.branches || in.Kind.IsBranch()
		if target, inCode := p.offsetOf(in.target()); inCode && in.Kind.IsDirect() {
			s.exits = append(s.exits, target)
		}
	}
	return s, in.end() == end
}

// instructionAt decodes a function from its start, up to the instruction that holds addr.
func (p *Plan) instructionAt(addr uint64) (in inst, ok bool) {
	i := p.bin.FuncAt(addr)
	if i < 0 {
		return in, false
	}
	for next := p.bin.Funcs[i].Addr; next <= addr; next = in.end() {
		if slices.ContainsFunc(p.sequences, func(s sequence) bool { return p.address(s.abort-signatureSize) == next }) {
			next += uint64(signatureSize)
		}
		if in, ok = p.decode(next); !ok {
			return in, false
		}
	}
	return in, true
}

// CheckSignature looks for the abort handlers that have a signature. It fails if one's sequence
// was not found, as when the descriptor is made at run time.
func (p *Plan) CheckSignature(value uint32) error {
	signature := le.AppendUint32(nil, value)
	for _, s := range p.code {
		code := p.loaded(&s)
		for at := 0; ; {
			i := bytes.Index(code[at:], signature)
			if i < 0 {
				break
			}
			at += i + len(signature)
			abort := s.Addr + uint64(at)
			if slices.ContainsFunc(p.sequences, func(s sequence) bool { return p.address(s.abort) == abort }) {
				continue
			}
			// The code that registers the signature has it as an operand.
			if in, ok := p.instructionAt(abort - 1); !ok || in.Kind != isa.Plain || !bytes.Contains(in.bytes, signature) {
				return fmt.Errorf("it has a restartable sequence, with an abort handler at %#x, whose extent the file does not give", abort)
			}
		}
	}
	return nil
}

// sequenceHolding returns the sequence that holds an offset, or nil.
func (p *Plan) sequenceHolding(at offset) *sequence {
	for i := range p.sequences {
		if s := &p.sequences[i]; at >= s.from && at < s.to {
			return s
		}
	}
	return nil
}

func (p *Plan) inSequence(at offset) bool { return p.sequenceHolding(at) != nil }

// protectSequences keeps the bytes that the kernel relies on from being overwritten, and notices all ways out.
func (c *Cache) protectSequences() {
	keep := func(from, to offset) {
		for at := from; at < to; at++ {
			c.state[at] |= occupied | pinned | entryPoint
		}
	}
	for _, s := range c.sequences {
		keep(s.from, s.to)
		keep(s.abort-signatureSize, s.abort)
	}
	for _, s := range c.sequences {
		c.expectArrival(s.abort)
		for _, exit := range s.exits {
			c.expectArrival(exit)
		}
	}
}
