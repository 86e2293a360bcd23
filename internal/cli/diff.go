package cli

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/trial"
)

// A differ is one run of the diff command.
type differ struct {
	*app
	formatFlags
	trial  trial.Options
	traces []string
	timed  bool
	pairs  int
	// profdata is a Go profile. With one, the builds are run only if runs is set.
	profdata []string
	runs     bool
}

func (a *app) diffCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "diff OLD NEW [--time] [-- ARGS...]",
		Short: "Compare what a run costs in two builds, with no golden",
		Long: `Diff traces both builds with the same ARGS, each with its own shared libraries, and
prints the instructions and taken branches of each, the functions that changed most,
and how the builds differ.
With a plain build as OLD, that is what PGO or BOLT gains.

Both runs get the same standard input, if that is a file or a pipe. Their standard
output is compared, and not shown. With a --trace for each build, nothing is traced,
and the comparison works on any machine.

For Go builds, --profdata lists the hot calls that only one of them inlines or
devirtualises, and the stack frames that grew. Then nothing is run unless -- is given.

Counts are not time. To learn which build is faster, add --time.

Exit status: 0 whatever the difference, or 2 if the builds could not be compared.`,
		Example: `  pgogate diff server-plain server -- --benchmark
  pgogate diff server server.bolt --time --output html=diff.html -- --benchmark
  pgogate diff old/server new/server --trace old.preagg --trace new.preagg
  pgogate diff server-plain server --profdata default.pgo`,
		DisableFlagsInUseLine: true,
	}
	d := &differ{app: a}
	c.Flags().SortFlags = false
	c.Flags().Var(paths{&d.traces}, "trace", "an exact trace `FILE` to use in place of a run; give OLD's, then NEW's")
	c.Flags().Var(paths{&d.profdata}, "profdata", "the Go profile `FILE` whose hot calls to compare (default: the one that NEW was built with, if it is found)")
	c.Flags().BoolVar(&d.timed, "time", false, "also time the builds natively, in alternating runs")
	c.Flags().IntVar(&d.pairs, "pairs", trial.DefaultPairs, "time `N` pairs of runs")
	okStatusFlag(c, &d.trial.OKStatus)
	d.addTo(c, report.DiffNames())
	c.RunE = func(c *cobra.Command, args []string) error {
		if err := d.takeArgs(c, args); err != nil {
			return err
		}
		return d.run()
	}
	return c
}

// takeArgs sets the builds and their arguments, and checks that the flags go with them.
func (d *differ) takeArgs(c *cobra.Command, args []string) error {
	builds := args
	if dash := c.ArgsLenAtDash(); dash >= 0 {
		builds, d.trial.Args = args[:dash], args[dash:]
	}
	d.runs = d.profdata == nil || c.ArgsLenAtDash() >= 0 || d.timed || d.traces != nil
	badStatus := slices.IndexFunc(d.trial.OKStatus, func(status int) bool { return status < 0 || status > 255 })
	switch {
	case len(builds) != 2:
		return usageError(c, "found %s, want OLD NEW, and the programs' arguments after --", text.Plural(len(builds), "argument"))
	case slices.Contains(builds, "") || slices.Contains(builds, fileio.Stdin):
		return usageError(c, "found the builds %q and %q, want the names of two files", builds[0], builds[1])
	case len(d.traces) != 0 && len(d.traces) != 2:
		return usageError(c, "found --trace %s, want it twice: OLD's trace, then NEW's", text.Plural(len(d.traces), "time"))
	case len(d.traces) != 0 && len(d.trial.Args) > 0 && !d.timed:
		return usageError(c, "found both --trace and arguments to run with, want only one of them, or --time as well")
	case slices.Contains(d.profdata, fileio.Stdin):
		return usageError(c, "found --profdata -, want a file, since it is read for each build")
	case d.timed && slices.Contains(d.traces, fileio.Stdin):
		return usageError(c, "found --trace - with --time, want a file, since standard input is for the timed runs")
	case c.Flags().Changed("pairs") && !d.timed:
		return usageError(c, "found --pairs, want --time with it")
	case d.pairs < trial.LeastPairs:
		return usageError(c, "found --pairs %d, want at least %d, the fewest that give a confidence interval", d.pairs, trial.LeastPairs)
	case badStatus >= 0:
		return usageError(c, "found --ok-status %d, want a status from 0 to 255", d.trial.OKStatus[badStatus])
	}
	d.trial.Old, d.trial.New = builds[0], builds[1]
	return nil
}

func (d *differ) run() error {
	format, err := report.LookupDiff(d.format)
	if err != nil {
		return err
	}
	outputs, err := parseOutputs(d.outputs, report.LookupDiff)
	if err != nil {
		return err
	}
	if err := spare(d.inputs(), outputs); err != nil {
		return err
	}
	result, err := d.compare()
	if err != nil {
		return err
	}
	if err := format(d.stdout, result); err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		d.say("warning", warning)
	}
	_ = d.stdout.Flush() // its error stays for Run
	var errs []error
	for _, o := range outputs {
		format, _ := report.LookupDiff(o.name) // parseOutputs has found it
		errs = append(errs, atomicfile.Write(o.path, func(w io.Writer) error { return format(w, result) }))
	}
	return cmp.Or(errs...)
}

// inputs lists the files that no output may replace.
func (d *differ) inputs() []string {
	files := slices.Concat([]string{d.trial.Old, d.trial.New}, d.traces, d.profdata)
	return append(files, readBy(d.trial.Args)...)
}

func (d *differ) compare() (*diff.Result, error) {
	calls, err := d.compareGoCalls()
	if err != nil || !d.runs {
		return calls, err
	}
	result, err := d.compareCost()
	if err == nil && calls != nil {
		result.Go, result.Notes = calls.Go, append(result.Notes, calls.Notes...)
	}
	return result, err
}

// compareGoCalls returns nil if no Go profile is given, and none is found.
func (d *differ) compareGoCalls() (*diff.Result, error) {
	if d.profdata != nil {
		return diff.GoBuilds(d.trial.Old, d.trial.New, d.profdata)
	}
	return diff.GoBuildsByOwnProfile(d.trial.Old, d.trial.New), nil
}

func (d *differ) compareCost() (*diff.Result, error) {
	if d.traces != nil && !d.timed {
		return d.compareTraces()
	}
	d.trial.Stdin, d.trial.Stderr = os.Stdin, d.stderr
	d.trial.Progress = d.progress.set
	d.trial.Note = func(note string) { d.say("note", note) }
	t, err := trial.Start(d.trial)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	var result *diff.Result
	if d.traces != nil {
		result, err = d.compareTraces()
	} else {
		result, err = d.compareRuns(t)
	}
	if err == nil && d.timed {
		result.Timing, err = t.Time(d.pairs)
	}
	return result, cmp.Or(t.Err(), err)
}

func (d *differ) compareTraces() (*diff.Result, error) {
	d.progress.set("comparing")
	return diff.Builds(diff.Build{Binary: d.trial.Old, Trace: d.traces[0]}, diff.Build{Binary: d.trial.New, Trace: d.traces[1]}, d.trial.OKStatus)
}

func (d *differ) compareRuns(t *trial.Trial) (*diff.Result, error) {
	was, is, warnings, err := t.Builds()
	if err != nil {
		return nil, err
	}
	d.progress.set("comparing")
	result, err := diff.Builds(was, is, d.trial.OKStatus)
	if err != nil {
		return nil, err
	}
	result.Warnings = append(warnings, result.Warnings...)
	return result, nil
}
