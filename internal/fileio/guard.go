package fileio

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/pgogate/pgogate/internal/parallel"
)

var errShrank = errors.New("an input file shrank or vanished while it was read; wait for the step that writes it, and run again")

// Guard runs work, which reads the result of [File.Bytes].
//
// A large file is mapped into memory. If another step of the build rewrites it meanwhile,
// reading the part that is gone is a memory fault, which would end the process with a crash
// dump. Guard returns an error instead. Any other panic is a bug, and goes on.
func Guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch r := recover().(type) {
		case nil:
		case parallel.Fault:
			err = errShrank
		default:
			panic(r)
		}
	}()
	return work()
}

// CatchPanic runs parse, and returns its panic as an error. It is for calls to debug/elf,
// debug/dwarf and their like, whose documentation warns that malformed data may make them
// panic. A memory fault says nothing about the data, so it goes on to [Guard].
// A panic in pgogate's own code is a bug, and the error says so, with its place.
func CatchPanic(parse func() error) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case parallel.Fault:
			panic(r)
		default:
			err = fmt.Errorf("%v", r)
			if at := panicking(); strings.HasPrefix(at.Function, module) {
				err = fmt.Errorf("a bug in pgogate, at %s:%d: %v", path.Base(at.File), at.Line, r)
			}
		}
	}()
	return parse()
}

const module = "github.com/pgogate/pgogate/"

// panicking returns the frame that panicked. Only a deferred function may call it, and only directly.
func panicking() runtime.Frame {
	const own = 3 // runtime.Callers, this function and the deferred one
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(own, callers[:])])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return frame
		}
	}
}
