package jumptable_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/bolt/jumptable"
	"github.com/pgogate/pgogate/internal/elftest"
)

func TestDispatch(t *testing.T) {
	const (
		lea    = "48 8d 15 00 01 00 00" // lea 0x100(%rip),%rdx
		load   = "48 63 04 82"          // movslq (%rdx,%rax,4),%rax
		add    = "48 01 d0"             // add %rdx,%rax
		jump   = "ff e0"                // jmp *%rax
		offset = elftest.Text + 0x107
	)
	for name, tt := range map[string]struct {
		code string
		want jumptable.Dispatch
	}{
		"offsets":              {lea + load + add + jump, jumptable.Dispatch{Form: jumptable.OffsetTable, Addr: offset}},
		"other code between":   {lea + "48 39 c2 31 c9" + load + "90" + add + jump, jumptable.Dispatch{Form: jumptable.OffsetTable, Addr: offset}},
		"summed the other way": {lea + load + "48 01 c2 ff e2", jumptable.Dispatch{Form: jumptable.OffsetTable, Addr: offset}},
		"base overwritten":     {lea + "b6 01" + load + add + jump, jumptable.Dispatch{}},
		"base lost to a mul":   {lea + "f7 e1" + load + add + jump, jumptable.Dispatch{}},
		"addresses":            {"ff 24 c5 00 20 40 00", jumptable.Dispatch{Form: jumptable.AddressTable, Addr: 0x402000}},
		"through a register":   {"90 48 8b 04 c5 00 20 40 00" + jump, jumptable.Dispatch{Form: jumptable.AddressTable, Addr: 0x402000, First: 1}},
		"kernel addresses":     {"ff 24 c5 00 00 00 81", jumptable.Dispatch{Form: jumptable.AddressTable, Addr: 0xffffffff81000000}},
		"a pointer":            {"ff 25 01 01 00 00", jumptable.Dispatch{Form: jumptable.Pointer, Addr: offset}},
		"thread-local":         {"64 ff 24 25 08 00 00 00", jumptable.Dispatch{}},
		"a method":             {"ff 60 08", jumptable.Dispatch{}},
		"an argument":          {"ff e7", jumptable.Dispatch{}},
	} {
		fn := elftest.Program(t, elftest.Fn("f", tt.code)).Func(0)
		d := jumptable.NewDispatcher(fn)
		assert.Equal(t, tt.want, d.At(len(fn.Insts)-1), name)
	}
}

func TestDispatchesShareAHoistedAddress(t *testing.T) {
	const dispatch = "48 63 04 82 48 01 d0 ff e0"
	fn := elftest.Program(t, elftest.Fn("f", "48 8d 15 00 01 00 00"+dispatch+dispatch+"31 d2"+dispatch)).Func(0)
	d := jumptable.NewDispatcher(fn)
	table := jumptable.Dispatch{Form: jumptable.OffsetTable, Addr: elftest.Text + 0x107}
	assert.Equal(t, []jumptable.Dispatch{table, table, {}}, []jumptable.Dispatch{d.At(3), d.At(6), d.At(10)})
}

func TestTableEntries(t *testing.T) {
	const at = elftest.Text
	p := elftest.Program(t, elftest.Fn("f", "10 00 00 00 ff ff ff ff 01 02"))
	assert.Equal(t, []uint64{at + 16, at - 1}, slices.Collect(jumptable.Entries(p, jumptable.OffsetTable, at, math.MaxUint64)))
	assert.Equal(t, []uint64{at + 16}, slices.Collect(jumptable.Entries(p, jumptable.OffsetTable, at, at+7)))
	assert.Equal(t, []uint64{0xffffffff00000010}, slices.Collect(jumptable.Entries(p, jumptable.AddressTable, at, math.MaxUint64)))
	assert.Empty(t, slices.Collect(jumptable.Entries(p, jumptable.AddressTable, 0, math.MaxUint64)))
}
