package x86

import "github.com/pgogate/pgogate/internal/isa"

// An opcode's shape says what follows it. The tables below give one letter for
// each opcode, sixteen to a row, as the processor manuals' opcode maps do.
//
//	.  nothing             m  ModRM
//	b  imm8                B  ModRM, imm8
//	z  imm16 or imm32      Z  ModRM, imm16 or imm32
//	w  imm16               v  imm16, imm32 or imm64
//	e  imm16, imm8         a  an address
//	f  a far pointer       r  ModRM that always names a register
//	j  rel8                J  rel16 or rel32
//	p  (is a prefix)       !  (is no instruction)
//	*  depends on what follows: see decoder.special
const (
	oneByte64 = "" +
		"mmmmbz!!mmmmbz!*" + // 00
		"mmmmbz!!mmmmbz!!" + // 10
		"mmmmbzp!mmmmbzp!" + // 20
		"mmmmbzp!mmmmbzp!" + // 30
		"pppppppppppppppp" + // 40
		"................" + // 50
		"!!*mppppzZbB...." + // 60
		"jjjjjjjjjjjjjjjj" + // 70
		"BZ!Bmmmmmmmmmmm*" + // 80
		"..........!....." + // 90
		"aaaa....bz......" + // a0
		"bbbbbbbbvvvvvvvv" + // b0
		"BBw.****e.w..b!." + // c0
		"mmmm!*!.mmmmmmmm" + // d0
		"jjjjbbbbJJ!j...." + // e0
		"p.pp..**......**" //   f0

	oneByte32 = "" +
		"mmmmbz..mmmmbz.*" + // 00
		"mmmmbz..mmmmbz.." + // 10
		"mmmmbzp.mmmmbzp." + // 20
		"mmmmbzp.mmmmbzp." + // 30
		"................" + // 40
		"................" + // 50
		"..*mppppzZbB...." + // 60
		"jjjjjjjjjjjjjjjj" + // 70
		"BZBBmmmmmmmmmmm*" + // 80
		"..........f....." + // 90
		"aaaa....bz......" + // a0
		"bbbbbbbbvvvvvvvv" + // b0
		"BBw.****e.w..b.." + // c0
		"mmmmbb!.mmmmmmmm" + // d0
		"jjjjbbbbJJfj...." + // e0
		"p.pp..**......**" //   f0

	// twoByte holds the opcodes that follow 0f.
	twoByte = "" +
		"mmmm!.....!.!m.B" + // 00
		"mmmmmmmmmmmmmmmm" + // 10
		"rrrr!!!!mmmmmmmm" + // 20
		"......!.*!*!!!!!" + // 30
		"mmmmmmmmmmmmmmmm" + // 40
		"mmmmmmmmmmmmmmmm" + // 50
		"mmmmmmmmmmmmmmmm" + // 60
		"BBBBmmm.*m!!mmmm" + // 70
		"JJJJJJJJJJJJJJJJ" + // 80
		"mmmmmmmmmmmmmmmm" + // 90
		"...mBmmm...mBmmm" + // a0
		"mmmmmmmmmmBmmmmm" + // b0
		"mmBmBBBm........" + // c0
		"mmmmmmmmmmmmmmmm" + // d0
		"mmmmmmmmmmmmmmmm" + // e0
		"mmmmmmmmmmmmmmmm" //   f0
)

// oneByteKinds and twoByteKinds give the kind where the opcode alone decides it.
var oneByteKinds, twoByteKinds = func() (one, two [256]isa.Kind) {
	for cc := range 16 {
		one[0x70+cc], two[0x80+cc] = isa.CondJump, isa.CondJump
	}
	one[0xe0], one[0xe1], one[0xe2], one[0xe3] = isa.CondJump, isa.CondJump, isa.CondJump, isa.CondJump
	one[0xe8], one[0xe9], one[0xeb] = isa.Call, isa.Jump, isa.Jump
	one[0x9a], one[0xea] = isa.IndirectCall, isa.IndirectJump // far: the target is no offset in this binary
	one[0xc2], one[0xc3], one[0xca], one[0xcb], one[0xcf] = isa.Return, isa.Return, isa.Return, isa.Return, isa.Return
	one[0xcc], one[0xf4] = isa.Trap, isa.Trap
	two[0x0b], two[0xb9], two[0xff] = isa.Trap, isa.Trap, isa.Trap
	one[0x90], two[0x1f] = isa.Nop, isa.Nop
	return one, two
}()

// vectorShape returns the shape of a VEX, EVEX or XOP instruction from its opcode map.
func vectorShape(opcodeMap, op byte) byte {
	switch opcodeMap {
	case 1:
		if shape := twoByte[op]; shape == 'B' || op == 0x77 { // 77 is vzeroupper and vzeroall
			return shape
		}
		return 'm'
	case 2, 5, 6, 9:
		return 'm'
	case 3, 8:
		return 'B'
	case 7, 10:
		return 'Z'
	}
	return '!'
}
