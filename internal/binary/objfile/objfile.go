// Package objfile reads the programs of macOS and Windows, and describes them in ELF's terms.
//
// The three formats hold the same things: segments, sections, symbols and DWARF. So the rest of
// pgogate knows only ELF's model, and this package gives each section that matters its ELF name.
// The standard library does the parsing.
package objfile

import (
	"debug/elf"

	"github.com/pgogate/pgogate/internal/fileio"
)

// An Image is a linked file for one architecture.
type Image struct {
	// Data is its content, which in a universal file is a part of the whole. Offsets count from its start.
	Data []byte
	// Arch names the architecture as its own system does, as in "arm64".
	Arch string
	// Machine is EM_NONE for an architecture that pgogate does not decode.
	Machine  elf.Machine
	WordSize int
	// Unlinked is set for an object file.
	Unlinked bool
	// ID ties the file to its debug information: Mach-O's UUID, or the GUID and age of a PDB.
	ID       []byte
	Segments []elf.ProgHeader
	Sections []elf.SectionHeader
	// Symbols holds those that lie in a section, by the names that the compiler knew. Their
	// Section counts from 1, and their sizes are not known.
	Symbols []elf.Symbol
	// Stripped says that Symbols holds at most what the file exports.
	Stripped bool
	// PDB is the path that the linker wrote a PE file's debug information to.
	PDB string
	// Chained says that pointers in the data are links of Mach-O's chained fix-ups. See [Image.Pointer].
	Chained bool
}

// Read reads a file whose kind is [fileio.MachO] or [fileio.PE]. Only a universal Mach-O file has several images.
// They live as long as the file is open.
func Read(file *fileio.File) (images []*Image, err error) {
	data, err := file.Bytes()
	if err != nil {
		return nil, err
	}
	read := readMachO
	if file.Kind == fileio.PE {
		read = readPE
	}
	err = fileio.CatchPanic(func() (err error) {
		images, err = read(data)
		return err
	})
	if err != nil {
		return nil, fileio.Errorf(file.Path, "cannot read the headers of %s from its %d bytes (%v)", file.Kind, len(data), err).
			Hint("the binary is cut off or corrupt: build or copy it again")
	}
	return images, nil
}

// Architectures names that of each image.
func Architectures(images []*Image) (names []string) {
	for _, image := range images {
		names = append(names, image.Arch)
	}
	return names
}

// Pointer returns the address that a pointer in the file's data stands for.
//
// A chained fix-up keeps its target in the low 36 bits, either as an address or as the distance
// from the image's start. That start is 0 or 4 GiB, so a target below it must be a distance.
func (image *Image) Pointer(stored uint64) uint64 {
	if !image.Chained || stored == 0 || len(image.Segments) == 0 {
		return stored
	}
	target, start := stored&(1<<36-1), image.Segments[0].Vaddr
	if target < start {
		target += start
	}
	return target
}

// addSection adds a section under its ELF name.
func (image *Image) addSection(name string, flags elf.SectionFlag, addr, offset, size uint64, stored bool) {
	s := elf.SectionHeader{Name: name, Type: elf.SHT_PROGBITS, Flags: flags, Addr: addr, Offset: offset, Size: size, FileSize: size}
	if !stored {
		s.Type = elf.SHT_NOBITS
	}
	image.Sections = append(image.Sections, s)
}

// addSymbol adds a symbol, unless it lies in no section. Both formats count sections from 1.
func (image *Image) addSymbol(name string, section int, addr uint64, global bool) {
	if section < 1 || section > len(image.Sections) {
		return
	}
	bind, kind := elf.STB_LOCAL, elf.STT_OBJECT
	if global {
		bind = elf.STB_GLOBAL
	} else {
		image.Stripped = false
	}
	if image.Sections[section-1].Flags&elf.SHF_EXECINSTR != 0 {
		kind = elf.STT_FUNC
	}
	image.Symbols = append(image.Symbols, elf.Symbol{Name: name, Info: elf.ST_INFO(bind, kind), Section: elf.SectionIndex(section), Value: addr})
}
