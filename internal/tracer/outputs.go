package tracer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/format/pin"
	"github.com/pgogate/pgogate/internal/format/preagg"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/tracer/supervise"
)

// A binary is a file that is counted.
type binary struct {
	path              string
	*supervise.Binary // once the command has ended

	// These are read while the command runs.
	reading   sync.WaitGroup
	low, high uint64 // its first and last link-time addresses
	pic       bool
	code      stamp.Checksum
	err       error
}

// openBinary opens the file at once, since the command may delete it.
func openBinary(given, absolute string) *binary {
	b := &binary{path: given}
	var file *fileio.File
	if file, b.err = fileio.Open(absolute); b.err == nil {
		b.reading.Go(func() { b.err = fileio.Guard(func() error { return b.read(file) }) })
	}
	return b
}

func (b *binary) read(file *fileio.File) error {
	bin, err := elfbin.ReadHeaders(file)
	if err != nil {
		return err
	}
	defer bin.Close()
	b.low, b.high = bin.Span()
	b.high--
	b.pic = bin.PIC
	b.code = stamp.Of(bin)
	return nil
}

func (b *binary) close() { b.reading.Wait() }

// A namer names the outputs.
type namer struct {
	prefix  string
	several bool // there may be more than one binary
}

// prefixOf returns the path of a binary's outputs, without their extensions.
func (n namer) prefixOf(name string) string {
	_, last := filepath.Split(n.prefix)
	info, err := os.Stat(n.prefix)
	switch {
	case last == "" || last == "." || last == "..", n.several && err == nil && info.IsDir():
		return filepath.Join(n.prefix, name)
	case n.several:
		return n.prefix + "-" + name
	}
	return n.prefix
}

// traces numbers the binaries that have the same name.
func (n namer) traces(binaries []string) (traces []Trace) {
	taken := map[string]bool{}
	for _, path := range binaries {
		name := filepath.Base(path)
		for i := 2; taken[name]; i++ {
			name = fmt.Sprint(filepath.Base(path), "-", i)
		}
		taken[name] = true
		prefix := n.prefixOf(name)
		traces = append(traces, Trace{Binary: path, Pin: prefix + ".pin", Preagg: prefix + ".preagg"})
	}
	return traces
}

// check finds out before a long run what would make it useless.
func (n namer) check(binaries []string, program string) error {
	traces := n.traces(append(slices.Clip(binaries), program))
	probe, err := os.CreateTemp(filepath.Dir(traces[0].Pin), ".pgogate")
	if err != nil {
		return fileio.Errorf(traces[0].Pin, "cannot be written: %v", errors.Unwrap(err)).Hint("give a prefix in a folder that exists and is writable")
	}
	err = errors.Join(probe.Close(), os.Remove(probe.Name()))
	for _, trace := range traces[:len(binaries)] {
		err = errors.Join(err, atomicfile.Distinct([]string{trace.Pin, trace.Preagg}, []string{trace.Binary, program}))
	}
	return err
}

// write writes all outputs, or none. Equal runs give equal files, wherever the binaries were loaded.
func write(r *Result, binaries []*binary, names namer, program string) error {
	var paths, outputs []string
	for _, b := range binaries {
		b.reading.Wait()
		if b.err != nil {
			return b.err
		}
		paths = append(paths, b.path)
	}
	r.Traces = names.traces(paths)
	var files []atomicfile.File
	for i, b := range binaries {
		stamped := stamp.Run{Code: b.code, Status: r.Status}
		trace := r.Traces[i]
		outputs = append(outputs, trace.Pin, trace.Preagg)
		files = append(files,
			atomicfile.File{Path: trace.Pin, Content: func(w io.Writer) error { return b.writeJumps(w, stamped) }},
			atomicfile.File{Path: trace.Preagg, Content: func(w io.Writer) error {
				return preagg.WriteStamped(w, &branch.Set{Records: b.Counts.Traces()}, stamped)
			}})
	}
	if err := atomicfile.Distinct(outputs, append(paths, program)); err != nil {
		return err
	}
	return atomicfile.WriteAll(files...)
}

func (b *binary) writeJumps(w io.Writer, stamped stamp.Run) error {
	var bias uint64
	if b.pic {
		bias = 0x555555554000 // where Linux puts a program when it does not randomise
	}
	return pin.WriteStamped(w, bias+b.low, bias+b.high, b.Counts.Jumps(b.low&pin.PageMask), stamped)
}
