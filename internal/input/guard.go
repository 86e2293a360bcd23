package input

import (
	"fmt"
	"runtime/debug"
)

// Guard runs work, and turns a panic into an error. The usual source is a mapped
// input that shrinks while it is read, which would otherwise end the process.
func Guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("could not finish: %v; if no input was being rewritten meanwhile, please report this as a bug", r)
		}
	}()
	return work()
}
