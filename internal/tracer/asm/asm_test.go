package asm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/isa/x86"
)

// Whatever the registers and the displacement, a full decoder reads back the operands that were given.
func TestOperandsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(label string, low Reg) Reg { return Reg(rapid.Uint8Range(uint8(low), uint8(R15)).Draw(t, label)) }
		to := draw("to", RAX)
		from := Mem{Base: draw("base", 0), GS: rapid.Bool().Draw(t, "gs"), Disp: rapid.Int32Min(0).Draw(t, "disp")}
		if index := draw("index", 0); index != 0 && index != RSP {
			from.Index = index
			from.Scale = 1 << rapid.IntRange(0, 3).Draw(t, "scale")
		}
		var c Code
		c.Mov(to, from)

		in, ok := x86.Decode(c.Bytes, x86.Mode64)
		require.True(t, ok)
		require.Equal(t, c.Len(), int(in.Len))
		got := x86.DecodeOperands(c.Bytes)
		if got.Mem.Index == x86.NoReg {
			got.Mem.Scale = 0
		}
		assert.Equal(t, x86.Reg(to), got.First)
		assert.Equal(t, x86.Mem{Base: x86.Reg(from.Base), Index: x86.Reg(from.Index), Scale: from.Scale, Disp: int64(from.Disp), Segmented: from.GS}, got.Mem)
	})
}

func TestLabelsLeadBothWays(t *testing.T) {
	var c Code
	var back, on Label
	c.Bind(&back)
	c.GotoIf(Equal, &on)
	c.Goto(&back)
	c.Bind(&on)
	assert.Equal(t, []byte{0x0f, 0x84, 5, 0, 0, 0, 0xe9, 0xf5, 0xff, 0xff, 0xff}, c.Bytes)
}
