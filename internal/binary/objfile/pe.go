package objfile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"debug/pe"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

var peMachines = map[uint16]struct {
	name    string
	machine elf.Machine
}{
	pe.IMAGE_FILE_MACHINE_AMD64: {"x64", elf.EM_X86_64},
	pe.IMAGE_FILE_MACHINE_I386:  {"x86", elf.EM_386},
	pe.IMAGE_FILE_MACHINE_ARM64: {"arm64", elf.EM_AARCH64},
}

// peNames holds the sections whose names differ from ELF's.
var peNames = map[string]string{".rdata": ".rodata", ".lprfc": "__llvm_prf_cnts"}

func readPE(data []byte) ([]*Image, error) {
	file, err := pe.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	cpu := peMachines[file.Machine]
	image := &Image{Data: data, Arch: cmp.Or(cpu.name, fmt.Sprintf("machine %#x", file.Machine)), Machine: cpu.machine, Stripped: len(file.Symbols) == 0}
	var base uint64
	var debug pe.DataDirectory
	switch header := file.OptionalHeader.(type) {
	case *pe.OptionalHeader32:
		image.WordSize, base, debug = 4, uint64(header.ImageBase), header.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_DEBUG]
	case *pe.OptionalHeader64:
		image.WordSize, base, debug = 8, header.ImageBase, header.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_DEBUG]
	default:
		image.Unlinked = true
	}
	for _, s := range file.Sections {
		image.addPESection(s, base)
		if at := debug.VirtualAddress - s.VirtualAddress; debug.Size > 0 && at < s.Size {
			image.findPDB(uint64(s.Offset)+uint64(at), uint64(debug.Size))
		}
	}
	for _, s := range file.Symbols {
		const external = 2 // a storage class
		if s.SectionNumber < 1 || int(s.SectionNumber) > len(file.Sections) || strings.HasPrefix(s.Name, ".") {
			continue // GNU's linker leaves a symbol for each input section
		}
		image.addSymbol(s.Name, int(s.SectionNumber), image.Sections[s.SectionNumber-1].Addr+uint64(s.Value), s.StorageClass == external)
	}
	return []*Image{image}, nil
}

// addPESection adds a section, which in this format is a segment too.
func (image *Image) addPESection(s *pe.Section, base uint64) {
	// The size in the file is rounded up.
	addr, size := base+uint64(s.VirtualAddress), uint64(min(s.Size, cmp.Or(s.VirtualSize, s.Size)))
	flags, access := elf.SHF_ALLOC, elf.PF_R
	if s.Characteristics&pe.IMAGE_SCN_MEM_WRITE != 0 {
		access |= elf.PF_W
	}
	if s.Characteristics&pe.IMAGE_SCN_MEM_EXECUTE != 0 {
		flags |= elf.SHF_EXECINSTR
		access |= elf.PF_X
	}
	image.Segments = append(image.Segments, elf.ProgHeader{
		Type: elf.PT_LOAD, Flags: access, Off: uint64(s.Offset), Vaddr: addr, Filesz: size, Memsz: uint64(s.VirtualSize),
	})
	image.addSection(cmp.Or(peNames[s.Name], s.Name), flags, addr, uint64(s.Offset), cmp.Or(size, uint64(s.VirtualSize)), size > 0)
}

// findPDB reads the debug directory. The entry for a PDB leads to "RSDS", a GUID, an age and a path.
func (image *Image) findPDB(offset, size uint64) {
	const entrySize, sizeAt, offsetAt, idSize = 28, 16, 24, 20
	within := func(offset, size uint64) []byte {
		end := uint64(len(image.Data))
		return image.Data[min(offset, end):min(offset+size, end)]
	}
	for entry := range slices.Chunk(within(offset, size), entrySize) {
		if len(entry) < entrySize {
			break
		}
		le := binary.LittleEndian
		record, found := bytes.CutPrefix(within(uint64(le.Uint32(entry[offsetAt:])), uint64(le.Uint32(entry[sizeAt:]))), []byte("RSDS"))
		if found && len(record) > idSize {
			path, _, _ := bytes.Cut(record[idSize:], []byte{0})
			image.ID, image.PDB = bytes.Clone(record[:idSize]), string(path)
		}
	}
}
