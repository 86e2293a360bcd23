package cli

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure/summary"
)

func (a *app) summaryCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "summary FILE...",
		Short: "Print how a profile's counts are distributed",
		Long: `Summary prints what "llvm-profdata show --detailed-summary" prints. It reads text,
indexed and raw instrumentation profiles and sample profiles, Go's and GCC's profiles,
a folder of any of them, and with --binary a branch profile.

Given the profiles of several training runs, it prints what hot code each alone covers,
which tells the runs that are worth keeping. There --binary names GCC's functions.`,
		Example: `  pgogate summary server.profdata
  pgogate summary server.profraw --detailed-summary-cutoffs=990000,999999
  pgogate summary default.pgo
  pgogate summary server.preagg --binary server
  pgogate summary parse.profraw render.profraw startup.profraw`,
	}
	var (
		in      api.Inputs
		opts    summary.Options
		cutoffs []uint
	)
	c.Flags().UintSliceVar(&cutoffs, "detailed-summary-cutoffs", nil, "a `LIST` of shares of all counts, in millionths")
	c.Flags().Lookup("detailed-summary-cutoffs").DefValue = ""
	c.Flags().BoolVar(&opts.ContextSensitive, "showcs", false, "summarise the context-sensitive records")
	c.Flags().BoolVar(&opts.Legacy, "legacy", false, "print LLVM's summary of 2016, which leaves out each function's first counter")
	c.Flags().Bool("detailed-summary", false, "accepted for llvm-profdata's sake; the summary is always detailed")
	c.Flags().Bool("sample", false, "accepted for llvm-profdata's sake; the content tells the format")
	c.Flags().Var(onePath{&in.Binary}, "binary", "the ELF `FILE` that a branch profile was recorded from")
	binaryFlags(c, &in)
	c.RunE = func(c *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return operands("FILE")(c, args)
		case len(args) > 1 && (cutoffs != nil || opts.Legacy || opts.ContextSensitive):
			return usageError(c, "found %d profiles and a flag that shapes the summary of one, want either", len(args))
		case len(args) > 1:
			return a.compareRuns(args, in)
		}
		for _, cutoff := range cutoffs {
			if cutoff > math.MaxUint32 {
				return usageError(c, "a cutoff is %d, want millionths, such as 990000 for 99%%", cutoff)
			}
			opts.Cutoffs = append(opts.Cutoffs, uint64(cutoff))
		}
		s, err := summarise(args[0], in, opts)
		if err != nil {
			return err
		}
		s.Write(a.stdout)
		for _, warning := range s.Warnings() {
			a.say("warning", warning)
		}
		return nil
	}
	return c
}

func summarise(path string, in api.Inputs, opts summary.Options) (*summary.Summary, error) {
	if in.Binary != "" {
		var binaries load.Binaries
		defer binaries.Close()
		in.Profiles = []string{path}
		loaded, err := load.All(in, &binaries)
		if err != nil {
			return nil, err
		}
		return summary.OfBranches(loaded.Profile, opts), nil
	}
	if fileio.IsFolder(path) {
		return summariseFolder(path, opts)
	}
	f, err := fileio.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if f.Kind == fileio.Profdata {
		return summary.Read(f, opts)
	}
	if format.Holds(f).IsBranches() {
		return nil, fileio.Errorf(path, "found %s, whose blocks only its binary can tell", f.Kind).Hint("give --binary")
	}
	p, err := load.Profdata(f)
	if err != nil {
		return nil, err
	}
	return summary.Of(p, opts), nil
}

func summariseFolder(path string, opts summary.Options) (*summary.Summary, error) {
	loaded, err := load.All(api.Inputs{Profdata: []string{path}}, nil)
	if err != nil {
		return nil, err
	}
	s := summary.Of(loaded.Profdata, opts)
	s.Skipped = loaded.ProfdataWarnings
	return s, nil
}

// compareRuns prints what each of several training runs alone covers.
func (a *app) compareRuns(paths []string, in api.Inputs) error {
	var binaries load.Binaries
	defer binaries.Close()
	var runs []summary.Run
	for _, path := range paths {
		in.Profdata = []string{path}
		loaded, err := load.All(in, &binaries)
		if err != nil {
			return err
		}
		if err := loaded.RequireTraining(); err != nil {
			return err
		}
		runs = append(runs, summary.Run{Name: path, Profile: loaded.Profdata})
		if first := runs[0]; loaded.Profdata.Level != first.Profile.Level {
			return fileio.Errorf(path, "found %s, which cannot be compared with %s, %s", loaded.Profdata.Level, first.Name, first.Profile.Level).
				Hint("pass only profiles of one instrumented build")
		}
		for _, warning := range loaded.ProfdataWarnings {
			a.say("warning", warning)
		}
	}
	summary.WriteContributions(a.stdout, summary.Contributions(runs))
	return nil
}
