package graph

import (
	"encoding/binary"
	"math/bits"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A branch into a function makes a secondary entry, even from code that never ran.
// Decoding all such code would cost more than the rest of the work together. So a
// function is decoded only if some of its bytes, read as a branch, would make one.
type scanner struct {
	*builder
	insides addressFilter // of the surveyed functions, less their first bytes
}

// scanOthers returns where the functions without a survey branch to, as far as it may matter.
func (m *builder) scanOthers() [][]uint64 {
	s := scanner{m, newAddressFilter(len(m.Funcs))}
	for _, fn := range m.chosen {
		if m.surveys[fn] != nil {
			s.insides.add(m.Funcs[fn].Addr+1, m.Funcs[fn].end())
		}
	}
	const batch = 512
	found := make([][]uint64, (len(m.Funcs)+batch-1)/batch)
	parallel.For(len(found), func(n int) {
		for fn := n * batch; fn < min((n+1)*batch, len(m.Funcs)); fn++ {
			if f := &m.Funcs[fn]; m.surveys[fn] == nil && !f.InPLT() {
				if code := m.Program.From(f.Addr); s.mayBranchNear(fn, code) || s.mayBranchFar(f, code) {
					found[n] = s.branchesOut(found[n], f, code)
				}
			}
		}
	})
	return found
}

// An addressFilter is a set of addresses that fits the processor's cache, at the price of
// holding some that were not added. Of each 16 bytes it tells the first, where functions start, from the rest.
type addressFilter []uint64

// newAddressFilter returns an empty filter for a program with so many functions. Its length is a power of two.
func newAddressFilter(funcs int) addressFilter {
	const wordsPerFunc, mostWords = 8, 1 << 17 // a word covers 512 bytes of code
	return make(addressFilter, min(wordsPerFunc<<bits.Len(uint(funcs)), mostWords))
}

func (f addressFilter) bit(addr uint64) (word *uint64, mask uint64) {
	n := addr>>4 + (addr+15)>>4
	return &f[n/64&uint64(len(f)-1)], 1 << (n % 64)
}

func (f addressFilter) add(start, end uint64) {
	for addr := start; addr < end; addr = max(addr+1, (addr+15)&^15) {
		word, mask := f.bit(addr)
		*word |= mask
	}
}

func (f addressFilter) mayHold(addr uint64) bool {
	word, mask := f.bit(addr)
	return *word&mask != 0
}

// enters reports whether a branch to target would make a secondary entry.
func (s scanner) enters(target uint64) bool {
	inside := s.surveyAt(target)
	return inside != nil && inside.Find(target) >= 0
}

// shortReach is how far a jump with an 8-bit distance goes.
const shortReach = 128

// mayBranchNear looks for jumps with an 8-bit distance, which leave function fn only near its ends.
func (s scanner) mayBranchNear(fn int, code []byte) bool {
	f := &s.Funcs[fn]
	size := int(f.Size)
	var before, after bool // a surveyed function lies within reach
	for i := fn - 1; i >= 0 && !before && s.Funcs[i].end()+shortReach > f.Addr; i-- {
		before = s.surveys[i] != nil
	}
	for i := fn + 1; i < len(s.Funcs) && !after && s.Funcs[i].Addr < f.end()+shortReach; i++ {
		after = s.surveys[i] != nil
	}
	return before && s.hasShortJump(f, code, 0, min(shortReach, size)) ||
		after && s.hasShortJump(f, code, max(0, size-shortReach-2), size)
}

// hasShortJump reports whether any two of f's bytes between two offsets, read as a jump, would make a secondary entry.
func (s scanner) hasShortJump(f *BinaryFunc, code []byte, start, end int) bool {
	for i := start; i+1 < end; i++ {
		if isJump := code[i]&0xf0 == 0x70 || code[i] == 0xeb; !isJump {
			continue
		}
		target := f.Addr + uint64(i+2) + uint64(int8(code[i+1]))
		if !f.Contains(target) && s.insides.mayHold(target) && s.enters(target) {
			return true
		}
	}
	return false
}

// mayBranchFar looks for branches with a 32-bit distance. Code is f's and what follows it.
func (s scanner) mayBranchFar(f *BinaryFunc, code []byte) bool {
	const (
		step   = 64
		window = 80
	)
	for i := 0; i < int(f.Size); i += step {
		if len(code)-i < window {
			return true
		}
		chunk := (*[window]byte)(code[i:])
		hits := farOpcodes((*[step + 1]byte)(chunk[:]))
		if left := int(f.Size) - i; left < step {
			hits &= 1<<left - 1
		}
		for ; hits != 0; hits &= hits - 1 {
			at := bits.TrailingZeros64(hits) % step
			at += 1 + int(^chunk[at]>>7) // 0f has a second byte
			target := f.Addr + uint64(i+at+4) + uint64(int32(binary.LittleEndian.Uint32(chunk[at:])))
			if s.insides.mayHold(target) && s.enters(target) {
				return true
			}
		}
	}
	return false
}

// farOpcodes returns a bit for each of 64 bytes that is e8 or e9, or 0f before 8x, and for a few others.
func farOpcodes(code *[65]byte) (hits uint64) {
	const (
		ones   = 0x0101010101010101
		high   = 0x8080808080808080
		gather = 0x0002040810204081
	)
	for i := 0; i < 64; i += 8 {
		this := binary.LittleEndian.Uint64(code[i:])
		next := binary.LittleEndian.Uint64(code[i+1:])
		call := this&(0xfe*ones) ^ 0xe8*ones
		cond := (this ^ 0x0f*ones) | (next&(0xf0*ones) ^ 0x80*ones)
		// Subtracting one sets the high bit of a zero byte, and multiplying gathers those bits in the top byte.
		zeros := ((call-ones)&^call | (cond-ones)&^cond) & high
		hits = hits>>8 | zeros*gather&(0xff<<56)
	}
	return hits
}

// branchesOut appends the targets of the direct branches that leave f, as far as it decodes. Where BOLT
// moves code, it stops at a short branch to a function that it may move, since it could not patch that.
func (s scanner) branchesOut(targets []uint64, f *BinaryFunc, code []byte) []uint64 {
	const shortSize = 2 // an opcode and an 8-bit distance
	for off := 0; off < int(f.Size); {
		var in isa.Inst
		n := x86.Mode64.DecodeInto(&in, code[off:])
		if n == 0 {
			break
		}
		off += n
		target := f.Addr + uint64(off) + uint64(in.Rel)
		if !in.Kind.IsDirect() || f.Contains(target) {
			continue
		}
		targets = append(targets, target)
		if fn := s.FuncAt(target); s.movable && in.Len-in.OpAt == shortSize && fn != None && s.surveys[fn] != nil {
			break
		}
	}
	return targets
}
