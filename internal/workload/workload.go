// Package workload runs a user's command under the tracer, and finds the project's binaries in it.
//
// [Start] makes a [Runner], with a temporary folder that [Runner.Close] removes. In between,
// [Runner.Trace] counts a run of a command in the binaries that a [Project] has.
package workload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/pin"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/tracer"
)

// A Runner holds the traces of some runs.
type Runner struct {
	// Dir is the temporary folder.
	Dir string
	// Interrupted is done once a signal has come. The tracer also passes that on, from signals.
	Interrupted context.Context

	signals chan os.Signal
	release func()
}

// Start makes a runner. With catchSignals, a signal that would end this process instead ends the
// run in progress with an error, so that the folder is removed then too.
func Start(catchSignals bool) (*Runner, error) {
	r := &Runner{Interrupted: context.Background(), signals: make(chan os.Signal, 1), release: func() {}}
	if catchSignals {
		r.catchSignals()
	}
	var err error
	if r.Dir, err = os.MkdirTemp("", "pgogate-"); err != nil {
		r.Close()
		return nil, fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to a folder that is writable", err)
	}
	return r, nil
}

func (r *Runner) catchSignals() {
	// SIGPIPE comes when standard error is a pipe whose reader has gone. It is not the program's to get.
	caught := []os.Signal{syscall.SIGPIPE}
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(s) { // as under nohup, which the programs are to inherit
			signal.Notify(r.signals, s)
			caught = append(caught, s)
		}
	}
	r.Interrupted, r.release = signal.NotifyContext(context.Background(), caught...)
}

// ErrInterrupted is the error of all that follows a signal.
var ErrInterrupted = errors.New("interrupted by a signal, so nothing was compared")

// Err returns an error once a signal has come, and nil until then.
func (r *Runner) Err() error {
	if r.Interrupted.Err() != nil {
		return ErrInterrupted
	}
	return nil
}

// Close removes the traces, and gives signals their usual effect again.
func (r *Runner) Close() {
	_ = os.RemoveAll(r.Dir) // nothing can be done about a failure
	signal.Stop(r.signals)
	r.release()
}

// A Run is what came of a command.
type Run struct {
	// Traces holds the project's binaries that did any work, sorted by their real paths.
	Traces []Trace
	// LeftOut holds the other ELF files that it ran or loaded. The system's own come last.
	LeftOut []string
	Status  int
	// Warnings say where the counts may fall short of a whole run.
	Warnings []string
}

// A Trace is the exact trace of one binary.
type Trace struct {
	// Binary is the path that the project knows the binary by.
	Binary string
	// Code is where it can be read. That is a copy if the command removed it.
	Code string
	File string
}

// Trace runs a command that has not been started. One that fails is no error. The traces last until Close.
func (r *Runner) Trace(cmd *exec.Cmd, project *Project) (*Run, error) {
	if err := r.Err(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(r.Dir, "")
	if err != nil {
		return nil, err
	}
	seen := newSelection(project)
	defer seen.close()
	result, err := tracer.Run(cmd, tracer.Options{Select: seen.selects, Prefix: dir + string(filepath.Separator), Signals: r.signals})
	if err := r.Err(); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	run := &Run{LeftOut: seen.sortedLeftOut(), Status: result.Status, Warnings: result.Warnings}
	for _, trace := range result.Traces {
		if isIdle(trace.Pin) {
			continue
		}
		path, code, err := seen.locate(trace.Binary, dir)
		if err != nil {
			return nil, err
		}
		run.Traces = append(run.Traces, Trace{Binary: path, Code: code, File: trace.Preagg})
	}
	return run, nil
}

// isIdle reports whether a Pin trace is of a binary that was only loaded, and so has nothing to judge.
func isIdle(path string) bool {
	f, err := fileio.Open(path)
	if err != nil {
		return false // loading the trace reports what is wrong
	}
	defer f.Close()
	trace, err := pin.Read(f)
	return err == nil && !slices.ContainsFunc(trace.Jumps, func(j pin.Jump) bool { return j.Executed > 0 })
}

// CheckStatus returns an error for a run that crashed or failed. Normal lists the statuses beside 0 that are neither.
func CheckStatus(cmd *exec.Cmd, status int, normal []int) error {
	if status == 0 || slices.Contains(normal, status) {
		return nil
	}
	return fmt.Errorf("`%s` %s, want a run that exits with 0; mend the run or, if it always ends so, pass --ok-status %d",
		text.Shell(cmd.Args...), stamp.Ending(status), status)
}

// Has reports whether the run counted a binary, or any below a folder, by the path that the project was given.
func (r *Run) Has(path string) bool {
	return slices.ContainsFunc(r.Traces, func(t Trace) bool { return fileio.IsBelow(fileio.RealPath(path), fileio.RealPath(t.Binary)) })
}
