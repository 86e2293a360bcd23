package format

import (
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/gcda"
	"github.com/pgogate/pgogate/internal/format/pprof"
	"github.com/pgogate/pgogate/internal/format/profdata"
)

// Counters is the sum of some profiles of one compiler. The zero value is empty.
type Counters struct {
	// First is the path of the first file. It is empty until one was added.
	First string
	// Gcda holds GCC's files. They become compiler counts once the binary has named their functions.
	Gcda []*gcda.File

	kind  fileio.Kind
	llvm  profdata.Sum
	pprof pprof.Sum
}

// Add reads a file whose content is [Counts].
func (c *Counters) Add(f *fileio.File) error {
	if c.First == "" {
		c.First, c.kind = f.Path, f.Kind
	}
	if f.Kind != c.kind {
		return fileio.Errorf(f.Path, "found %s, which cannot be added to %s, %s", f.Kind, c.First, c.kind).Hint("pass only the profiles of one compiler")
	}
	return formats[f.Kind].addCounts(c, f)
}

// Profile returns the sum of LLVM's or Go's files.
func (c *Counters) Profile() *counts.Profile {
	if c.kind == fileio.Pprof || c.kind == fileio.Preprofile {
		return c.pprof.Profile()
	}
	return c.llvm.Profile()
}

func (c *Counters) addLLVM(f *fileio.File) error  { return c.llvm.Add(f) }
func (c *Counters) addPprof(f *fileio.File) error { return c.pprof.Add(f) }

func (c *Counters) addPreprofile(f *fileio.File) error { return c.pprof.AddPreprocessed(f) }

func (c *Counters) addGcda(f *fileio.File) error {
	file, err := gcda.Read(f)
	c.Gcda = append(c.Gcda, file)
	return err
}
