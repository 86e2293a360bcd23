package elfbin

import (
	"debug/elf"
	"encoding/binary"
	"iter"
)

// A Relocation is a 64-bit relocation with an addend.
type Relocation struct {
	Addr   uint64 // of the bytes that it fills in
	Addend int64
	Type   elf.R_X86_64
	Symbol int // index in the symbol table that the section links to
}

// Relocations returns the entries of a section that holds such relocations.
func (f *File) Relocations(s *Section) (iter.Seq[Relocation], error) {
	const size = 24
	data, err := f.Data(s)
	return func(yield func(Relocation) bool) {
		le := binary.LittleEndian
		for e := data; len(e) >= size; e = e[size:] {
			if !yield(Relocation{le.Uint64(e), int64(le.Uint64(e[16:])), elf.R_X86_64(le.Uint32(e[8:])), int(le.Uint32(e[12:]))}) {
				return
			}
		}
	}, err
}
