// Package elftest builds small x86-64 ELF files from bytes written by hand, for tests
// of what compilers seldom emit.
package elftest

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
)

// Text is where an image's code starts by default.
const Text = 0x401000

// An Image describes a file with one segment, which holds .text and any .rodata.
type Image struct {
	Addr     uint64      // of .text; Text by default
	Machine  elf.Machine // x86-64 by default
	Type     elf.Type    // an executable by default
	Funcs    []FuncSpec
	Rodata   []byte // follows the code
	Sections []Section
}

// A FuncSpec describes code that follows the previous one without a gap.
type FuncSpec struct {
	Name  string // of its symbol; it has none if this is empty
	Code  string // hexadecimal; blanks are ignored
	Type  elf.SymType
	Size  int // of its symbol: that of Code by default, and 0 if this is negative
	Local bool
}

// Fn returns an ordinary function.
func Fn(name, code string) FuncSpec { return FuncSpec{Name: name, Code: code, Type: elf.STT_FUNC} }

// A Section is a further section, which is not loaded.
type Section struct {
	Name string
	Type elf.SectionType
	Data []byte
}

// Hex decodes hexadecimal with blanks. It panics on anything else.
func Hex(code string) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(code), ""))
	if err != nil {
		panic(err)
	}
	return data
}

// Bytes returns the file.
func (im Image) Bytes() []byte {
	const headers, textIndex, strtabIndex = 64 + 56, 1, 3
	addr := cmp.Or(im.Addr, Text)
	names := []byte{0}
	name := func(s string) uint32 {
		names = append(append(names, s...), 0)
		return uint32(len(names) - len(s) - 1)
	}
	var code []byte
	symbols := []elf.Sym64{{}}
	for _, fn := range im.Funcs {
		own := Hex(fn.Code)
		bind := elf.STB_GLOBAL
		if fn.Local {
			bind = elf.STB_LOCAL
		}
		if fn.Name != "" {
			symbols = append(symbols, elf.Sym64{
				Name: name(fn.Name), Info: elf.ST_INFO(bind, fn.Type), Shndx: textIndex,
				Value: addr + uint64(len(code)), Size: uint64(max(0, cmp.Or(fn.Size, len(own)))),
			})
		}
		code = append(code, own...)
	}

	sections := append([]Section{{".text", elf.SHT_PROGBITS, append(code, im.Rodata...)}, {".symtab", elf.SHT_SYMTAB, encode(symbols)}, {".strtab", elf.SHT_STRTAB, nil}}, im.Sections...)
	table := make([]elf.Section64, len(sections)+1)
	for i, s := range sections {
		table[i+1] = elf.Section64{Name: name(s.Name), Type: uint32(s.Type), Link: strtabIndex}
	}
	rodata := elf.Section64{Name: name(".rodata"), Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC)}
	sections[strtabIndex-1].Data = names
	var body []byte
	for i, s := range sections {
		table[i+1].Off, table[i+1].Size, body = uint64(headers+len(body)), uint64(len(s.Data)), append(body, s.Data...)
	}
	table[textIndex].Addr, table[textIndex].Flags = addr, uint64(elf.SHF_ALLOC|elf.SHF_EXECINSTR)
	if n := uint64(len(code)); im.Rodata != nil {
		rodata.Addr, rodata.Off, rodata.Size = addr+n, headers+n, uint64(len(im.Rodata))
		table[textIndex].Size = n
		table = append(table, rodata)
	}

	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Version: 1, Entry: addr,
		Type: uint16(cmp.Or(im.Type, elf.ET_EXEC)), Machine: uint16(cmp.Or(im.Machine, elf.EM_X86_64)),
		Phoff: 64, Shoff: uint64(headers + len(body)), Ehsize: 64, Phentsize: 56, Phnum: 1,
		Shentsize: 64, Shnum: uint16(len(table)), Shstrndx: strtabIndex,
	}
	size := uint64(len(code) + len(im.Rodata))
	segment := elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Off: headers, Vaddr: addr, Filesz: size, Memsz: size, Align: 1}
	return bytes.Join([][]byte{encode(header), encode(segment), body, encode(table)}, nil)
}

func encode[T any](value T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, value) // fails only for a type without a fixed size
	return data
}

// Read opens the content of a binary under the name "prog".
func Read(data []byte) (*elfbin.File, error) {
	source, err := fileio.FromBytes("prog", data)
	if err != nil {
		return nil, err
	}
	return elfbin.Read(source, "")
}

// Program opens the image, and fails the test if it cannot.
func (im Image) Program(t testing.TB) *cfg.Program {
	t.Helper()
	f, err := Read(im.Bytes())
	require.NoError(t, err)
	return cfg.New(f)
}

// Program opens an image of these functions.
func Program(t testing.TB, funcs ...FuncSpec) *cfg.Program {
	t.Helper()
	return Image{Funcs: funcs}.Program(t)
}
