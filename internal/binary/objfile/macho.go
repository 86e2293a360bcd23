package objfile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"debug/macho"
	"errors"
	"fmt"
	"strings"
)

func readMachO(data []byte) (images []*Image, err error) {
	fat, err := macho.NewFatFile(bytes.NewReader(data))
	if errors.Is(err, macho.ErrNotFat) {
		file, err := macho.NewFile(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return []*Image{machOImage(file, data)}, nil
	}
	if err != nil {
		return nil, err
	}
	for _, part := range fat.Arches {
		end := uint64(part.Offset) + uint64(part.Size)
		if end > uint64(len(data)) {
			return nil, fmt.Errorf("one architecture ends at offset %#x", end)
		}
		images = append(images, machOImage(part.File, data[part.Offset:end]))
	}
	return images, nil
}

var machOMachines = map[macho.Cpu]struct {
	name    string
	machine elf.Machine
}{
	macho.CpuAmd64: {"x86_64", elf.EM_X86_64},
	macho.Cpu386:   {"i386", elf.EM_386},
	macho.CpuArm64: {"arm64", elf.EM_AARCH64},
}

// machONames holds the sections whose names differ from ELF's by more than the prefix. Mach-O cuts a name at 16 bytes.
var machONames = map[string]string{
	"__go_buildinfo":   ".go.buildinfo",
	"__command_line":   ".GCC.command.line",
	"__cstring":        ".rodata",
	"__llvm_prf_cnts":  "__llvm_prf_cnts",
	"__debug_str_offs": ".debug_str_offsets",
	"__zdebug_rnglist": ".zdebug_rnglists",
	"__zdebug_line_st": ".zdebug_line_str",
	// Most functions have their unwind entries in another table, so this one would mislead.
	"__eh_frame": "__eh_frame",
}

func machOImage(file *macho.File, data []byte) *Image {
	cpu := machOMachines[file.Cpu]
	image := &Image{Data: data, Arch: cmp.Or(cpu.name, file.Cpu.String()), Machine: cpu.machine, WordSize: 4, Stripped: true}
	image.Unlinked = file.Type == macho.TypeObj
	if file.Magic == macho.Magic64 {
		image.WordSize = 8
	}
	// Apple's own programs hold two images for one processor.
	const subtypeMask, arm64e, haswell = 0xffffff, 2, 8
	switch subtype := file.SubCpu & subtypeMask; {
	case file.Cpu == macho.CpuArm64 && subtype == arm64e:
		image.Arch += "e"
	case file.Cpu == macho.CpuAmd64 && subtype == haswell:
		image.Arch += "h"
	}
	for _, load := range file.Loads {
		image.addLoad(file, load)
	}
	for _, s := range file.Sections {
		const typeMask, zeroFill, onlyInstructions = 0xff, 1, 1 << 31
		flags := elf.SHF_ALLOC
		switch {
		case s.Seg == "__DWARF":
			flags = 0
		case s.Flags&onlyInstructions != 0:
			flags |= elf.SHF_EXECINSTR
		}
		// In a dSYM, the program's own sections have no place in the file.
		stored := s.Flags&typeMask != zeroFill && s.Offset != 0
		image.addSection(cmp.Or(machONames[s.Name], "."+strings.TrimPrefix(s.Name, "__")), flags, s.Addr, uint64(s.Offset), s.Size, stored)
	}
	if file.Symtab != nil {
		image.addMachOSymbols(file.Symtab.Syms)
	}
	// Only a library keeps its global symbols when it is stripped.
	if file.Type != macho.TypeDylib && file.Type != macho.TypeBundle && len(image.Symbols) > 0 {
		image.Stripped = false
	}
	return image
}

func (image *Image) addLoad(file *macho.File, load macho.Load) {
	const uuid, chainedFixups = 0x1b, 0x80000034
	const readable, writable, executable = 1, 2, 4
	if s, ok := load.(*macho.Segment); ok && s.Prot&readable != 0 && s.Memsz > 0 {
		flags := elf.PF_R
		if s.Prot&writable != 0 {
			flags |= elf.PF_W
		}
		if s.Prot&executable != 0 {
			flags |= elf.PF_X
		}
		image.Segments = append(image.Segments, elf.ProgHeader{Type: elf.PT_LOAD, Flags: flags, Off: s.Offset, Vaddr: s.Addr, Filesz: s.Filesz, Memsz: s.Memsz})
	}
	switch raw := load.Raw(); file.ByteOrder.Uint32(raw) {
	case uuid:
		image.ID = raw[8:] // after the command and its size
	case chainedFixups:
		image.Chained = true
	}
}

func (image *Image) addMachOSymbols(symbols []macho.Symbol) {
	const forDebuggers, external = 0xe0, 0x01
	for _, s := range symbols {
		if s.Type&forDebuggers != 0 || s.Name == "__mh_execute_header" {
			continue
		}
		// Every symbol starts with an underscore. debug/macho has taken it off those with a dot.
		name := s.Name
		if !strings.Contains(name, ".") {
			name = strings.TrimPrefix(name, "_")
		}
		image.addSymbol(name, int(s.Sect), s.Value, s.Type&external != 0)
	}
}
