package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/engine"
)

func (a *app) auditCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "audit [BINARY]",
		Short: "Say how a binary was built, and whether its profile really reached it",
		Long: `Audit needs no golden and no run. A binary is enough, and its profdata or a trace
lets it say more. It prints how the binary was built, each finding with its evidence
and remedy, and what it could not tell.

It exits with 1 if a finding matters. It checks whether:
` + listChecks(),
		Example: `  pgogate audit server
  pgogate audit --binary server --profdata server.profdata
  pgogate audit --binary server.bolt --bolt`,
	}
	var in api.Inputs
	var options api.AuditOptions
	inputFlags(c, &in)
	c.Flags().BoolVar(&options.Bolt, "bolt", false, "fail if the binary has not been through BOLT")
	reporter := a.reporter(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		if len(args) > 1 || len(args) == 1 && (in.Binary != "" || args[0] == "") {
			return usageError(c, "found the argument %q, want one binary, and flags for the other inputs", args[len(args)-1])
		}
		if len(args) == 1 {
			in.Binary = args[0]
		}
		if reporter.wants("bench") {
			return usageError(c, "found the format bench, which an audit does not have; write a run's cost with `pgogate measure`")
		}
		if reporter.wants("golden") {
			return usageError(c, "found the format golden, which an audit does not have; write one with `pgogate init`")
		}
		return reporter.reportOn(in, "auditing", func(engine.Engine) (*api.Result, error) { return engine.Audit(in, options) })
	}
	return c
}

func listChecks() string {
	var list strings.Builder
	for _, check := range audit.Checks {
		fmt.Fprintf(&list, "\n  %-16s %s", check.Name, check.Doc)
	}
	return list.String()
}
