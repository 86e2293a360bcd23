package cli

import (
	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/layout"
	"github.com/pgogate/pgogate/internal/fileio"
)

func (a *app) layoutCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "layout BINARY PROFILE",
		Short: "Print llvm-bolt's cache metrics for a binary as it is",
		Long: `Layout prints what llvm-bolt --print-cache-metrics does: the hot functions and blocks,
the size of hot code, the expected i-TLB hit ratio and the TSP score. It judges the
binary's own addresses, so it also works on BOLT's output, with a profile of that.`,
		Example: `  pgogate layout server server.preagg
  pgogate layout server.bolt server.bolt.preagg`,
		Args: operands("BINARY", "PROFILE"),
	}
	var in api.Inputs
	binaryFlags(c, &in)
	c.RunE = func(_ *cobra.Command, args []string) error {
		in.Binary = args[0]
		in.Profiles = args[1:]
		return a.withBoltProfile(in, func(p *bolt.Profile) error {
			result := layout.Measure(p)
			if result.ProfiledFuncs == 0 {
				return fileio.Errorf(args[1], "found no function of %s, want a profile of it", args[0]).Hint("check that the two belong together")
			}
			return result.Write(a.stdout)
		})
	}
	return c
}
