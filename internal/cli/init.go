package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/engine"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/text"
)

func (a *app) initCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "init GOLDEN [flags] [-- COMMAND...]",
		Short: "Measure a build and write a new golden file",
		Long: `Init writes a golden file with the metrics that are gated on such inputs, and never
replaces one.

With a COMMAND, it gates all of the project's binaries that the command runs: the
programs, shared libraries and plugins below the working directory or in its
repository. It runs the command twice to see whether the workload repeats, and six
times if it does not. --profdata is optional, and adds causes.

The strict policy suits a build that retrains its profile. The aging policy suits a
checked-in profile that is refreshed now and then: it writes limits in place of
slacks, so that only the loss summed over many changes fails.`,
		Example: `  pgogate init app.golden -- build/app bench.txt
  pgogate init app.golden --profdata app.profdata -- ctest --test-dir build
  pgogate init server.golden --binary server --trace server.preagg
  pgogate init server.golden --profdata server.profdata --policy aging`,
	}
	var in api.Inputs
	commandFlags(c, &in)
	policy := c.Flags().String("policy", string(api.Strict), "the `POLICY` for slacks and limits: strict or aging")
	completeWith(c, "policy", string(api.Strict), string(api.Aging))
	c.RunE = func(c *cobra.Command, args []string) error {
		args, err := a.takeCommand(c, args, true, &in)
		if err := cmp.Or(err, operands("GOLDEN")(c, args)); err != nil {
			return err
		}
		a.progress.set("measuring")
		result, err := engine.Engine{CatchSignals: true}.Init(args[0], in, api.Policy(*policy))
		if err != nil {
			a.showFailure(err)
			return err
		}
		return a.welcome(result)
	}
	return c
}

// welcome says what a new golden gates, and how to go on.
func (a *app) welcome(result *api.Result) error {
	check := []string{"pgogate", "check", result.Golden}
	if command := result.Inputs.Command; command != nil {
		check = slices.Concat(check, []string{"--"}, command.Args)
		report.Product(a.stdout, result)
		result.Metrics = nil // what they lack has been said in a line
	} else if err := cmp.Or(keepWritten(result), report.Text(a.stdout, []*api.Result{result})); err != nil {
		return err
	}
	a.remark(result, false)
	fmt.Fprintf(a.stdout, "\nWrote %s. Commit it, and gate each build with:\n  %s\n", text.Printable(result.Golden), text.Printable(text.Shell(check...)))
	return nil
}

// keepWritten leaves out the values that the new golden has no line for. What could not be measured stays, for its note.
func keepWritten(result *api.Result) error {
	file, err := golden.Parse(result.Golden, result.Proposed)
	if err != nil {
		return err
	}
	result.Metrics = slices.DeleteFunc(result.Metrics, func(m api.Metric) bool {
		written := slices.ContainsFunc(file.Rules, func(r golden.Rule) bool { return r.Metric == m.Name })
		return !written && m.Status != api.Unavailable
	})
	return nil
}
