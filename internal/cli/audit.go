package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/engine"
)

func (a *app) auditCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "audit [BINARY|DIR]...",
		Short: "Say how a binary was built, and whether its profile really reached it",
		Long: `Audit needs no golden and no run. A binary is enough, and its profdata or a trace
lets it say more. It prints how the binary was built, each finding with its evidence
and remedy, and what it could not tell.

Given a trace, or perf samples from production, it says how much of that work ran in
code that training missed. A folder stands for every ELF, Mach-O and PE binary below it.

It exits with 1 if a finding matters, and with 2 if it cannot tell whether a profile
was applied at all. It checks whether:
` + listChecks(),
		Example: `  pgogate audit server
  pgogate audit server --profdata server.profdata --profile perf.data
  pgogate audit server.bolt --bolt
  pgogate audit dist/`,
	}
	var in api.Inputs
	var options api.AuditOptions
	inputFlags(c, &in)
	c.Flags().BoolVar(&options.Bolt, "bolt", false, "fail if the binary has not been through BOLT")
	reporter := a.reporter(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		if slices.Contains(args, "") || len(args) > 0 && in.Binary != "" {
			return usageError(c, "found the argument %q, want binaries either as arguments or as --binary, and flags for the other inputs", args[len(args)-1])
		}
		if reporter.wants("bench") {
			return usageError(c, "found the format bench, which an audit does not have; write a run's cost with `pgogate measure`")
		}
		if reporter.wants("golden") {
			return usageError(c, "found the format golden, which an audit does not have; write one with `pgogate init`")
		}
		if in.Binary != "" {
			args, in.Binary = []string{in.Binary}, ""
		}
		if len(args) == 0 {
			return reporter.reportOn(in, "auditing", func(engine.Engine) (*api.Result, error) { return engine.Audit(in, options) })
		}
		return reporter.report(func(e engine.Engine) []*api.Result {
			e.Progress = func(path string, done, total int) {
				a.progress.set(fmt.Sprintf("auditing %d of %d: %s", done+1, total, path))
			}
			return e.AuditAll(args, in, options)
		})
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
