// Package tracer runs an unchanged x86-64 Linux program and counts every branch of
// some binaries exactly. docs/tracing.md describes its use and its limits.
//
// The work is divided among the packages below this one:
//
//	supervise   serves the command's processes
//	rewrite     translates their code into code that counts
//	agent       is the tracer's own code in them
//	asm         encodes instructions
//	ptrace      holds a thread while it starts a program
//	tally       turns the counts into records
package tracer

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/callgrind"
	"github.com/pgogate/pgogate/internal/tracer/supervise"
)

// Options say what to trace, and where the counts go.
type Options struct {
	// Binaries are the executables and shared libraries to trace, wherever they are used below the command.
	// Each must run. By default it is the command's program, or the one that a launcher such as env runs.
	Binaries []string
	// Select, which may be nil, chooses more binaries as they first run, by their absolute paths.
	// It is asked once about each ELF file. With it there is no default, and nothing need run.
	Select func(path string) bool
	// Prefix names the outputs, PREFIX.pin and PREFIX.preagg. If it is a folder, or empty, or
	// there may be several binaries, each binary's name is added to it.
	Prefix string
	// Signals, which may be nil, are passed on to the command unless it got them too.
	Signals <-chan os.Signal
}

// A Result is what came of a traced command.
type Result struct {
	// Status is the command's exit status, or 128 plus the signal that killed it.
	Status int
	// Traces are in the order of their binaries' paths.
	Traces []Trace
	// Warnings say where the counts may fall short of a whole run.
	Warnings []string
}

// A Trace is the paths of a binary, as it was given or selected, and of its two outputs.
type Trace struct {
	Binary, Pin, Preagg string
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
	chosen, err := choose(cmd, options)
	if err != nil {
		return nil, err
	}
	defer chosen.close()
	names := namer{options.Prefix, options.Select != nil || len(options.Binaries) > 1}
	if err := names.check(chosen.named, Program(cmd)); err != nil {
		return nil, err
	}
	run, err := supervise.Command(cmd, supervise.Options{Counts: chosen.counts, Expected: chosen.required, Signals: options.Signals})
	if err != nil {
		return nil, explain(err, chosen, names, cmd)
	}
	binaries, err := chosen.settle(run)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(binaries, func(a, b *binary) int { return strings.Compare(a.path, b.path) })
	result := &Result{Status: run.Status, Warnings: run.Warnings}
	if run.Signal != 0 {
		result.Status = 128 + int(run.Signal)
	}
	return result, write(result, binaries, names, Program(cmd))
}

// Program returns the path of the command's program, from this process's folder.
func Program(cmd *exec.Cmd) string { return fromFolder(cmd, cmd.Path) }

func fromFolder(cmd *exec.Cmd, path string) string {
	if cmd.Dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(cmd.Dir, path)
}

func explain(err error, chosen *choice, names namer, cmd *exec.Cmd) error {
	path := Program(cmd)
	if len(chosen.required) > 0 {
		path = chosen.required[0]
	}
	var refusal *supervise.Refusal
	switch {
	case errors.As(err, new(*fileio.Error)), errors.Is(err, supervise.ErrChanged):
		return err
	case !errors.As(err, &refusal):
		return fmt.Errorf("tracing %s: %w", path, err)
	case refusal.Path != "":
		path = chosen.asGiven(refusal.Path)
	}
	remedy := callgrind.Command(names.prefixOf(filepath.Base(path))+".callgrind", cmd.Args...)
	return fmt.Errorf("cannot trace %s: %w; record it with callgrind instead: %s", path, err, remedy)
}
