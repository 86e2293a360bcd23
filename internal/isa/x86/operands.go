package x86

import "golang.org/x/arch/x86/x86asm"

// A Reg is a general register, whatever part of it an instruction names.
type Reg uint8

// The registers that have a role of their own. The others follow in encoding order.
const (
	NoReg Reg = iota
	rax
	rcx
	rdx
	rbx
	_
	_
	rsi
	rdi
	// RIP is the base of a RIP-relative operand.
	RIP Reg = 17
)

// An Op is one of the operations that compute the target of an indirect jump.
type Op uint8

// The operations.
const (
	OtherOp     Op = iota
	Load           // mov from memory to a register
	LoadOffset     // movslq from memory to a register
	LoadAddress    // lea
	AddRegs        // add of two 64-bit registers
)

// A Mem is a memory operand: Base + Index × Scale + Disp.
type Mem struct {
	Disp        int64
	Base, Index Reg
	Scale       uint8
	Segmented   bool // relative to fs or gs
}

// Operands describes what an instruction does to the general registers.
type Operands struct {
	Op Op
	// First and Second are the operands that are registers, the destination first.
	First, Second Reg
	Mem           Mem
	writes        uint32
}

// Writes reports whether the instruction changes any part of r. What a callee does is not counted.
func (o Operands) Writes(r Reg) bool { return o.writes>>r&1 != 0 }

// DecodeOperands reads the operands of code, which holds exactly one 64-bit
// instruction. It is slow. An instruction without a known name has none.
func DecodeOperands(code []byte) Operands {
	in, ok := full(code, Mode64)
	if !ok {
		return Operands{}
	}
	o := Operands{First: general(in.Args[0]), Second: general(in.Args[1])}
	hasMem := false
	for _, arg := range in.Args {
		if m, ok := arg.(x86asm.Mem); ok {
			o.Mem = Mem{int64(int32(m.Disp)), general(m.Base), general(m.Index), m.Scale, m.Segment == x86asm.FS || m.Segment == x86asm.GS}
			hasMem = true
		}
	}
	switch loads := hasMem && o.First != NoReg; {
	case in.Op == x86asm.MOV && loads:
		o.Op = Load
	case in.Op == x86asm.MOVSXD && loads:
		o.Op = LoadOffset
	case in.Op == x86asm.LEA && in.DataSize == 64:
		o.Op = LoadAddress
	case in.Op == x86asm.ADD && in.DataSize == 64 && o.First != NoReg && o.Second != NoReg:
		o.Op = AddRegs
	}
	o.writes = written(&in, o.First, o.Second) &^ (1 << NoReg)
	return o
}

// written returns the set of registers that an instruction changes.
func written(in *x86asm.Inst, first, second Reg) uint32 {
	switch in.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.PUSH, x86asm.JMP, x86asm.CALL, x86asm.NOP, x86asm.OUT:
		return 0
	case x86asm.XCHG, x86asm.XADD:
		return 1<<first | 1<<second
	case x86asm.CMPXCHG:
		return 1<<first | 1<<rax
	case x86asm.CBW, x86asm.CWDE, x86asm.CDQE, x86asm.LAHF:
		return 1 << rax
	case x86asm.CWD, x86asm.CDQ, x86asm.CQO:
		return 1 << rdx
	case x86asm.MUL, x86asm.DIV, x86asm.IDIV, x86asm.RDTSC, x86asm.XGETBV, x86asm.CMPXCHG8B, x86asm.CMPXCHG16B:
		return 1<<rax | 1<<rdx
	case x86asm.IMUL:
		if in.Args[1] == nil {
			return 1<<rax | 1<<rdx
		}
	case x86asm.CPUID:
		return 1<<rax | 1<<rbx | 1<<rcx | 1<<rdx
	case x86asm.MOVSB, x86asm.MOVSW, x86asm.MOVSD, x86asm.MOVSQ, x86asm.CMPSB, x86asm.CMPSW, x86asm.CMPSD, x86asm.CMPSQ:
		return 1<<rsi | 1<<rdi
	case x86asm.STOSB, x86asm.STOSW, x86asm.STOSD, x86asm.STOSQ, x86asm.SCASB, x86asm.SCASW, x86asm.SCASD, x86asm.SCASQ:
		return 1 << rdi
	}
	return 1 << first
}

// general returns the general register that an operand names, or NoReg.
func general(arg x86asm.Arg) Reg {
	switch r, _ := arg.(x86asm.Reg); {
	case r == x86asm.RIP:
		return RIP
	case r >= x86asm.AL && r <= x86asm.BL:
		return rax + Reg(r-x86asm.AL)
	case r >= x86asm.AH && r <= x86asm.R15B: // ah to bh, then the low bytes of the other twelve
		return rax + Reg(r-x86asm.AH)
	case r >= x86asm.AX && r <= x86asm.R15:
		return rax + Reg(r-x86asm.AX)%16
	}
	return NoReg
}
