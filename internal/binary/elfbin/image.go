package elfbin

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/objfile"
	"github.com/pgogate/pgogate/internal/binary/pdb"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/text"
)

// OpenImage is [Open] for a Mach-O or PE file too. Of a universal file it reads the architecture
// that arch names, as in "arm64". Any other file has just one, and arch is not looked at.
func OpenImage(path, debugFile, arch string) (*File, error) {
	source, err := fileio.Open(path)
	if err != nil {
		return nil, err
	}
	if source.Kind != fileio.MachO && source.Kind != fileio.PE {
		return Read(source, debugFile)
	}
	f, err := readImage(source, func(images []*objfile.Image) (*objfile.Image, error) {
		i := slices.Index(objfile.Architectures(images), arch)
		if i < 0 && len(images) > 1 {
			return nil, fileio.Errorf(path, "found a universal file for %s, want one architecture", text.List(objfile.Architectures(images))).
				Hint("take one out with `lipo -thin`; only `pgogate audit` reads them all")
		}
		return images[max(i, 0)], nil
	})
	if err != nil {
		return nil, err
	}
	return f.finish(debugFile)
}

// readImage is readHeaders for the image that choose picks.
func readImage(source *fileio.File, choose func([]*objfile.Image) (*objfile.Image, error)) (_ *File, err error) {
	defer func() {
		if err != nil {
			source.Close()
		}
	}()
	images, err := objfile.Read(source)
	if err != nil {
		return nil, err
	}
	image, err := choose(images)
	if err != nil {
		return nil, err
	}
	f := &File{Path: source.Path, Format: source.Kind, BuildID: bytes.Clone(image.ID), Segments: image.Segments, source: source, data: image.Data, image: image}
	f.debug = f
	f.header = &elf.File{FileHeader: elf.FileHeader{Class: elf.ELFCLASS32, ByteOrder: binary.LittleEndian, Machine: image.Machine}}
	if image.WordSize == 8 {
		f.header.Class = elf.ELFCLASS64
	}
	f.Arch = architectures[image.Machine]
	switch {
	case image.Unlinked:
		return nil, fileio.Errorf(f.Path, "found an object file, want a linked program or library").Hint("pass the linker's output")
	case f.Arch == nil:
		return nil, fileio.Errorf(f.Path, "found %s for %s, want x86-64, 32-bit x86 or AArch64", f.Format, image.Arch).Hint("pass a build for one of those")
	}
	slices.SortStableFunc(f.Segments, func(a, b Segment) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	for i, s := range image.Sections {
		f.Sections = append(f.Sections, Section{s, i})
	}
	return f, nil
}

// Pointer returns the address that a pointer in the file's data stands for. Only Mach-O encodes them.
func (f *File) Pointer(stored uint64) uint64 {
	if f.image == nil {
		return stored
	}
	return f.image.Pointer(stored)
}

// attachImageDebugFile reads the PDB or dSYM that is named, or else one that lies beside the file and fits it.
func (f *File) attachImageDebugFile(path string) error {
	use, beside := f.useDSYM, []string{f.Path + ".dSYM"}
	if f.Format == fileio.PE {
		linkedAs := f.image.PDB[strings.LastIndexAny(f.image.PDB, `/\`)+1:]
		use, beside = f.usePDB, []string{filepath.Join(filepath.Dir(f.Path), linkedAs), strings.TrimSuffix(f.Path, filepath.Ext(f.Path)) + ".pdb"}
	}
	if path != "" {
		return use(path)
	}
	for _, path := range beside {
		if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) && use(path) == nil {
			break
		}
	}
	return nil
}

func (f *File) usePDB(path string) error {
	source, err := fileio.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	if source.Kind != fileio.PDB {
		return source.Unexpected(string(fileio.PDB))
	}
	data, err := source.Bytes()
	if err != nil {
		return err
	}
	read, err := pdb.Read(path, data)
	if err != nil {
		return err
	}
	if !bytes.Equal(read.ID, f.BuildID) {
		return f.otherBuild(path, read.ID)
	}
	f.Objects = read.Objects
	return nil
}

// useDSYM takes a dSYM folder, or the Mach-O file in it.
func (f *File) useDSYM(path string) error {
	folder := filepath.Join(path, "Contents", "Resources", "DWARF")
	if entries, _ := os.ReadDir(folder); len(entries) > 0 { // without one, opening the path reports it
		path = filepath.Join(folder, entries[0].Name())
	}
	source, err := fileio.Open(path)
	if err != nil {
		return err
	}
	if source.Kind != fileio.MachO {
		defer source.Close()
		return source.Unexpected("a dSYM")
	}
	d, err := readImage(source, func(images []*objfile.Image) (*objfile.Image, error) {
		for _, image := range images {
			if len(image.ID) > 0 && bytes.Equal(image.ID, f.BuildID) {
				return image, nil
			}
		}
		return nil, f.otherBuild(path, images[0].ID)
	})
	if err == nil {
		f.debug = d
	}
	return err
}

// tableOf encodes symbols as a 64-bit ELF file would hold them.
func tableOf(symbols []elf.Symbol) SymbolTable {
	le := binary.LittleEndian
	var names strings.Builder
	entries := make([]byte, 0, len(symbols)*elf.Sym64Size)
	for _, s := range symbols {
		entries = append(le.AppendUint32(entries, uint32(names.Len())), s.Info, 0)
		entries = le.AppendUint64(le.AppendUint64(le.AppendUint16(entries, uint16(s.Section)), s.Value), s.Size)
		names.WriteString(s.Name + "\x00")
	}
	return SymbolTable{entries, names.String(), elf.Sym64Size}
}
