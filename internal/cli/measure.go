package cli

import (
	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/analysis"
)

func (a *app) measureCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "measure",
		Short: "Print every metric that the inputs allow, with no verdict",
		Example: `  pgogate measure --binary server --trace server.pin --profile server.preagg
  pgogate measure --profdata server.profdata --format json`,
		Args: operands(),
	}
	var in gate.Inputs
	inputFlags(c, &in)
	reporter := a.reporter(c)
	c.RunE = func(*cobra.Command, []string) error {
		return reporter.reportOn(in, "measuring", func(extras analysis.Extras) (*gate.Result, error) {
			return gate.Measure(in, gate.Options{Extras: extras})
		})
	}
	return c
}
