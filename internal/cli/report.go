package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/engine"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/report/actions"
	"github.com/pgogate/pgogate/internal/report/chart"
	"github.com/pgogate/pgogate/internal/workload"
)

// wantsColor reports whether text for w should have colour. See no-color.org.
func wantsColor(w io.Writer) bool { return isTerminal(w) && os.Getenv("NO_COLOR") == "" }

// formatFlags are the flags that say how a report is written.
type formatFlags struct {
	format  string
	outputs []string // each FORMAT=FILE
}

// addTo gives a command the flags, for the formats of these names.
func (f *formatFlags) addTo(c *cobra.Command, names []string) {
	c.Flags().StringVar(&f.format, "format", "text", "the `FORMAT` of standard output: "+strings.Join(names, ", "))
	c.Flags().StringArrayVar(&f.outputs, "output", nil, "also write `FORMAT=FILE`; may be repeated")
	completeWith(c, "format", names...)
}

// wants reports whether standard output or any file is to have a format.
func (f *formatFlags) wants(format string) bool {
	return f.format == format || slices.ContainsFunc(f.outputs, func(output string) bool { return strings.HasPrefix(output, format+"=") })
}

// A reporter writes the gate's results as the flags say.
type reporter struct {
	*app
	formatFlags
	all    bool // the text shows every watched metric
	charts report.Charts
	// command is the one that is traced, if any. No output may replace what it reads.
	command *exec.Cmd
}

func (a *app) reporter(c *cobra.Command) *reporter {
	r := &reporter{app: a, charts: report.Charts{}}
	r.addTo(c, report.Names())
	return r
}

// report writes the results of run, which is called only if the flags are sound, and
// returns the exit status that they call for.
func (r *reporter) report(run func(engine.Engine) []*api.Result) error {
	format, err := r.lookup(r.format)
	if err != nil {
		return err
	}
	if r.format == "text" {
		format = report.TextStyle{Color: r.color, All: r.all}.Write
	}
	outputs, err := parseOutputs(r.outputs, r.lookup)
	if err != nil {
		return err
	}
	var refusal error
	e := r.engineFor(outputs)
	e.Approve = func(inputs []string) error {
		if r.command != nil {
			inputs = slices.Concat(inputs, readBy(r.command.Args))
		}
		refusal = spare(inputs, outputs)
		return refusal
	}
	results := run(e)
	if refusal != nil {
		return refusal
	}
	if err := r.checkBench(results); err != nil {
		return err
	}
	if err := format(r.stdout, results); err != nil {
		return err
	}
	for _, result := range results {
		r.remark(result, len(results) > 1)
	}
	r.publish(results)
	if err := r.save(outputs, results); err != nil {
		return err
	}
	switch report.Verdict(results) {
	case api.Error:
		return exit(exitError)
	case api.Regression:
		return exit(exitRegression)
	default:
		return nil
	}
}

// checkBench speaks up for a result that the format bench has no line for. A check only
// warns, since a report never changes a verdict. A measurement would have nothing to show.
func (r *reporter) checkBench(results []*api.Result) error {
	const lack = "found no cost for the format bench, want an exact trace; record one with `pgogate trace`, and pass it with --trace"
	for _, result := range results {
		switch {
		case !r.wants("bench") || result.Err != nil || len(result.Costs) > 0:
		case result.Verdict == api.Measured:
			return errors.New(lack)
		default:
			r.say("warning", result.Golden+": "+lack)
		}
	}
	return nil
}

// reportOn is report for a command that has inputs and no golden.
func (r *reporter) reportOn(in api.Inputs, doing string, run func(engine.Engine) (*api.Result, error)) error {
	return r.report(func(e engine.Engine) []*api.Result {
		if e.Approve(api.Files(in)) != nil {
			return nil
		}
		r.progress.set(doing)
		result, err := run(e)
		if err != nil {
			result = &api.Result{Inputs: in, Verdict: api.Error, Err: err}
		}
		return []*api.Result{result}
	})
}

// lookup finds a format by name. The page gets the charts that the run will have left by then.
func (r *reporter) lookup(name string) (report.Format, error) {
	if name == "html" {
		return r.charts.HTML, nil
	}
	return report.Lookup(name)
}

// engineFor returns an engine that gathers what the chosen formats need.
func (r *reporter) engineFor(outputs []output) (e engine.Engine) {
	e.CatchSignals = true
	// A golden on standard output is taken for one in the working directory.
	for _, o := range slices.Insert(slices.Clone(outputs), 0, output{name: r.format, path: "new.golden"}) {
		switch o.name {
		case "html":
			e.Inspect = func(result *api.Result, m *measure.Meter, base *baseline.Baseline) {
				r.charts[result] = chart.Of(m, base.Funcs[metric.Accuracy])
			}
		case "golden":
			e.NewGolden = o.path
		}
	}
	return e
}

// publish writes to the CI job. Nobody asked for that, so a failure does not change the verdict.
func (r *reporter) publish(results []*api.Result) {
	_ = r.stdout.Flush() // its error stays for Run
	// The runner reads commands on standard error too, where they corrupt no format.
	log := r.stderr
	if r.format == "github" {
		log = io.Discard
	}
	if err := actions.Publish(log, results); err != nil {
		r.say("warning", err.Error())
	}
}

// save writes all the outputs that it can. One that is lost is an error, since a later step relies on it.
func (r *reporter) save(outputs []output, results []*api.Result) (failed error) {
	for _, o := range outputs {
		format, _ := r.lookup(o.name) // parseOutputs has found it
		if err := o.write(format, results); err != nil {
			r.say("", err.Error())
			failed = exit(exitError)
		}
	}
	return failed
}

// remark writes a result's error, warnings and notes to standard error.
func (a *app) remark(r *api.Result, oneOfMany bool) {
	say := func(kind, message string) {
		if subject := cmp.Or(r.Golden, r.Inputs.Binary); oneOfMany && !strings.HasPrefix(message, subject) {
			message = subject + ": " + message
		}
		a.say(kind, message)
	}
	if r.Err != nil {
		a.showFailure(r.Err)
		say("", r.Err.Error())
	}
	warnings, notes := report.Notes(r)
	for _, warning := range warnings {
		say("warning", warning)
	}
	for _, note := range notes {
		say("note", note)
	}
}

// showFailure writes what helps to see why a traced command failed, if that is the error.
func (a *app) showFailure(err error) {
	if failure, ok := errors.AsType[*workload.Failure](err); ok {
		for _, line := range failure.Output {
			a.say("output", line)
		}
		for _, warning := range failure.Warnings {
			a.say("warning", warning)
		}
	}
}
