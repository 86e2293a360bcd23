// Pgogate fails a build when its profile-guided optimisation gets worse.
//
// Run "pgogate demo" for a tour, and "pgogate help" for the commands.
package main

import (
	"os"

	"github.com/pgogate/pgogate/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdout, os.Stderr))
}
