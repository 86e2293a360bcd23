// Package elfbin reads what pgogate needs from a linked ELF file: its code,
// functions, unwind tables, branch probabilities and source lines.
//
// [OpenImage] also reads the programs of macOS and Windows, which package objfile describes in ELF's terms.
//
// The package itself reads only what is ELF's: headers, sections, symbols and separate debug
// files. DWARF, unwind tables and LLVM's block map are the same in other object formats, so it
// finds their sections and hands the bytes to packages debuginfo, unwind and bbmap.
//
// The file is mapped, not copied, and everything beyond the function table is
// read on first use, so the cost follows what is asked for and not the file's
// size. All addresses are link-time virtual addresses. A [File] is safe for
// concurrent use. Its byte slices die at [File.Close]; its strings do not.
package elfbin

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pgogate/pgogate/internal/binary/bbmap"
	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/binary/objfile"
	"github.com/pgogate/pgogate/internal/binary/pdb"
	"github.com/pgogate/pgogate/internal/binary/unwind"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/arm64"
	"github.com/pgogate/pgogate/internal/isa/x86"
)

// A File is an executable or a shared object.
type File struct {
	Path     string
	Arch     isa.Arch
	PIC      bool   // loaded at an address chosen at run time
	Entry    uint64 // where execution starts
	BuildID  []byte // empty if the linker wrote none
	Segments []Segment
	Sections []Section
	// Funcs covers the code in address order, without overlap.
	Funcs []FuncExtent
	// Frames holds the unwind table's entries in address order.
	Frames []unwind.Frame
	// Format is the kind of file, which only [OpenImage] lets be any but ELF.
	Format fileio.Kind
	// Objects holds what a Windows program's PDB says of each object file.
	Objects []pdb.Object

	source     *fileio.File
	data       []byte
	header     *elf.File
	image      *objfile.Image // set unless the file is ELF
	debug      *File          // holds the symbols and DWARF; may be the file itself
	symbols    SymbolTable
	index      funcIndex
	unwind     unwind.Table
	goText     extent // the code that Go's linker wrote; empty in any other program
	dataInCode []Range
	dwarf      func() *debuginfo.Info
	addressMap func() ([]bbmap.FuncMap, error)
	goBuild    func() *debug.BuildInfo
	producers  func() producers
	sourceUsed atomic.Bool
}

// A Segment is a loaded part of the file.
type Segment = elf.ProgHeader

// A Section is a section's header and its index.
type Section struct {
	elf.SectionHeader
	Index int
}

// IsCode reports whether the section holds loaded instructions.
func (s *Section) IsCode() bool {
	const flags = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	return s.Flags&flags == flags && s.Size > 0
}

// Contains reports whether addr lies in the section.
func (s *Section) Contains(addr uint64) bool { return addr-s.Addr < s.Size }

// Open reads the binary at path. A stripped one takes its symbols and DWARF from
// debugFile or, if that is empty, from the file that its build-id or debug link names.
func Open(path, debugFile string) (*File, error) {
	source, err := fileio.Open(path)
	if err != nil {
		return nil, err
	}
	return Read(source, debugFile)
}

// Read is Open for a file that is already open. It takes source over.
func Read(source *fileio.File, debugFile string) (*File, error) {
	f, err := readHeaders(source, false)
	if err != nil {
		return nil, err
	}
	return f.finish(debugFile)
}

// ReadHeaders is [Read] for a caller that needs only the segments and the sections' bytes. It reads no symbols.
func ReadHeaders(source *fileio.File) (*File, error) { return readHeaders(source, false) }

// finish reads the rest of a file whose headers have been read. On an error it closes the file.
func (f *File) finish(debugFile string) (*File, error) {
	f.goBuild = sync.OnceValue(f.readGoBuild)
	if err := f.readCode(debugFile); err != nil {
		f.Close()
		return nil, err
	}
	f.producers = sync.OnceValue(f.readProducers)
	f.dwarf = sync.OnceValue(f.readDWARF)
	f.addressMap = sync.OnceValues(f.readAddressMap)
	return f, nil
}

func (f *File) readCode(debugFile string) error {
	if err := f.checkCode(); err != nil {
		return err
	}
	if err := f.attachDebugFile(debugFile); err != nil {
		return err
	}
	return f.findFuncs()
}

// Close releases the file.
func (f *File) Close() {
	if f.debug != f {
		f.debug.Close()
	}
	f.source.Close()
}

// readHeaders takes source over. Of a debug file it reads no program headers: nothing needs
// them, and llvm-objcopy leaves those of BOLT's output damaged.
func readHeaders(source *fileio.File, forDebugging bool) (_ *File, err error) {
	f := &File{Path: source.Path, Format: source.Kind, source: source}
	f.debug = f
	defer func() {
		if err != nil {
			source.Close()
		}
	}()
	if source.Kind != fileio.ELF {
		return nil, source.Unexpected("an ELF binary")
	}
	f.data, err = source.Bytes()
	if err != nil {
		return nil, err
	}
	var content io.ReaderAt = bytes.NewReader(f.data)
	if forDebugging {
		content = withoutSegments(f.data)
	}
	err = fileio.CatchPanic(func() (err error) {
		f.header, err = elf.NewFile(content)
		return err
	})
	if err != nil {
		return nil, f.corrupt("cannot read the ELF headers from its %d bytes (%v)", len(f.data), err)
	}
	if err := f.identify(); err != nil {
		return nil, err
	}
	for _, p := range f.header.Progs {
		if p.Type == elf.PT_LOAD {
			f.Segments = append(f.Segments, p.ProgHeader)
		}
	}
	slices.SortStableFunc(f.Segments, func(a, b Segment) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	for i, s := range f.header.Sections {
		f.Sections = append(f.Sections, Section{s.SectionHeader, i})
	}
	f.BuildID = f.buildID()
	return f, nil
}

var architectures = map[elf.Machine]isa.Arch{
	elf.EM_X86_64:  x86.Mode64,
	elf.EM_386:     x86.Mode32,
	elf.EM_AARCH64: arm64.Arch{},
}

func (f *File) identify() error {
	h := f.header
	machine := strings.TrimPrefix(h.Machine.String(), "EM_")
	f.Arch = architectures[h.Machine]
	if f.Arch != nil && h.ByteOrder != binary.LittleEndian {
		f.Arch = nil
		machine = "big-endian " + machine
	}
	if f.Arch == nil {
		return fileio.Errorf(f.Path, "found an ELF file for %s, want x86-64, 32-bit x86 or AArch64", machine).
			Hint("measure a build for one of those; LLVM profiles (--profdata) need no binary")
	}
	if h.Type != elf.ET_EXEC && h.Type != elf.ET_DYN {
		found := cmp.Or(map[elf.Type]string{elf.ET_REL: "an object file", elf.ET_CORE: "a core dump"}[h.Type], h.Type.String())
		return fileio.Errorf(f.Path, "found %s, want a linked program or shared object", found).Hint("pass the linker's output")
	}
	f.PIC = h.Type == elf.ET_DYN
	f.Entry = h.Entry
	return nil
}

// checkCode makes sure that the file has code, and that all of it can be read.
func (f *File) checkCode() error {
	if len(f.Sections) == 0 {
		return fileio.Errorf(f.Path, "found no section headers, want them to tell code from data").
			Hint("pass the binary as it was before sstrip or a packer ran")
	}
	var total uint64
	for _, s := range f.Sections {
		switch {
		case !s.IsCode():
		case s.Type == elf.SHT_NOBITS && s.Name == ".text":
			return fileio.Errorf(f.Path, "found debug information without code, want the program").
				Hint("pass the program as the binary and this file as --debug-file")
		case s.Type == elf.SHT_NOBITS:
		case s.Size > maxCode || s.Addr+s.Size < s.Addr || f.Bytes(s.Addr, s.Size) == nil:
			return f.corrupt("section %s claims %d bytes at %#x, which the file does not hold", fileio.Quote(s.Name), s.Size, s.Addr)
		default:
			total += s.Size
		}
	}
	if total == 0 || total > uint64(len(f.data)) {
		return f.corrupt("found %d bytes of code in a file of %d", total, len(f.data))
	}
	return nil
}

// maxCode bounds a section of code, so that offsets within it fit 31 bits.
const maxCode = 1<<31 - 1

func (f *File) corrupt(format string, args ...any) error {
	return fileio.Errorf(f.Path, format, args...).Hint("the binary is cut off or corrupt: build or copy it again")
}

// WordSize returns the size of a pointer in bytes.
func (f *File) WordSize() int {
	if f.header.Class == elf.ELFCLASS64 {
		return 8
	}
	return 4
}

// Span returns the lowest loaded address and the one after the highest.
func (f *File) Span() (low, high uint64) {
	last := f.Segments[len(f.Segments)-1]
	return f.Segments[0].Vaddr, last.Vaddr + last.Memsz
}

// Contains reports whether addr lies in a loaded segment.
func (f *File) Contains(addr uint64) bool {
	for i := range f.Segments {
		if addr-f.Segments[i].Vaddr < f.Segments[i].Memsz {
			return true
		}
	}
	return false
}

// From returns the file's bytes from addr to the end of its segment, or nil.
func (f *File) From(addr uint64) []byte {
	for i := range f.Segments {
		if s := &f.Segments[i]; addr-s.Vaddr < s.Filesz {
			if segment := slice(f.data, s.Off, s.Filesz); segment != nil {
				return segment[addr-s.Vaddr:]
			}
		}
	}
	return nil
}

// Bytes returns the n bytes at addr, or nil if the file does not hold them all.
func (f *File) Bytes(addr, n uint64) []byte { return slice(f.From(addr), 0, n) }

func slice(data []byte, offset, n uint64) []byte {
	if offset > uint64(len(data)) || n > uint64(len(data))-offset {
		return nil
	}
	return data[offset : offset+n : offset+n]
}

// Section returns the first section of that name, or nil.
func (f *File) Section(name string) *Section {
	return f.findSection(func(s *Section) bool { return s.Name == name })
}

// SectionAt returns the loaded section that holds addr, or nil.
func (f *File) SectionAt(addr uint64) *Section {
	return f.findSection(func(s *Section) bool {
		return s.Flags&(elf.SHF_ALLOC|elf.SHF_TLS) == elf.SHF_ALLOC && s.Contains(addr)
	})
}

func (f *File) findSection(match func(*Section) bool) *Section {
	for i := range f.Sections {
		if match(&f.Sections[i]) {
			return &f.Sections[i]
		}
	}
	return nil
}

// Data returns a section's content, decompressed if need be. A nil section has none.
func (f *File) Data(s *Section) ([]byte, error) {
	if s == nil || s.Type == elf.SHT_NOBITS {
		return nil, nil
	}
	data := slice(f.data, s.Offset, s.FileSize)
	if data == nil {
		return nil, f.corrupt("section %s claims %d bytes at offset %#x of a file of %d", fileio.Quote(s.Name), s.FileSize, s.Offset, len(f.data))
	}
	size, compressed := expandedSize(s, data)
	if !compressed {
		return data, nil
	}
	if size > fileio.MaxExpansion(s.FileSize) {
		return nil, f.corrupt("section %s claims to expand from %d to %d bytes", fileio.Quote(s.Name), s.FileSize, size)
	}
	stored := data
	err := fileio.CatchPanic(func() error {
		data = make([]byte, size)
		stream, err := f.decompressing(s, stored)
		if err == nil {
			_, err = io.ReadFull(stream, data)
		}
		return err
	})
	if err != nil {
		return nil, f.corrupt("cannot decompress section %s (%v)", fileio.Quote(s.Name), err)
	}
	return data, nil
}

func (f *File) decompressing(s *Section, stored []byte) (io.Reader, error) {
	if s.Flags&elf.SHF_COMPRESSED != 0 {
		return f.header.Sections[s.Index].Open(), nil
	}
	const markAndSize = 12
	return zlib.NewReader(bytes.NewReader(stored[markAndSize:]))
}

// expandedSize returns the size that a compressed section claims. One in GNU's older
// format is named .zdebug_*, and starts with "ZLIB" and the size.
func expandedSize(s *Section, data []byte) (size uint64, compressed bool) {
	if s.Flags&elf.SHF_COMPRESSED != 0 {
		return s.Size, true
	}
	rest, marked := bytes.CutPrefix(data, []byte("ZLIB"))
	if marked && len(rest) >= 8 && strings.HasPrefix(s.Name, ".zdebug_") {
		return binary.BigEndian.Uint64(rest), true
	}
	return 0, false
}

// Cursor returns a cursor over a section's content.
func (f *File) Cursor(s *Section) (*fileio.Cursor, error) {
	data, err := f.Data(s)
	return fileio.NewCursor(f.Path, fmt.Sprint("section ", s.Name), data), err
}
