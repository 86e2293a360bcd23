package x86

import "golang.org/x/arch/x86/x86asm"

// StackAddress implements [isa.Arch], for a lea from the stack pointer.
func (m Mode) StackAddress(code []byte) (offset int, ok bool) {
	in, err := x86asm.Decode(code, int(m))
	if err != nil || in.Op != x86asm.LEA {
		return 0, false
	}
	operand, _ := in.Args[1].(x86asm.Mem)
	return int(int32(operand.Disp)), operand.Base == x86asm.RSP || operand.Base == x86asm.ESP
}
