package cli

import (
	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/engine"
)

func (a *app) measureCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "measure",
		Short: "Print every metric that the inputs allow, with no verdict",
		Example: `  pgogate measure --binary server --trace server.pin --profile server.preagg
  pgogate measure --profdata server.profdata --format json`,
		Args: operands(),
	}
	var in api.Inputs
	inputFlags(c, &in)
	reporter := a.reporter(c)
	c.RunE = func(*cobra.Command, []string) error {
		return reporter.reportOn(in, "measuring", func(e engine.Engine) (*api.Result, error) {
			return e.Measure(in)
		})
	}
	return c
}
