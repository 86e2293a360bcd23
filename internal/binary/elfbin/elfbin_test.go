package elfbin_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/bbmap"
	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/isa/x86"
)

func openFixture(t *testing.T, name string) *elfbin.File {
	f, err := elfbin.Open(fixturetest.Path(t, name), "")
	require.NoError(t, err)
	t.Cleanup(f.Close)
	return f
}

func funcNamed(t *testing.T, f *elfbin.File, name string) *elfbin.FuncExtent {
	i := slices.IndexFunc(f.Funcs, func(fn elfbin.FuncExtent) bool { return fn.Name == name })
	require.GreaterOrEqual(t, i, 0, name)
	return &f.Funcs[i]
}

func TestIdentity(t *testing.T) {
	for name, want := range map[string]struct {
		mode      x86.Mode
		pic, bolt bool
		compiler  string
	}{
		"pack":       {x86.Mode64, true, false, "clang 22.1.8"},
		"pack-32":    {x86.Mode32, true, false, "clang 22.1.8"},
		"pack-gcc":   {x86.Mode64, false, false, "GCC 12.2.0"},
		"pack-bolt":  {x86.Mode64, true, true, "clang 22.1.8"},
		"libpack.so": {x86.Mode64, true, false, "clang 22.1.8"},
	} {
		f := openFixture(t, name)
		assert.Equal(t, want.mode, f.Arch, name)
		assert.Equal(t, want.pic, f.PIC, name)
		assert.Equal(t, want.bolt, f.Bolted(), name)
		assert.Equal(t, want.compiler, f.Compilers(), name)
		assert.NotEmpty(t, f.BuildID, name)
	}
}

func TestUntidySymbols(t *testing.T) {
	fn, untyped := elftest.Fn, elf.STT_NOTYPE
	for name, tt := range map[string]struct {
		funcs []elftest.FuncSpec
		want  string
	}{
		"aliases":          {[]elftest.FuncSpec{{Name: "label", Type: untyped}, fn("a", ""), fn("b", "90 c3")}, "a@0+2"},
		"size 0":           {[]elftest.FuncSpec{{Name: "a", Code: "90", Type: elf.STT_FUNC, Size: -1}, {Name: "loop", Code: "c3", Size: -1, Local: true}, fn("b", "c3")}, "a@0+2[1] b@2+1"},
		"untyped globals":  {[]elftest.FuncSpec{{Name: "a", Code: "c3", Size: -1}, {Name: "b", Code: "c3", Size: -1}}, "a@0+1 b@1+1"},
		"nested":           {[]elftest.FuncSpec{{Name: "a", Code: "90", Type: elf.STT_FUNC, Size: 2}, fn("inner", "c3")}, "a@0+2[1]"},
		"overlapping":      {[]elftest.FuncSpec{{Name: "a", Code: "90", Type: elf.STT_FUNC, Size: 2}, fn("b", "90 c3")}, "a@0+1 b@1+2"},
		"past the section": {[]elftest.FuncSpec{{Name: "a", Code: "c3", Type: elf.STT_FUNC, Size: 1 << 40}}, "a@0+1"},
		"data in .text":    {[]elftest.FuncSpec{fn("a", "c3"), {Name: "table", Code: "ff ff", Type: elf.STT_OBJECT}, fn("b", "c3")}, "a@0+1 b@3+1"},
		"no symbol":        {[]elftest.FuncSpec{fn("a", "c3"), {Code: "cc cc" + strings.Repeat("90", 70)}}, "a@0+1 func_401003@3+70"},
		"cold part":        {[]elftest.FuncSpec{{Name: "a.cold", Code: "c3", Type: untyped}, fn("a", "c3")}, "a.cold@0+1→a a@1+1"},
		"orphan cold part": {[]elftest.FuncSpec{fn("gone.cold", "c3")}, "gone.cold@0+1→gone.cold"},
	} {
		f := elftest.Program(t, tt.funcs...)
		var got []string
		for i, fn := range f.Funcs {
			s := fmt.Sprintf("%s@%d+%d", fn.Name, fn.Addr-elftest.Text, fn.Size)
			if fn.Labels != nil {
				s += fmt.Sprint(fn.Labels)
			}
			if fn.Part {
				s += "→" + f.Funcs[fn.Root].Name
			}
			got = append(got, s)
			assert.Equal(t, []int{i, i}, []int{f.FuncAt(fn.Addr), f.FuncAt(fn.End() - 1)}, name)
		}
		assert.Equal(t, tt.want, strings.Join(got, " "), name)
		assert.Equal(t, []int{-1, -1, -1}, []int{f.FuncAt(elftest.Text - 1), f.FuncAt(elftest.Text + 100), f.FuncAt(^uint64(0))}, name)
	}
}

func TestPaddingOfAStrippedFileIsNoFunction(t *testing.T) {
	whole := openFixture(t, "pack-gcc")
	data := bytes.Clone(fixturetest.Bytes(t, "pack-gcc"))
	// A section's type lies 4 bytes into its header, and the file's header says at 0x28 where those start.
	const headerSize = 64
	symbols := binary.LittleEndian.Uint64(data[0x28:]) + headerSize*uint64(whole.Section(".symtab").Index)
	binary.LittleEndian.PutUint32(data[symbols+4:], uint32(elf.SHT_NULL))
	stripped, err := elftest.Read(data)
	require.NoError(t, err)
	require.True(t, stripped.Stripped())

	gaps := 0
	for i, frame := range whole.Frames[1:] {
		end := whole.Frames[i].Addr + whole.Frames[i].Size
		if end < frame.Addr && frame.Addr-end < 16 && whole.FuncAt(end) < 0 {
			gaps++
			assert.Equal(t, -1, stripped.FuncAt(end), "%#x", end)
		}
	}
	assert.Positive(t, gaps)
}

func TestColdPartsOfStaticsWithOneName(t *testing.T) {
	fn := elftest.Fn
	f := elftest.Program(t, fn("init", "c3"), fn("init.cold", "c3"), fn("x", "c3"), fn("y", "c3"), fn("init.cold", "c3"), fn("init", "c3"))
	assert.Equal(t, []int32{0, 5}, []int32{f.Funcs[1].Root, f.Funcs[4].Root})
}

func TestLandingPadsLieInTheSameFunction(t *testing.T) {
	for _, name := range []string{"calc", "calc-gcc"} {
		f, pads := openFixture(t, name), 0
		for _, fn := range f.Funcs {
			sites, err := f.CallSites(fn.Addr, fn.End())
			require.NoError(t, err)
			for _, site := range sites {
				assert.True(t, fn.Addr <= site.Start && site.End <= fn.End(), "%s: %s", name, fn.Name)
				if site.Pad != 0 {
					pads++
					assert.Equal(t, fn.Root, f.Funcs[f.FuncAt(site.Pad)].Root, "%s: %s", name, fn.Name)
				}
			}
		}
		assert.Greater(t, pads, 5, name)
	}
}

func TestSource(t *testing.T) {
	for _, name := range []string{"pack", "pack-32", "pack-gcc"} {
		f := openFixture(t, name)
		fn, innermost := funcNamed(t, f, "unpack_block"), map[string]bool{}
		for addr := fn.Addr; addr < fn.End(); addr++ {
			stack := f.Source(addr)
			require.Equal(t, fn.Name, stack[len(stack)-1].Symbol)
			innermost[stack[0].Symbol] = true
		}
		assert.Contains(t, innermost, "get_bit", name)

		file, line := f.Line(funcNamed(t, f, "main").Addr)
		require.Equal(t, "fixtures/src/pack.c", file, name)
		source := strings.Split(string(fixturetest.Bytes(t, "../src/pack.c")), "\n")
		assert.Contains(t, source[line-1], "int main(", name)
	}
	assert.Equal(t, []debuginfo.Location{{Symbol: "f"}}, elftest.Program(t, elftest.Fn("f", "c3")).Source(elftest.Text), "without DWARF")
}

func mapImage(records string) elftest.Image {
	return elftest.Image{
		Funcs:    []elftest.FuncSpec{elftest.Fn("f", strings.Repeat("90", 32))},
		Sections: []elftest.Section{{Name: ".llvm_bb_addr_map", Type: 0x6fff4c0a, Data: elftest.Hex(records)}},
	}
}

func TestAddressMapVersions(t *testing.T) {
	const at, later, hash = " 0010400000000000 ", " 0810400000000000 ", " 1122334455667788 "
	// An entry count of 9, then frequencies 16 and 8, with a certain edge from block 5 to block 3.
	const analysis = " 09  10 01 03 8080808008  08 00"
	for name, record := range map[string]string{
		"2":             "02 07" + at + "02  05 00 06 02  03 02 04 04" + analysis,
		"2, split":      "02 0f 02" + at + "01 05 00 06 02" + later + "01 03 00 04 04" + analysis,
		"3, calls":      "03 27" + at + "02  05 00 02 01 02 03 02  03 02 00 04 04" + analysis,
		"4, hashes":     "04 47" + at + "02  05 00 06 02" + hash + "03 02 04 04" + hash + analysis,
		"5, post-link":  "05 8700" + at + "02  05 00 06 02  03 02 04 04  09  10 07 01 03 8080808008 07  08 07 00",
		"5, after none": "05 1100" + at + "02 09" + "05 0700" + at + "02  05 00 06 02  03 02 04 04" + analysis,
	} {
		funcs, err := mapImage(record).Program(t).AddressMap()
		require.NoError(t, err, name)
		starts := []uint64{elftest.Text}
		if name == "2, split" {
			starts = append(starts, elftest.Text+8)
		}
		if name == "5, after none" { // a record without blocks still has its entry count
			assert.Equal(t, bbmap.FuncMap{Starts: starts, EntryCount: 9, HasEntryCount: true}, funcs[0])
			funcs = funcs[1:]
		}
		assert.Equal(t, []bbmap.FuncMap{{
			Starts: starts, EntryCount: 9, HasEntryCount: true, HasFrequencies: true, HasProbabilities: true,
			Blocks: []bbmap.Block{
				{Addr: elftest.Text, Size: 6, Frequency: 16, TailCall: true, EndEdge: 1},
				{Addr: elftest.Text + 8, Size: 4, Frequency: 8, LandingPad: true, FirstEdge: 1, EndEdge: 1},
			},
			Edges: []bbmap.Edge{{Block: 1, Probability: bbmap.Certain}},
		}}, funcs, name)
	}
	for record, want := range map[string]string{
		"06 0700":                                "section .llvm_bb_addr_map, offset 0x1: found address map version 6, want 2 to 5",
		"05 0001":                                "found address map features 0x100",
		"02 07" + at + "ffffffff0f":              "found a count of 4294967295",
		"02 04" + at + "01 00 00 01 00 01 07 00": "found successor 7",

		// Only the function before has a block 7.
		"02 00" + at + "01 07 00 01 00" + "02 04" + at + "01 00 00 01 00 01 07 00": "found successor 7",
		"02 00" + at + "01 80808008 00 01 00":                                      "found block 16777216",
	} {
		_, err := mapImage(record).Program(t).AddressMap()
		assert.ErrorContains(t, err, want)
	}
}

func TestRefusals(t *testing.T) {
	code := []elftest.FuncSpec{elftest.Fn("f", "c3")}
	pack := fixturetest.Bytes(t, "pack")
	headerless := slices.Clone(pack)
	clear(headerless[0x28:0x30])
	clear(headerless[0x3c:0x40])
	for want, data := range map[string][]byte{
		"found an ELF file for RISCV, want x86-64":        elftest.Image{Machine: elf.EM_RISCV, Funcs: code}.Bytes(),
		"found an object file, want a linked program":     elftest.Image{Type: elf.ET_REL, Funcs: code}.Bytes(),
		"found a core dump":                               elftest.Image{Type: elf.ET_CORE, Funcs: code}.Bytes(),
		"found 0 bytes of code":                           elftest.Image{}.Bytes(),
		"found no section headers":                        headerless,
		"cannot read the ELF headers from its 9000 bytes": pack[:9000],
	} {
		_, err := elftest.Read(data)
		assert.ErrorContains(t, err, "prog: "+want)
	}
}

// FuzzRead damages real binaries, since random bytes seldom get past the header.
func FuzzRead(f *testing.F) {
	binaries := [][]byte{fixturetest.Bytes(f, "calc-gcc"), fixturetest.Bytes(f, "pack-32"), fixturetest.Bytes(f, "libpack.so")}
	for i, data := range binaries {
		f.Add(uint8(i), uint32(len(data)-200), []byte{0xff, 0xff, 0xff, 0x7f})
		f.Add(uint8(i), uint32(0x58), []byte{0})
	}
	f.Fuzz(func(t *testing.T, which uint8, offset uint32, damage []byte) {
		data := slices.Clone(binaries[int(which)%len(binaries)])
		copy(data[int(offset)%len(data):], damage)
		file, err := elftest.Read(data)
		if err != nil {
			return
		}
		_, _ = file.AddressMap()
		_, _ = file.Annotations()
		for i, fn := range file.Funcs {
			require.Equal(t, i, file.FuncAt(fn.Addr))
			require.Len(t, file.Bytes(fn.Addr, uint64(fn.Size)), int(fn.Size))
			_, _ = file.CallSites(fn.Addr, fn.End())
			require.NotEmpty(t, file.Source(fn.Addr))
		}
	})
}
