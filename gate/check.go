package gate

import (
	"bytes"
	"errors"
	"os"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/atomicfile"
	"github.com/pgogate/pgogate/internal/compare"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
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
	if !g.baseline.Gates(metric.TotalCount) {
		if err := loaded.RequireTraining(); err != nil {
			return nil, err
		}
	}
	snapshot, err := loaded.Snapshot(g.baseline.Families()...)
	if err != nil {
		return nil, err
	}
	compared, err := compare.Compare(g.baseline, snapshot)
	if err != nil {
		return nil, err
	}
	if err := g.refusal(compared, options); err != nil {
		return nil, err
	}

	r := &run{loaded, snapshot}
	if options.Accept == AcceptNoise {
		return g.declareNoise(r, compared, options)
	}
	result := r.judged(g.path, compared)
	if err := g.update(result, compared, options); err != nil {
		return nil, err
	}
	r.explain(result, compared)
	r.addExtras(result, options.Extras, g.baseline.Funcs[metric.Accuracy])
	return result, nil
}

// refusal returns an error for a run that the golden cannot judge, unless the options accept it whole.
func (g *goldenFile) refusal(compared *compare.Result, options Options) error {
	switch {
	case options.Accept == AcceptAll:
		return nil
	case compared.Mismatch != nil:
		return compared.Mismatch
	case compared.Doubt == nil:
		return nil
	case options.Accept == AcceptNothing && compared.Failed():
		return nil // the failure stands, and the doubt is its cause
	}
	doubt := compared.Doubt
	return input.Errorf(g.path, "cannot be judged. %s %s If the change is intended, run: %s", doubt.Summary, doubt.NextStep, g.acceptCommand(options))
}

// update works out what the golden would say, and writes that if the options ask for it.
func (g *goldenFile) update(result *Result, compared *compare.Result, options Options) error {
	current := g.Bytes()
	if compared.Has(compare.OverLimit) {
		result.Proposed = current
		return nil
	}
	accept := compared.AcceptAll
	if options.Accept == AcceptImprovements {
		accept = compared.AcceptImprovements
	}
	result.Proposed = rewrite(*g.File, accept())

	if options.Accept != AcceptNothing && !bytes.Equal(current, result.Proposed) {
		if err := g.replace(current, result.Proposed); err != nil {
			return err
		}
		result.Written = true
	}
	for i, m := range result.Metrics {
		switch {
		case m.Status != Improved && m.Status != Regressed && m.Status != Excused:
		case result.Written && (m.Status == Improved || options.Accept == AcceptAll):
			result.Metrics[i].Status = Updated
			result.Metrics[i].Reason = "" // it no longer needs its excuse
		default:
			result.Accept = g.acceptCommand(options)
		}
	}
	return nil
}

// replace writes the golden, if it still holds what was read.
func (g *goldenFile) replace(read, content []byte) error {
	if info, err := os.Stat(g.path); g.path == input.Stdin || err == nil && !info.Mode().IsRegular() {
		return input.Errorf(g.path, "cannot be updated in place").Hint("use --format golden to print the updated file")
	}
	if now, err := golden.Read(g.path); err != nil || !bytes.Equal(now.Bytes(), read) {
		return errEdited
	}
	return atomicfile.Write(g.path, atomicfile.Bytes(content))
}

func (g *goldenFile) acceptCommand(options Options) string {
	return text.Shell(slices.Concat([]string{"pgogate", "check", g.path, "--update"}, options.Override.flags())...)
}
