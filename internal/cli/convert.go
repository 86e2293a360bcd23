package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/text"
)

type convertFlags struct {
	in          api.Inputs
	fdata, yaml string
	external    bool
}

func (a *app) convertCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "convert BINARY PROFILE -o FDATA",
		Short: "Turn perf.data or a pre-aggregated profile into BOLT's fdata and YAML",
		Long: `Convert does what perf2bolt does, and needs no perf. The profile is perf.data, the text of
perf script, or pre-aggregated. Plain samples become no_lbr fdata. If BOLT wrote the
binary with --enable-bat, the fdata is for the binary that BOLT was given.
llvm-bolt reads the fdata as it is, and the YAML with --profile-ignore-hash.`,
		Example: `  pgogate convert server perf.data -o server.fdata
  pgogate convert server server.preagg -o server.fdata -w server.yaml`,
		Args: operands("BINARY", "PROFILE"),
	}
	var f convertFlags
	c.Flags().VarP(onePath{&f.fdata}, "output", "o", "write fdata to `FILE`")
	c.Flags().VarP(onePath{&f.yaml}, "yaml", "w", "write YAML to `FILE`")
	c.Flags().BoolVar(&f.external, "external-addresses", false, "keep the real addresses in [unknown] lines")
	binaryFlags(c, &f.in)
	c.RunE = func(c *cobra.Command, args []string) error {
		if f.fdata == "" {
			return usageError(c, "no output is named, want -o FILE")
		}
		f.in.Binary = args[0]
		f.in.Profiles = args[1:]
		err := cmp.Or(
			atomicfile.Distinct([]string{f.fdata, f.yaml}, api.Files(f.in)),
			atomicfile.Replaceable(f.fdata, fileio.Fdata),
			atomicfile.Replaceable(f.yaml, fileio.BoltYAML),
		)
		if err != nil {
			return err
		}
		return a.withBoltData(f.in, func(binary *graph.Binary, data *format.Branches) error { return a.convert(f, binary, data) })
	}
	return c
}

func (a *app) convert(f convertFlags, binary *graph.Binary, data *format.Branches) error {
	if data.IsNamed() {
		return fileio.Errorf(f.in.Profiles[0], "found a profile keyed by name, want perf.data or %s", fileio.Preagg).Hint("llvm-bolt reads this one as it is")
	}
	if binary.Program.Stripped() {
		return fileio.Errorf(f.in.Binary, "the binary is stripped, so it lacks the symbols by which fdata names its functions").
			Hint("pass the binary as it was before stripping, or its symbols with --debug-file")
	}
	conversion, err := bolt.Convert(binary, &data.Addressed, f.external)
	if err != nil {
		return err
	}
	translated := conversion.Fdata.Translated
	if translated && f.yaml != "" {
		return fileio.Errorf(f.in.Binary, "found BOLT's output, whose profile pgogate translates only to fdata").Hint("leave -w out, or write the YAML with perf2bolt")
	}
	if binary.Optimized && !translated {
		a.say("warning", f.in.Binary+" is BOLT's output and has no address translation, so llvm-bolt cannot use this profile for its input; run llvm-bolt with --enable-bat")
	}
	if conversion.Lines() == 0 {
		return fileio.Errorf(f.in.Profiles[0], "found nothing that fdata can hold, want a jump, a call or a sample in a function of %s", f.in.Binary).
			Hint("check that the profiled run did some work")
	}
	if err := atomicfile.Write(f.fdata, conversion.Fdata.Write); err != nil {
		return err
	}
	if f.yaml != "" {
		if err := atomicfile.Write(f.yaml, conversion.YAML().Write); err != nil {
			return err
		}
	}
	return conversion.Summarize(a.stdout, text.Printable(f.fdata))
}
