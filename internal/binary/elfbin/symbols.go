package elfbin

import (
	"debug/elf"
	"encoding/binary"
	"iter"
	"strings"
)

// A Symbol is an entry of a symbol table.
type Symbol struct {
	Name       string
	Addr, Size uint64
	Section    elf.SectionIndex // in the file that holds the table, which may be a debug file
	Type       elf.SymType
	Bind       elf.SymBind
}

// Defined reports whether the symbol has an address in this file.
func (s Symbol) Defined() bool {
	return s.Section != elf.SHN_UNDEF && (s.Section < elf.SHN_LORESERVE || s.Section == elf.SHN_XINDEX)
}

// A SymbolTable decodes symbols on demand. Their names share one string.
type SymbolTable struct {
	entries []byte
	names   string
	size    int // of an entry
}

// Stripped reports whether the file, with its debug file, lacks a full symbol table.
func (f *File) Stripped() bool { return !f.symbolFile().hasSymbols() }

func (f *File) hasSymbols() bool {
	if f.image != nil {
		return !f.image.Stripped
	}
	return f.sectionOfType(elf.SHT_SYMTAB) != nil
}

// LacksNames reports whether most functions have lost their names. A stripped Go binary keeps them in a table of its own.
func (f *File) LacksNames() bool { return f.Stripped() && !f.IsGo() }

func (f *File) symbolFile() *File {
	if f.debug.hasSymbols() {
		return f.debug
	}
	return f
}

func (f *File) sectionOfType(t elf.SectionType) *Section {
	return f.findSection(func(s *Section) bool { return s.Type == t })
}

// SymbolTable returns the table in a section, which may be nil.
func (f *File) SymbolTable(s *Section) (SymbolTable, error) {
	t := SymbolTable{size: elf.Sym32Size}
	if f.WordSize() == 8 {
		t.size = elf.Sym64Size
	}
	if s == nil {
		return t, nil
	}
	if int(s.Link) >= len(f.Sections) {
		return t, f.corrupt("the symbol table takes its names from section %d of %d", s.Link, len(f.Sections))
	}
	names, err := f.Data(&f.Sections[s.Link])
	if err != nil {
		return t, err
	}
	t.names = string(names)
	t.entries, err = f.Data(s)
	return t, err
}

// Symbols returns the full symbol table, or the dynamic one of a stripped file.
func (f *File) Symbols() SymbolTable { return f.symbols }

func (f *File) readSymbols() (err error) {
	if f.image != nil {
		f.symbols = tableOf(f.symbolFile().image.Symbols)
		return nil
	}
	if f.Stripped() {
		f.symbols, err = f.SymbolTable(f.sectionOfType(elf.SHT_DYNSYM))
		return err
	}
	holder := f.symbolFile()
	f.symbols, err = holder.SymbolTable(holder.sectionOfType(elf.SHT_SYMTAB))
	return err
}

// Len returns the number of symbols.
func (t SymbolTable) Len() int { return len(t.entries) / t.size }

// All yields the symbols in the table's order.
func (t SymbolTable) All() iter.Seq2[int, Symbol] {
	return func(yield func(int, Symbol) bool) {
		for i := range t.Len() {
			if !yield(i, t.At(i)) {
				return
			}
		}
	}
}

// At returns symbol i, which must be below Len.
func (t SymbolTable) At(i int) Symbol {
	s := t.Unnamed(i)
	s.Name = t.name(i)
	return s
}

// Unnamed is At without the cost of finding the name.
func (t SymbolTable) Unnamed(i int) (s Symbol) {
	le, e := binary.LittleEndian, t.entries[i*t.size:]
	var info byte
	if t.size == elf.Sym64Size {
		info, s.Section, s.Addr, s.Size = e[4], elf.SectionIndex(le.Uint16(e[6:])), le.Uint64(e[8:]), le.Uint64(e[16:])
	} else {
		info, s.Section, s.Addr, s.Size = e[12], elf.SectionIndex(le.Uint16(e[14:])), uint64(le.Uint32(e[4:])), uint64(le.Uint32(e[8:]))
	}
	s.Type, s.Bind = elf.ST_TYPE(info), elf.ST_BIND(info)
	return s
}

func (t SymbolTable) name(i int) string {
	start := binary.LittleEndian.Uint32(t.entries[i*t.size:])
	name, _, _ := strings.Cut(t.names[min(uint64(start), uint64(len(t.names))):], "\x00")
	return name
}
