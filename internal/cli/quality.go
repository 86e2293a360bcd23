package cli

import (
	"cmp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/quality"
	"github.com/pgogate/pgogate/internal/fileio"
)

// boltFlagNames maps llvm-bolt's names of flags to pgogate's.
var boltFlagNames = map[string]string{
	"top-functions-for-profile-quality-check": "top-functions",
	"percentile-for-profile-quality-check":    "percentile",
}

func (a *app) qualityCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "quality BINARY PROFILE",
		Short: "Print llvm-bolt's profile quality report",
		Long: `Quality prints what llvm-bolt says of a profile's quality: CFG discontinuity, the gaps
in the call graph and in the CFG, and the use of exceptions. The profile is perf.data,
pre-aggregated, fdata or YAML. The flags also go by llvm-bolt's long names.`,
		Example: `  pgogate quality server server.preagg
  pgogate quality server server.fdata -v 2 --top-functions 100`,
		Args: operands("BINARY", "PROFILE"),
	}
	var in api.Inputs
	o := quality.Defaults
	c.Flags().IntVarP(&o.Verbosity, "verbosity", "v", 0, "`LEVEL` 1 adds distributions and buckets, and 2 names the worst functions")
	c.Flags().IntVar(&o.Top, "top-functions", o.Top, "cover the `N` hottest functions")
	c.Flags().IntVar(&o.Percentile, "percentile", o.Percentile, "report percentile `P` of the functions' figures")
	c.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(boltFlagNames[name], name))
	})
	binaryFlags(c, &in)
	c.RunE = func(c *cobra.Command, args []string) error {
		switch {
		case o.Top < 1:
			return usageError(c, "--top-functions is %d, want at least 1", o.Top)
		case o.Percentile < 0 || o.Percentile > 99:
			return usageError(c, "--percentile is %d, want 0 to 99", o.Percentile)
		case o.Verbosity < 0:
			return usageError(c, "--verbosity is %d, want 0, 1 or 2", o.Verbosity)
		}
		in.Binary = args[0]
		in.Profiles = args[1:]
		return a.withBoltProfile(in, func(p *bolt.Profile) error {
			result := quality.Measure(p)
			if len(result.Scores) == 0 {
				return fileio.Errorf(args[1], quality.NoScore)
			}
			return result.Write(a.stdout, o)
		})
	}
	return c
}
