// Package testscript_test runs the scenarios, which cover all that a user of pgogate sees.
package testscript_test

import (
	"flag"
	"maps"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pgogate/pgogate/gate/gatetest"
)

var _ = flag.Bool("update", false, "rewrite goldens")

func TestScenarios(t *testing.T) {
	commands := maps.Clone(fileCommands)
	maps.Copy(commands, goCommands)
	params := testscript.Params{Dir: "testdata", Cmds: commands, RequireExplicitExec: true, RequireUniqueNames: true}
	gatetest.Setup(&params)
	testscript.Run(t, params)
}

// The fixtures' goldens pin the engine's figures on real programs.
func TestFixtureGoldens(t *testing.T) { gatetest.Check(t, "../fixtures/data") }
