package gate

import (
	"bytes"
	"errors"
	"os"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/verdict"
)

// check loads the golden's inputs and judges them by it.
func (g *goldenFile) check(options Options, binaries *measure.Binaries) (*Result, error) {
	var loaded *measure.Loaded
	for {
		var err error
		if loaded == nil {
			loaded, err = load(g.inputs, binaries)
			if err != nil {
				return nil, err
			}
		}
		result, err := g.checkLoaded(loaded, options)
		if !errors.Is(err, errEdited) {
			return result, err
		}

		// An update must not undo what was written to the golden while it measured, so it
		// starts again. Inputs that the golden still names are kept: a pipe can be read only once.
		edited, err := openGolden(g.path, options.Override)
		if err != nil {
			return nil, err
		}
		if !slices.Equal(edited.inputs.settings(), g.inputs.settings()) {
			loaded = nil
		}
		g = edited
	}
}

// load reads inputs that have counts to measure.
func load(in Inputs, binaries *measure.Binaries) (*measure.Loaded, error) {
	if err := measure.Inputs(in).RequireCounts(); err != nil {
		return nil, err
	}
	return measure.Load(measure.Inputs(in), binaries)
}

var errEdited = errors.New("the golden has changed since it was read")

func (g *goldenFile) checkLoaded(loaded *measure.Loaded, options Options) (*Result, error) {
	if err := loaded.RequireGoodRuns(); err != nil {
		return nil, err
	}
	if !g.baseline.Gates(metric.TotalCount) {
		if err := loaded.RequireTraining(); err != nil {
			return nil, err
		}
	}
	snapshot, err := loaded.Snapshot(g.baseline.Families()...)
	if err != nil {
		return nil, err
	}
	judged, err := verdict.Judge(g.baseline, snapshot)
	if err != nil {
		return nil, err
	}
	if err := g.refusal(judged, options); err != nil {
		return nil, err
	}

	r := &run{loaded, snapshot}
	if options.Accept == AcceptNoise {
		return g.declareNoise(r, judged, options)
	}
	result := r.resultOf(g.path, judged)
	if err := g.update(result, judged, options); err != nil {
		return nil, err
	}
	r.explain(result, judged)
	r.addExtras(result, options.Extras, g.baseline.Funcs[metric.Accuracy])
	return result, nil
}

// refusal returns an error for a run that the golden cannot judge, unless the options accept it whole.
func (g *goldenFile) refusal(judged *verdict.Result, options Options) error {
	ifIntended := "If the change is intended, run: " + g.acceptCommand(judged, options)
	switch finding := judged.Unaccepted(); {
	case options.Accept == AcceptAll && finding != nil && (!judged.Failed() || judged.Mismatch != nil):
		// A check that fails says this in its report.
		return fileio.Errorf(g.path, "was not updated, since this build has a new fault. %s %s %s", finding.Summary, finding.NextStep, ifIntended)
	case options.Accept.isFull():
		return nil
	case judged.Mismatch != nil:
		return judged.Mismatch
	case judged.Doubt == nil:
		return nil
	case options.Accept == AcceptNothing && judged.Failed():
		return nil // the failure stands, and the doubt is its cause
	}
	return fileio.Errorf(g.path, "cannot be judged. %s %s %s", judged.Doubt.Summary, judged.Doubt.NextStep, ifIntended)
}

// update works out what the golden would say, and writes that if the options ask for it.
func (g *goldenFile) update(result *Result, judged *verdict.Result, options Options) error {
	current := g.Bytes()
	result.Proposed = current
	switch {
	case judged.Has(verdict.OverLimit):
		return nil
	case judged.Unaccepted() != nil && options.Accept != AcceptFindings:
		if options.Accept != AcceptNothing {
			result.Warnings = append(result.Warnings, "the golden was not updated, since this build has a new fault")
		}
	case options.Accept == AcceptImprovements:
		result.Proposed = rewrite(*g.File, judged.AcceptImprovements())
	default:
		result.Proposed = rewrite(*g.File, judged.AcceptAll())
	}

	if options.Accept != AcceptNothing && !bytes.Equal(current, result.Proposed) {
		if err := g.replace(current, result.Proposed); err != nil {
			return err
		}
		result.Written = true
	}
	for i, m := range result.Metrics {
		switch {
		case m.Status != Improved && m.Status != Regressed && m.Status != Excused:
		case result.Written && (m.Status == Improved || options.Accept.isFull()):
			result.Metrics[i].Status = Updated
			result.Metrics[i].Reason = "" // it no longer needs its excuse
		default:
			result.Accept = g.acceptCommand(judged, options)
		}
	}
	return nil
}

// replace writes the golden, if it still holds what was read.
func (g *goldenFile) replace(read, content []byte) error {
	if info, err := os.Stat(g.path); g.path == fileio.Stdin || err == nil && !info.Mode().IsRegular() {
		return fileio.Errorf(g.path, "cannot be updated in place").Hint("use --format golden to print the updated file")
	}
	if now, err := golden.Read(g.path); err != nil || !bytes.Equal(now.Bytes(), read) {
		return errEdited
	}
	return atomicfile.Write(g.path, atomicfile.Bytes(content))
}

func (g *goldenFile) acceptCommand(judged *verdict.Result, options Options) string {
	update := "--update"
	if judged.Unaccepted() != nil {
		update = "--update=findings"
	}
	return text.Shell(slices.Concat([]string{"pgogate", "check", g.path, update}, options.Override.flags())...)
}
