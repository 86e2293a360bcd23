// Package format has the table of the formats that hold a run's counts. Each package below it
// reads one of them, and ends at a neutral model: branch records, or a compiler's counts.
//
// Package input recognises a file's kind, since every reader must be able to name a file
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

type format struct {
	holds Content
	// addTo reads a format that holds branch records.
	addTo func(*Branches, *fileio.File, Binary) error
}

var formats = map[fileio.Kind]format{
	fileio.Pin:        {holds: Jumps},
	fileio.Callgrind:  {holds: Jumps},
	fileio.Preagg:     {ByAddress, (*Branches).addPreagg},
	fileio.PerfData:   {ByAddress, (*Branches).addPerfData},
	fileio.PerfScript: {ByAddress, (*Branches).addPerfScript},
	fileio.Fdata:      {ByName, (*Branches).addFdata},
	fileio.BoltYAML:   {ByName, (*Branches).addYAML},
	fileio.Profdata:   {holds: Counts},
	fileio.Pprof:      {holds: Counts},
	fileio.Gcda:       {holds: Counts},
}

// Holds returns what a file holds.
func Holds(f *fileio.File) Content { return formats[f.Kind].holds }

// IsBranches reports whether the content is a branch profile, which [Branches.Add] reads.
func (c Content) IsBranches() bool { return c == ByAddress || c == ByName }
