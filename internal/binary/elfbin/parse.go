package elfbin

import (
	"fmt"
	"runtime"
	"strings"
)

// parse runs work, which calls the standard library's debug/... parsers. Those may panic
// on malformed data, and such a panic becomes an error. Any other goes on with its stack.
func parse(work func() error) (err error) {
	defer func() {
		r := recover()
		if r == nil {
			return
		}
		_, isFault := r.(interface{ Addr() uintptr }) // of a mapped file, which fileio.Guard names
		if isFault || !panickedInParser() {
			panic(r)
		}
		err = fmt.Errorf("%v", r)
	}()
	return work()
}

// panickedInParser reports, to a deferred function, whether a parser's frame lies between
// the panic and the nearest frame of this module.
func panickedInParser() bool {
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	belowPanic := false
	for {
		frame, more := frames.Next()
		switch {
		case !belowPanic:
			belowPanic = frame.Function == "runtime.gopanic"
		case strings.HasPrefix(frame.Function, "debug/"):
			return true
		case strings.Contains(frame.Function, "pgogate"):
			return false
		}
		if !more {
			return false
		}
	}
}
