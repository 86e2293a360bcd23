//go:build !linux || !amd64

package supervise

import (
	"os"
	"os/exec"
	"runtime"
)

// Forwarded is empty here.
var Forwarded []os.Signal

// Available is false here.
func Available() bool { return false }

// Command refuses, since only Linux on x86-64 can trace.
func Command(*exec.Cmd, Options) (*Run, error) {
	return nil, unavailable("it needs Linux on x86-64, and this is %s on %s", runtime.GOOS, runtime.GOARCH)
}
