// Package gobin reads what Go's linker leaves in every program, even a stripped one: how it
// was built, its functions with the lines that they start on, and what was inlined where.
//
// debug/gosym reads the same table, but gives neither start lines nor inline trees.
package gobin

import (
	"debug/elf"
	"encoding/binary"
	"runtime/debug"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
)

var le = binary.LittleEndian

// A Program is a Go program's table of functions. It lives as long as its file.
type Program struct {
	Build *debug.BuildInfo

	file      *elfbin.File
	word      int    // the size of a pointer
	quantum   uint32 // the unit of addresses in pc tables
	count     int    // of functions
	text      uint64 // the address that entries count from
	wrapper   byte   // the kind of function that only passes a call on
	names     string
	units     []byte // for each compilation unit, the offsets of its files' names
	fileNames []byte
	pcTables  []byte
	functions []byte
	funcData  []byte // holds the inline trees
}

// The table starts with this since Go 1.20, which brought start lines.
const magic = 0xfffffff1

// The words of the table's header that follow its first eight bytes.
const (
	countWord = iota
	_
	_
	namesWord
	unitsWord
	fileNamesWord
	pcTablesWord
	functionsWord
	headerWords
)

// The words of the runtime's module data.
const (
	maxPCWord = 21
	textWord  = 22
	// The address of the inline trees is word 40 up to Go 1.26. Fields come and go before it.
	firstFuncDataWord = 38
	moduleWords       = 50
)

// Read reads a Go program.
func Read(file *elfbin.File) (*Program, error) {
	p := &Program{file: file, word: file.WordSize(), Build: file.GoBuild()}
	if p.Build == nil {
		return nil, fileio.Errorf(file.Path, "found no Go program, want the one that the Go profile is for").
			Hint("pass the output of `go build`, or the profile that this binary's compiler read")
	}
	module := p.findModule(newPointers(file))
	if module == nil {
		return nil, fileio.Errorf(file.Path, "found no table of functions with their first lines in this program of %s, want one of Go 1.21 or later", fileio.Quote(p.Build.GoVersion)).
			Hint("build it with a newer Go, and without a packer or an obfuscator")
	}
	p.text = module[textWord]
	if !p.readHeader(file.From(module[0])) {
		return nil, p.corrupt("its header points outside the file")
	}
	if err := p.checkFunctions(); err != nil {
		return nil, err
	}
	if p.text+uint64(p.entry(p.count)) != module[maxPCWord] {
		return nil, fileio.Errorf(file.Path, "found Go's code in pieces that the linker has moved apart, want it in one").Hint("link with -ldflags=-linkmode=internal")
	}
	for _, addr := range module[firstFuncDataWord:] {
		p.funcData = file.From(addr)
		if p.treesFit() {
			return p, nil
		}
	}
	return nil, p.corrupt("no inline trees fit its functions")
}

func (p *Program) corrupt(what string) error {
	return fileio.Errorf(p.file.Path, "cannot read Go's table of functions: %s", what).
		Hint("if the binary is whole, its Go (%s) may be newer than this pgogate", fileio.Quote(p.Build.GoVersion))
}

// findModule returns the first words of the module data, or nil. No symbol or section need
// name it, but it starts with pointers to the table and to the table's names.
func (p *Program) findModule(pointers pointers) []uint64 {
	word := uint64(p.word)
	for _, s := range p.file.Segments {
		if s.Flags&elf.PF_W == 0 {
			continue
		}
		start := (s.Vaddr + word - 1) &^ (word - 1)
		data := p.file.From(start)
		for at := uint64(0); at+moduleWords*word <= uint64(len(data)); at += word {
			table := pointers.at(start+at, data[at:])
			names := pointers.at(start+at+word, data[at+word:])
			if !p.isTable(table, names) {
				continue
			}
			module := make([]uint64, moduleWords)
			for i := range module {
				offset := at + uint64(i)*word
				module[i] = pointers.at(start+offset, data[offset:])
			}
			return module
		}
	}
	return nil
}

func (p *Program) isTable(table, names uint64) bool {
	const longestHeader = 256
	if names-table-1 >= longestHeader {
		return false
	}
	header := p.file.Bytes(table, uint64(8+headerWords*p.word))
	return header != nil && le.Uint32(header) == magic && table+p.headerWord(header, namesWord) == names
}

func (p *Program) headerWord(header []byte, i int) uint64 {
	return readWord(header[8+i*p.word:], p.word)
}

func readWord(data []byte, size int) uint64 {
	if size == 8 {
		return le.Uint64(data)
	}
	return uint64(le.Uint32(data))
}

// readHeader divides the table into its parts, which follow each other, and reports whether they fit.
func (p *Program) readHeader(table []byte) bool {
	const quantumAt = 6
	p.quantum = uint32(table[quantumAt])
	var names []byte
	end := uint64(len(table))
	parts := []*[]byte{namesWord: &names, unitsWord: &p.units, fileNamesWord: &p.fileNames, pcTablesWord: &p.pcTables, functionsWord: &p.functions}
	for i := functionsWord; i >= namesWord; i-- {
		start := p.headerWord(table, i)
		if start > end {
			return false
		}
		*parts[i] = table[start:end]
		end = start
	}
	p.names = string(names)
	count := p.headerWord(table, countWord)
	p.count = int(count)
	return p.quantum > 0 && count > 0 && count < uint64(len(p.functions)/indexEntrySize)
}

// pointers reads pointers as the loader would leave them at the link-time address. lld
// writes those of a PIE only into relocations.
type pointers struct {
	file      *elfbin.File
	word      int
	relocated map[uint64]uint64
}

func newPointers(file *elfbin.File) pointers {
	p := pointers{file: file, word: file.WordSize(), relocated: map[uint64]uint64{}}
	relocations, _ := file.Relocations(file.Section(".rela.dyn")) // without them, no module data is found
	for r := range relocations {
		if r.Type == elf.R_X86_64_RELATIVE || elf.R_AARCH64(r.Type) == elf.R_AARCH64_RELATIVE {
			p.relocated[r.Addr] = uint64(r.Addend)
		}
	}
	return p
}

// at returns the pointer at addr, where the file holds data.
func (p pointers) at(addr uint64, data []byte) uint64 {
	if value := readWord(data, p.word); value != 0 {
		return p.file.Pointer(value)
	}
	return p.relocated[addr]
}
