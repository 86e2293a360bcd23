package fileio

import (
	"errors"
	"fmt"
	"runtime/debug"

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
func CatchPanic(parse func() error) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case parallel.Fault:
			panic(r)
		default:
			err = fmt.Errorf("%v", r)
		}
	}()
	return parse()
}
