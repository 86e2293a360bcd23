// Package format has the table of the formats that hold a run's counts. Each package below it
// reads one of them, and ends at a neutral model: branch records, or a compiler's counts.
//
// Package fileio recognises a file's kind, since every reader must be able to name a file
// that it was given by mistake.
package format

import (
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
)

// A Content says what a format's files hold.
type Content uint8

// The contents.
const (
	Nothing   Content = iota // the file is no recording
	Jumps                    // the counts of conditional jumps alone
	ByAddress                // branch records or samples, at the addresses of one build
	ByName                   // the same by function name, which can outlive a build
	Counts                   // what a compiler reads
)

// A Binary returns the program that a file was recorded from, or nil if it cannot be opened.
// It may wait, so a reader calls it no sooner than it must.
type Binary func() *elfbin.File

// A format has the one reader that suits what it holds.
type format struct {
	holds       Content
	readJumps   func(*fileio.File) (JumpCounts, error)
	addBranches func(*Branches, *fileio.File, Binary) error
	addCounts   func(*Counters, *fileio.File) error
}

var formats = map[fileio.Kind]format{
	fileio.Pin:        {holds: Jumps, readJumps: readPin},
	fileio.Callgrind:  {holds: Jumps, readJumps: readCallgrind},
	fileio.Preagg:     {holds: ByAddress, addBranches: (*Branches).addPreagg},
	fileio.PerfData:   {holds: ByAddress, addBranches: (*Branches).addPerfData},
	fileio.PerfScript: {holds: ByAddress, addBranches: (*Branches).addPerfScript},
	fileio.Fdata:      {holds: ByName, addBranches: (*Branches).addFdata},
	fileio.BoltYAML:   {holds: ByName, addBranches: (*Branches).addYAML},
	fileio.Profdata:   {holds: Counts, addCounts: (*Counters).addLLVM},
	fileio.Pprof:      {holds: Counts, addCounts: (*Counters).addPprof},
	fileio.Preprofile: {holds: Counts, addCounts: (*Counters).addPreprofile},
	fileio.Gcda:       {holds: Counts, addCounts: (*Counters).addGcda},
}

// Holds returns what a file holds.
func Holds(f *fileio.File) Content { return formats[f.Kind].holds }

// IsBranches reports whether the content is a branch profile, which [Branches.Add] reads.
func (c Content) IsBranches() bool { return c == ByAddress || c == ByName }
