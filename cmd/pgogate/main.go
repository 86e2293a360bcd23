// Pgogate fails a build when its profile-guided optimisation gets worse.
//
// Run "pgogate demo" for a tour, and "pgogate help" for the commands.
package main

import (
	"os"
	"runtime/debug"

	"github.com/pgogate/pgogate/internal/cli"
)

func main() {
	// The heap is the command's business, since the library must leave a test's alone. A run keeps
	// most of what it allocates, so collecting half as often saves a tenth of a check of LLVM.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	useHugePages()
	os.Exit(cli.Run(os.Args[1:], os.Stdout, os.Stderr))
}
