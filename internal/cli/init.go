package cli

import (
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
		Use:   "init GOLDEN",
		Short: "Measure a build and write a new golden file",
		Long: `Init writes a golden file with the metrics that are gated on such inputs, and never
replaces one.

The strict policy suits a build that retrains its profile. The aging policy suits a
checked-in profile that is refreshed now and then: it writes limits in place of
slacks, so that only the loss summed over many changes fails.`,
		Example: `  pgogate init server.golden --binary server --trace server.preagg
  pgogate init server.golden --profdata server.profdata --policy aging`,
		Args: operands("GOLDEN"),
	}
	var in api.Inputs
	inputFlags(c, &in)
	policy := c.Flags().String("policy", string(api.Strict), "the `POLICY` for slacks and limits: strict or aging")
	completeWith(c, "policy", string(api.Strict), string(api.Aging))
	c.RunE = func(_ *cobra.Command, args []string) error {
		a.progress.set("measuring")
		result, err := engine.Init(args[0], in, api.Policy(*policy))
		if err != nil {
			return err
		}
		if err := keepWritten(result); err != nil {
			return err
		}
		if err := report.Text(a.stdout, []*api.Result{result}); err != nil {
			return err
		}
		a.remark(result, false)
		fmt.Fprintf(a.stdout, "\nWrote %s. Commit it, and gate each build with:\n  %s\n",
			text.Printable(args[0]), text.Printable(text.Shell("pgogate", "check", args[0])))
		return nil
	}
	return c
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
