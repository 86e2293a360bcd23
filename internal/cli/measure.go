package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/engine"
)

func (a *app) measureCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "measure [flags] [-- COMMAND...]",
		Short: "Print every metric that the inputs allow, with no verdict",
		Example: `  pgogate measure -- build/app bench.txt
  pgogate measure --binary server --trace server.pin --profile server.preagg
  pgogate measure --profdata server.profdata --format json`,
	}
	var in api.Inputs
	commandFlags(c, &in)
	reporter := a.reporter(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		args, err := a.takeCommand(c, args, false, &in)
		if err := cmp.Or(err, operands()(c, args)); err != nil {
			return err
		}
		reporter.command = in.Command
		return reporter.reportOn(in, "measuring", func(e engine.Engine) (*api.Result, error) {
			return e.Measure(in)
		})
	}
	return c
}
