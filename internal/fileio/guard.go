package fileio

import (
	"errors"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"
)

// Guard runs work, and turns a fault on a mapped input into an error. One that shrinks
// while it is read would otherwise end the process. Any other panic is a bug, and goes on
// with its stack.
func Guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		r := recover()
		if r == nil {
			return
		}
		path, ok := faultedFile(r)
		if !ok {
			panic(r)
		}
		err = Errorf(path, "the file shrank or vanished while it was read").Hint("wait for the step that writes it, and run again")
	}()
	return work()
}

// A fault is the runtime's panic for an access to memory that is not there.
type fault interface {
	runtime.Error
	Addr() uintptr
}

// A mapping is where a file lies, or lay, in memory.
type mapping struct {
	start, size uintptr
}

// mappings names the mapped files. An entry outlives its mapping, because deferred calls
// close a file before Guard sees the fault, and gives way to the next that overlaps it.
var mappings = struct {
	sync.Mutex
	paths map[mapping]string
}{paths: map[mapping]string{}}

func rememberMapping(path string, data []byte) {
	added := mapping{uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data))}
	mappings.Lock()
	defer mappings.Unlock()
	for m := range mappings.paths {
		if m.start < added.start+added.size && added.start < m.start+m.size {
			delete(mappings.paths, m)
		}
	}
	mappings.paths[added] = path
}

func faultedFile(recovered any) (path string, ok bool) {
	err, _ := recovered.(error)
	var f fault
	if !errors.As(err, &f) {
		return "", false
	}
	mappings.Lock()
	defer mappings.Unlock()
	for m, path := range mappings.paths {
		if f.Addr()-m.start < m.size {
			return path, true
		}
	}
	return "", false
}
