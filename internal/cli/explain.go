package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/report/explain"
)

func (a *app) explainCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "explain FUNCTION",
		Short: "Show one function's jumps and blocks, or draw its control flow",
		Long: `Explain lists a function's conditional jumps with the predicted and the observed
probability of taking each, its count, its source line and what was inlined there.
With a profile, it also lists the blocks with their flow and its gaps. With a Go profile
as --profdata, it lists the function's hot calls and what the compiler made of each.

FUNCTION is a symbol, a name as the source or a report spells it, or an address.`,
		Example: `  pgogate explain --binary server --trace server.pin parse_header
  pgogate explain --binary server --profdata default.pgo ServeHTTP
  pgogate explain --binary server --profile server.preagg Lexer::next --format dot | dot -Tsvg >cfg.svg`,
		Args: operands("FUNCTION"),
	}
	var in api.Inputs
	inputFlags(c, &in)
	format := c.Flags().String("format", "text", "the `FORMAT` of standard output: text, or dot for Graphviz")
	all := c.Flags().Bool("all", false, "also show the jumps and blocks that did not run")
	completeWith(c, "format", "text", "dot")
	c.RunE = func(c *cobra.Command, args []string) error {
		if *format != "text" && *format != "dot" {
			return usageError(c, "the format is %q, want text or dot", *format)
		}
		nothing := usageError(c, "found nothing to explain by, want --binary with --trace or --profile, or with a Go profile as --profdata")
		recorded := len(in.Traces)+len(in.Profiles) > 0
		if in.Binary == "" || !recorded && len(in.Profdata) == 0 {
			return nothing
		}
		var binaries load.Binaries
		defer binaries.Close()
		loaded, err := load.All(in, &binaries)
		if err != nil {
			return err
		}
		switch {
		case !recorded && loaded.Go == nil:
			return nothing
		case !recorded:
			return a.explainGo(loaded, args[0], *format, *all)
		}
		fn, err := explain.Of(measure.New(loaded), args[0])
		if err != nil {
			return err
		}
		if *format == "dot" {
			fn.Dot(a.stdout, *all)
		} else {
			fn.Text(a.stdout, *all)
		}
		for _, warning := range slices.Concat(loaded.TraceWarnings, loaded.Code.SourceWarnings()) {
			a.say("warning", warning)
		}
		for _, note := range fn.Notes {
			a.say("note", note)
		}
		return nil
	}
	return c
}

func (a *app) explainGo(loaded *load.Loaded, name, format string, all bool) error {
	fn, err := explain.OfGo(loaded, name)
	if err != nil {
		return err
	}
	if format == "dot" {
		fn.Dot(a.stdout, all)
	} else {
		fn.Text(a.stdout, all)
	}
	return nil
}
