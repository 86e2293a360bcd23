package x86

import (
	"encoding/binary"
	"strings"

	"github.com/pgogate/pgogate/internal/isa"
)

// This file is a shortcut for common instructions. It changes no result: decodeFully is the
// definition, the tables here are made by asking it, and a test holds the two to each other.
//
// Nine in ten instructions of 64-bit code have no prefix but REX. Their kinds follow one
// another at random, so a decoder that branches on them mostly waits for mispredictions.
// decodeQuickly therefore computes where the full decoder chooses: a condition becomes a 0 or
// a 1, which is multiplied or masked in. That takes 40% off decoding the profiled functions of
// LLVM's optimiser, and 20% off the whole check of it.

// A recipe says how to decode an opcode, given the reg field of the byte after it.
type recipe struct {
	length uint8 // from the opcode's last byte, without SIB and displacement; 0 if it needs the full decoder
	kind   isa.Kind
	modRM  uint8 // ff if a ModRM byte follows
	rel    uint8 // the size of a branch's distance, or 0
}

// recipes goes by escape (0f or none), opcode and reg field. It is made by asking the full decoder.
var recipes [2 << 11]recipe

func init() {
	for i := range recipes {
		escaped, op, reg := i>>11, byte(i>>3), byte(i&7)
		grouped := escaped == 0 && isGroup(op)
		if reg > 0 && !grouped {
			recipes[i] = recipes[i-1] // the field only names a register
			continue
		}
		shape := [...]string{oneByte64, twoByte}[escaped][op]
		if grouped || strings.IndexByte(".mBZbzvwjJ", shape) >= 0 {
			recipes[i] = learnRecipe(escaped, op, reg)
		}
	}
}

// isGroup reports whether the reg field picks the instruction, for a one-byte opcode.
func isGroup(op byte) bool {
	switch op {
	case 0xc6, 0xc7, 0xf6, 0xf7, 0xfe, 0xff:
		return true
	}
	return false
}

func learnRecipe(escaped int, op, reg byte) (r recipe) {
	probe := func(mod byte) (isa.Inst, bool) {
		code := [window + 1]byte{0x0f, op, mod<<6 | reg<<3 | 1}
		return decodeFully((*[window]byte)(code[1-escaped:]), true)
	}
	in, ok := probe(3)
	if !ok {
		return recipe{}
	}
	displaced, _ := probe(1)
	r = recipe{length: in.Len - uint8(escaped), kind: in.Kind, modRM: in.Len - displaced.Len}
	if in.RelAt != 0 {
		r.rel = in.Len - in.RelAt
	}
	return r
}

// addressing holds, by ModRM byte, the length of the SIB byte and displacement that it calls for.
var addressing = func() (table [256]uint8) {
	for b := range table {
		d := decoder{code: &[window]byte{byte(b)}, long: true}
		d.modRM()
		table[b] = d.in.Len - 1
	}
	return table
}()

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// decodeQuickly decodes a common 64-bit instruction, and passes any other on. Then most take only one call.
func (m Mode) decodeQuickly(in *isa.Inst, bytes []byte) int {
	if len(bytes) < window || m != Mode64 {
		return m.decodeSlowly(in, bytes)
	}
	code := (*[window]byte)(bytes)

	// Shift a REX prefix and the escape byte away, if they are there.
	word := binary.LittleEndian.Uint64(code[:])
	rex := bit(word&0xf0 == 0x40)
	word >>= 8 * rex & 63
	escaped := bit(byte(word) == 0x0f)
	word >>= 8 * escaped & 63
	op, modRM, sib := byte(word), byte(word>>8), byte(word>>16)
	r := &recipes[(uint(escaped)<<11|uint(op)<<3|uint(modRM>>3&7))%uint(len(recipes))]

	// Recipes know nothing of REX, which lengthens a move of an immediate and makes a nop an exchange.
	if bit(r.length == 0)|rex&^escaped&(bit(op&0xf8 == 0xb8)&(code[0]>>3)|bit(op == 0x90)) != 0 {
		return m.decodeSlowly(in, bytes)
	}

	// A SIB byte without a base register brings a displacement of four bytes.
	at := rex + escaped
	withoutBase := bit(modRM&0xc7 == 4) & bit(sib&7 == 5)
	length := at + r.length + (addressing[modRM]+4*withoutBase)&r.modRM

	// A branch's distance follows the opcode, and a RIP-relative one follows the ModRM byte. Four
	// bytes are read in any case. The shifts extend a short distance, and the mask clears a missing one.
	ripRelative := bit(modRM&0xc7 == 5) & r.modRM
	hasRel := bit(r.rel != 0) | ripRelative
	relAt := (at + 1 + ripRelative) & -hasRel
	short := 24 * bit(r.rel == 1) & 31
	in.Rel = int32(binary.LittleEndian.Uint32(code[relAt&7:])) << short >> short & -int32(hasRel)
	in.Len, in.Kind, in.OpAt, in.RelAt = length, r.kind, rex, relAt
	return int(length)
}
