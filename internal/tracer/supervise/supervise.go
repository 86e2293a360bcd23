// Package supervise runs a command under ptrace, and makes every process below it
// that uses one binary run the counting copy of that binary's code.
//
// The rewritten text, the copy and the counters are files in memory, which this
// process and the traced ones all map. So code that one process has had copied is
// there for all, and the counts outlive a process however it ends.
package supervise

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// Options say what to trace.
type Options struct {
	// Binary is the path of the executable or shared library.
	Binary string
	// Signals, which may be nil, are passed on to the command unless it got them too.
	Signals <-chan os.Signal
}

// A Run is what came of a command.
type Run struct {
	Counts tally.Counts
	// Low and High are the first and last link-time addresses of the binary.
	Low, High uint64
	PIC       bool
	// Code identifies the code that ran.
	Code stamp.Checksum
	// Status is the command's exit status, unless Signal ended it.
	Status   int
	Signal   syscall.Signal
	Warnings []string
}

// A Refusal says why a binary cannot be traced here. Callgrind may still do it.
type Refusal struct {
	Reason error
}

func (r *Refusal) Error() string { return r.Reason.Error() }

func (r *Refusal) Unwrap() error { return r.Reason }

// ErrUnavailable is the reason for a refusal that would meet any binary.
var ErrUnavailable = errors.New("the tracer does not work here")

func refuse(format string, args ...any) error { return &Refusal{fmt.Errorf(format, args...)} }
