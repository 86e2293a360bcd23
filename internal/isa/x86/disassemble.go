package x86

import (
	"fmt"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// full returns x86asm's reading of code, which holds exactly one instruction. It
// fails where x86asm does not know the instruction, which it may report as an
// error, as an empty Op, or as a wrong length.
func full(code []byte, mode Mode) (x86asm.Inst, bool) {
	in, err := x86asm.Decode(code, int(mode))
	return in, err == nil && in.Op != 0 && in.Len == len(code)
}

// Disassemble returns the AT&T form of code, which holds exactly one instruction
// at address pc. An instruction without a known name is shown as its bytes.
func (m Mode) Disassemble(code []byte, pc uint64) string {
	in, ok := full(code, m)
	if !ok {
		return ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", code), " ", ",")
	}
	return x86asm.GNUSyntax(in, pc, nil)
}
