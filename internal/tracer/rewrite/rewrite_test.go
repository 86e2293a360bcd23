package rewrite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
)

// The copy is run by the tests of package tracer. These hold on any system.

func open(t testing.TB, name string) *elfbin.File {
	t.Helper()
	bin, err := elfbin.Open(fixturetest.Path(t, name), "")
	require.NoError(t, err)
	t.Cleanup(bin.Close)
	return bin
}

func newCache(bin *elfbin.File) (*Cache, error) {
	p, err := NewPlan(bin)
	if err != nil {
		return nil, err
	}
	return p.NewCache(make([]byte, p.TextSize), make([]byte, p.CopySize), p.Low+1<<30)
}

func TestFlagEffects(t *testing.T) {
	for want, opcodes := range map[effect][]string{
		sets:    {"\x39\xc8", "\x85\xc0", "\x11\xc8", "\xff\xc0", "\xf7\xd8", "\xc1\xe0\x03", "\x0f\x2e\xc1"},
		reads:   {"\x0f\x44\xc1", "\x0f\x94\xc0", "\x9c", "\x9f", "\xda\xc9", "\x0f\x38\xf6\xc1"},
		ignores: {"\x89\xc8", "\xf7\xd0", "\xff\x30", "\xc1\xe0\x00", "\xc1\xc0\x03", "\xd3\xe0", "\x0f\xa3\xc8", "\x0f\x05"},
	} {
		for _, op := range opcodes {
			assert.Equal(t, want, flagEffect([]byte(op)), x86.Mode64.Disassemble([]byte(op), 0))
		}
	}
}

// In whatever order arrivals and signals come, each place where one came is a
// breakpoint or leads to its own trampoline.
func TestTrampolinesNeverCoverAnEntryPoint(t *testing.T) {
	bin := open(t, "pack-gcc")
	fn := cfg.New(bin).Func(bin.FuncAt(mainOf(bin)))
	rapid.Check(t, func(t *rapid.T) {
		c, err := newCache(bin)
		require.NoError(t, err)
		isPinned := map[offset]bool{}
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(fn.Insts)-1)).Draw(t, "instructions") {
			at := offset(fn.Address(i) - c.Low)
			c.arrive(at)
			isPinned[at] = isPinned[at] || rapid.IntRange(0, 3).Draw(t, "signal") == 3
			if isPinned[at] {
				c.pin(at)
			}
		}
		for entry, pinned := range isPinned {
			at := entry
			if c.text[at] == jmp8 {
				at += shortJump + offset(int8(c.text[at+1]))
			}
			if pinned || c.text[entry] == int3 {
				require.EqualValues(t, int3, c.text[entry])
				continue
			}
			require.EqualValues(t, jmp32, c.text[at])
			require.Equal(t, c.Place+uint64(c.trampolines[entry]), c.address(at+longJump)+uint64(int32(le.Uint32(c.text[at+1:]))))
		}
	})
}

func TestMailboxServesARequest(t *testing.T) {
	bin := open(t, "pack-gcc")
	c, err := newCache(bin)
	require.NoError(t, err)
	main := c.offset(mainOf(bin))
	c.OpenMailbox()
	require.False(t, c.HasRequest())

	require.True(t, c.mailbox().CompareAndSwap(mailboxOpen, uint32(main)))
	require.True(t, c.HasRequest())
	c.Serve()
	assert.NotZero(t, c.lookUp(main))
	assert.Equal(t, mailboxOpen, c.mailbox().Load())
}

func TestCallsOfAFunctionThatAnotherObjectReturnedForGetTrampolines(t *testing.T) {
	bin := open(t, "calc-gcc")
	c, err := newCache(bin)
	require.NoError(t, err)
	first, second := twoCallsOfOneFunction(t, bin)

	c.find(c.offset(first.addr))
	require.NotContains(t, c.trampolines, c.offset(first.end()))
	c.arrive(c.offset(first.end()))
	c.find(c.offset(second.addr))
	assert.Contains(t, c.trampolines, c.offset(second.end()))
}

// twoCallsOfOneFunction returns calls, from two functions, of a third in the same binary.
func twoCallsOfOneFunction(t *testing.T, bin *elfbin.File) (first, second inst) {
	t.Helper()
	earlier := map[uint64]inst{}
	for i := range bin.Funcs {
		fn := cfg.Decode(bin, &bin.Funcs[i])
		for k, in := range fn.Insts {
			call := inst{in.Inst, fn.Address(k), fn.Bytes(k)}
			if in.Kind != isa.Call || call.end() == fn.End() || bin.Funcs[bin.FuncAt(call.target())].PLT {
				continue
			}
			if other, ok := earlier[call.target()]; ok && other.addr < fn.Addr {
				return other, call
			}
			earlier[call.target()] = call
		}
	}
	require.Fail(t, "no function has two callers")
	return first, second
}

func TestAddressMapHoldsABlockAtEveryByte(t *testing.T) {
	c, err := newCache(open(t, "pack-gcc"))
	require.NoError(t, err)
	const blocks = 1000
	for at := c.outside - blocks; at < c.outside; at++ {
		c.enter(at, position(at)+1)
	}
	for at := c.outside - blocks; at < c.outside; at++ {
		require.Equal(t, position(at)+1, c.lookUp(at))
	}
	assert.Zero(t, c.lookUp(c.outside-blocks-1))
}

func mainOf(bin *elfbin.File) uint64 {
	for _, fn := range bin.Funcs {
		if fn.Name == "main" {
			return fn.Addr
		}
	}
	return 0
}

// FuzzCopy puts any bytes in place of a function. The copy may fail, but not panic.
func FuzzCopy(f *testing.F) {
	bin := open(f, "pack-gcc")
	at := bin.Segments[1].Off + mainOf(bin) - bin.Segments[1].Vaddr
	f.Add("\xe8\x00\x00\x00\x00\x58\xff\xe0\xc2\x08\x00")
	f.Add("\x66\xff\x24\x24\xcb\xe3\xfe\xc7\xf8\x00\x00\x00\x80")
	f.Add(strings.Repeat("\x74\x01", 40))
	f.Fuzz(func(t *testing.T, code string) {
		data := fixturetest.Bytes(t, "pack-gcc")
		code = code[:min(len(code), 200)]
		copy(data[at:], code)
		source, err := fileio.FromBytes("fuzz", data)
		require.NoError(t, err)
		changed, err := elfbin.Read(source, "")
		require.NoError(t, err)
		c, err := newCache(changed)
		require.NoError(t, err)
		for i := range uint64(len(code)) {
			if next, err := c.Breakpoint(mainOf(bin)+i, 0); err == nil {
				require.True(t, c.Holds(next))
				c.Origin(next)
			}
		}
	})
}

func BenchmarkCopy(b *testing.B) {
	bin := open(b, "calc-gcc")
	b.SetBytes(int64(bin.Section(".text").Size))
	for b.Loop() {
		c, err := newCache(bin)
		require.NoError(b, err)
		for _, fn := range bin.Funcs {
			c.find(offset(fn.Addr - c.Low))
		}
	}
}
