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
	// A run is short and keeps most of what it allocates, so collecting often only costs time.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	useHugePages(os.Args[1:])
	os.Exit(cli.Run(os.Args[1:], os.Stdout, os.Stderr))
}
