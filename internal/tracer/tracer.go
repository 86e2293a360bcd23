// Package tracer runs an unchanged x86-64 Linux program and counts every branch of
// one binary exactly. docs/tracing.md describes its use and its limits.
//
// The work is divided among the packages below this one:
//
//	rewrite     makes a copy of the code that counts its branches
//	supervise   follows the command's processes, and has them run that copy
//	ptrace      controls one thread
//	tally       turns the counts into records
package tracer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/format/callgrind"
	"github.com/pgogate/pgogate/internal/format/pin"
	"github.com/pgogate/pgogate/internal/format/preagg"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/tracer/supervise"
)

// Options say what to trace, and where the counts go.
type Options struct {
	// Binary is the executable or shared library to trace, wherever it is used below
	// the command. By default it is the command's program.
	Binary string
	// Prefix names the outputs, PREFIX.pin and PREFIX.preagg. By default it is the
	// binary's name, in the working folder.
	Prefix string
	// Signals, which may be nil, are passed on to the command unless it got them too.
	Signals <-chan os.Signal
}

// A Result is what came of a traced command.
type Result struct {
	// Status is the command's exit status, or 128 plus the signal that killed it.
	Status int
	// Trace and Profile are the paths of the outputs.
	Trace, Profile string
	// Warnings say where the counts may fall short of a whole run.
	Warnings []string
}

// Forwarded are the signals that are worth sending to [Options.Signals].
var Forwarded = supervise.Forwarded

// ErrUnavailable is in the chain of an error that says that nothing can be traced on this system.
var ErrUnavailable = supervise.ErrUnavailable

// Available reports whether this system can trace.
func Available() bool { return supervise.Available() }

// Run runs a command that has not been started, waits for it, and writes the counts.
// A command that fails is no error. After an error nothing has been written.
func Run(cmd *exec.Cmd, options Options) (*Result, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	program := cmd.Path
	if cmd.Dir != "" && !filepath.IsAbs(program) {
		program = filepath.Join(cmd.Dir, program)
	}
	binary := cmp.Or(options.Binary, program)
	prefix := cmp.Or(options.Prefix, filepath.Base(binary))
	result := &Result{Trace: prefix + ".pin", Profile: prefix + ".preagg"}
	if err := cmp.Or(checkBinary(binary), checkOutputs(result, binary, program)); err != nil {
		return nil, err
	}
	run, err := supervise.Command(cmd, supervise.Options{Binary: binary, Signals: options.Signals})
	if err != nil {
		return nil, explain(err, binary, prefix, cmd.Args)
	}
	result.Status = run.Status
	result.Warnings = run.Warnings
	if run.Signal != 0 {
		result.Status = 128 + int(run.Signal)
	}
	return result, write(result, run)
}

// checkBinary catches the commonest mistake, which is to name a script.
func checkBinary(path string) error {
	f, err := fileio.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if strings.HasPrefix(string(f.Head()), "#!") {
		return fileio.Errorf(path, "found a script, want an x86-64 ELF binary").Hint("name the program to trace with --binary")
	}
	return nil
}

// checkOutputs finds out before a long run what would make it useless.
func checkOutputs(r *Result, inputs ...string) error {
	probe, err := os.CreateTemp(filepath.Dir(r.Trace), ".pgogate")
	if err != nil {
		return fileio.Errorf(r.Trace, "cannot be written: %v", errors.Unwrap(err)).Hint("give a prefix in a folder that exists and is writable")
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()), atomicfile.Distinct([]string{r.Trace, r.Profile}, inputs))
}

func explain(err error, binary, prefix string, args []string) error {
	if errors.As(err, new(*fileio.Error)) {
		return err
	}
	if !errors.As(err, new(*supervise.Refusal)) {
		return fmt.Errorf("tracing %s: %w", binary, err)
	}
	remedy := callgrind.Command(prefix+".callgrind", args...)
	return fmt.Errorf("cannot trace %s: %w; record it with callgrind instead: %s", binary, err, remedy)
}

// write writes both outputs, or neither. Equal runs give equal files, wherever they were loaded.
func write(r *Result, run *supervise.Run) error {
	var bias uint64
	if run.PIC {
		bias = 0x555555554000 // where Linux puts a program when it does not randomise
	}
	stamped := stamp.Run{Code: run.Code, Status: r.Status}
	trace := func(w io.Writer) error {
		return pin.WriteStamped(w, bias+run.Low, bias+run.High, run.Counts.Jumps(run.Low&pin.PageMask), stamped)
	}
	profile := func(w io.Writer) error {
		return preagg.WriteStamped(w, &branch.Set{Records: run.Counts.Traces()}, stamped)
	}
	return atomicfile.WriteAll(atomicfile.File{Path: r.Trace, Content: trace}, atomicfile.File{Path: r.Profile, Content: profile})
}
