package arm64

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/pgogate/pgogate/internal/isa"
)

// Disassemble returns the GNU form of code, which holds exactly one instruction at
// address pc. An instruction without a known name is shown as its word.
func (a Arch) Disassemble(code []byte, pc uint64) string {
	word := binary.LittleEndian.Uint32(code)
	in, _ := isa.Decode(a, code)
	if text := newerBranch(word, in.TargetFrom(pc)); text != "" {
		return text
	}
	full, err := arm64asm.Decode(code)
	if err != nil {
		return fmt.Sprintf(".inst 0x%08x", word)
	}
	text := strings.TrimSpace(arm64asm.GNUSyntax(full))
	if before, _, relative := strings.Cut(text, ".+"); relative && in.Kind.IsDirect() {
		return fmt.Sprintf("%s%#x", before, in.TargetFrom(pc))
	}
	return text
}

// fixedNames holds the instructions of branch protection that have no operand to decode.
var fixedNames = map[uint32]string{
	0xd503241f: "bti", 0xd503245f: "bti c", 0xd503249f: "bti j", 0xd50324df: "bti jc",
	0xd503233f: "paciasp", 0xd503237f: "pacibsp", 0xd50323bf: "autiasp", 0xd50323ff: "autibsp",
	0xd65f0bff: "retaa", 0xd65f0fff: "retab",
}

var conditions = strings.Fields("eq ne hs lo mi pl vs vc hi ls ge lt gt le al nv")

// newerBranch words the branches that came after arm64asm's tables, and is empty for all else.
func newerBranch(word uint32, target uint64) string {
	bit := func(n uint) uint32 { return word >> n & 1 }
	switch {
	case word&0xff000010 == 0x54000010:
		return fmt.Sprintf("bc.%s %#x", conditions[word&0xf], target)
	case word&0xfedff800 == 0xd61f0800:
		name := [...]string{"br", "blr"}[bit(21)] + [...]string{"aa", "ab"}[bit(10)]
		destination := word >> 5 & 31
		switch modifier := word & 31; {
		case bit(24) == 0:
			return fmt.Sprintf("%sz x%d", name, destination)
		case modifier == 31:
			return fmt.Sprintf("%s x%d, sp", name, destination)
		default:
			return fmt.Sprintf("%s x%d, x%d", name, destination, modifier)
		}
	}
	return fixedNames[word]
}
