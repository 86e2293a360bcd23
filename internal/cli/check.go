package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/engine"
)

var acceptances = map[string]api.Acceptance{
	"": api.AcceptNothing, "false": api.AcceptNothing,
	"all": api.AcceptAll, "true": api.AcceptAll,
	"improved": api.AcceptImprovements,
	"noise":    api.AcceptNoise,
	"findings": api.AcceptFindings,
}

func (a *app) checkCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "check GOLDEN|DIR... [flags] [-- COMMAND...]",
		Short: "Measure again, and fail if a metric got worse",
		Long: `Check traces COMMAND, or measures the files that each golden names, and compares
the figures with the golden's baselines. A folder stands for every *.golden below
it. An input flag replaces that input of the golden for this run.

An update rewrites only the values that have left their slack, and nothing at all
when a metric is beyond its limit. It refuses a build with a new serious finding,
such as one that lost its profile: only --update=findings accepts that.

--update=noise declares that this run differs from the golden only by chance. It
widens slacks to cover such runs and moves no baseline. Declare five runs or more.`,
		Example: `  pgogate check app.golden -- build/app bench.txt
  pgogate check app.golden --update -- build/app bench.txt
  pgogate check testdata --update
  pgogate check server.golden --binary new/server --trace new/server.preagg`,
	}
	var options api.Options
	update := c.Flags().String("update", "", "accept changes into the golden: `all` of them, only those that are improved, this run's noise, or all with new findings")
	c.Flags().Lookup("update").NoOptDefVal = "all"
	completeWith(c, "update", "all", "improved", "noise", "findings")
	commandFlags(c, &options.Override)
	reporter := a.reporter(c)
	c.Flags().BoolVar(&reporter.all, "all", false, "also show the metrics that held")

	c.RunE = func(c *cobra.Command, args []string) error {
		paths, err := a.takeCommand(c, args, true, &options.Override)
		if err != nil {
			return err
		}
		accept, ok := acceptances[*update]
		if !ok {
			return usageError(c, "found --update=%s, want --update, --update=improved, --update=noise or --update=findings", *update)
		}
		if len(paths) == 0 {
			return usageError(c, "found no argument, want a golden file or a folder of them")
		}
		// "--update improved" would accept everything, and then miss a golden of that name.
		for _, kind := range []string{"improved", "noise", "findings"} {
			if *update == "all" && slices.Contains(paths, kind) {
				return usageError(c, "found --update %[1]s, want --update=%[1]s", kind)
			}
		}
		options.Accept = accept
		options.Progress = func(golden string, done, total int) {
			a.progress.set(fmt.Sprintf("checking %d of %d: %s", done+1, total, golden))
		}
		reporter.command = options.Override.Command
		return reporter.report(func(e engine.Engine) []*api.Result {
			e.Options = options
			return e.CheckAll(paths)
		})
	}
	return c
}
