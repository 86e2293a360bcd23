// Package supervise runs a command, and has every process below it run translated code, which counts the branches of some binaries.
//
// Translations, counters and each thread's requests lie in one file in memory, which this process and the
// traced ones all map. So code that one process has had translated is there for all, and the counts outlive
// a process however it ends. What must be done within a process, a thread of its own does on the tracer's order.
package supervise

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// Options say what to trace.
type Options struct {
	// Counts reports whether the branches of an ELF file are to be counted, when a process first runs code of it.
	// It gets the file's absolute path.
	Counts func(path string) bool
	// Expected are the paths of files that must be fit for counting, or the command is not started.
	Expected []string
	// Signals, which may be nil, are passed on to the command unless it got them too. If it is not nil, this
	// process stands in for the command, which inherits the ignored and blocked signals that this one did.
	Signals <-chan os.Signal
}

// A Run is what came of a command.
type Run struct {
	// Binaries are the counted ones, in the order in which they first ran.
	Binaries []*Binary
	// Status is the command's exit status, unless Signal ended it.
	Status   int
	Signal   syscall.Signal
	Warnings []string
}

// A Binary is a file with its counts.
type Binary struct {
	Path string
	// Executed says that it first ran as a program, and not as a library.
	Executed bool
	Counts   tally.Counts
}

// A Refusal says why a program cannot be traced here. Callgrind may still do it.
type Refusal struct {
	// Path is that of the binary whose counts are lost, if it is about one.
	Path   string
	Reason error
}

func (r *Refusal) Error() string { return r.Reason.Error() }

func (r *Refusal) Unwrap() error { return r.Reason }

// ErrUnavailable is the reason for a refusal that would meet any binary.
var ErrUnavailable = errors.New("the tracer does not work here")

// ErrChanged says that the counts would be of two programs.
var ErrChanged = errors.New("it was changed during the run; build it first, and trace only the command that runs it")

func unavailable(format string, args ...any) error {
	return &Refusal{Reason: fmt.Errorf("%w: %w", ErrUnavailable, fmt.Errorf(format, args...))}
}
