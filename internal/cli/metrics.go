package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/report"
)

func (a *app) metricsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "metrics",
		Short:   "List the metrics, with their default slacks and meanings",
		Example: "  pgogate metrics | grep flow",
		Args:    operands(),
		Run: func(*cobra.Command, []string) {
			rows := [][]string{{"metric", "needs", "unit", "worse", "slack", "meaning"}}
			for _, def := range metric.Catalogue {
				needs := strings.Join(measure.Needs(metric.FamilyOf(def.Name)), "+")
				rows = append(rows, []string{def.Name, needs, string(def.Unit), string(def.Worse), def.DefaultSlack(), def.Meaning})
			}
			report.Table(a.stdout, "", rows)
			fmt.Fprintln(a.stdout, "\nA trace or a profile also needs its binary. Shares are fractions of 1.")
		},
	}
}
