package gate

import (
	"bytes"
	"errors"
	"os"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/atomicfile"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/text"
)

// check loads the golden's inputs and judges them by it.
func (g *goldenFile) check(options Options, binaries *measure.Binaries) (result *Result, err error) {
	a, err := measure.Load(measure.Inputs(g.inputs), binaries)
	if err != nil {
		return nil, err
	}
	for {
		// An update must not undo what was written to the golden while this one measured.
		if result, err = g.checkLoaded(a, options); !errors.Is(err, errEdited) {
			return result, err
		}
		if g, err = openGolden(g.path, options.Override); err != nil {
			return nil, err
		}
	}
}

var errEdited = errors.New("the golden has changed since it was read")

func (g *goldenFile) checkLoaded(a *measure.Loaded, options Options) (result *Result, err error) {
	r, err := newRun(a, g.baseline)
	if err != nil {
		return nil, err
	}
	if options.Accept != AcceptAll {
		if err := g.comparable(r); err != nil {
			return nil, err
		}
	}
	result = r.result(Pass)
	result.Golden = g.path
	if result.Metrics, err = g.judge(r); err != nil {
		return nil, err
	}
	if options.Accept == AcceptImprovements || options.Accept == AcceptNothing && len(result.Failures()) == 0 {
		if err := g.doubt(r, options); err != nil {
			return nil, err
		}
	}
	if err := g.settle(r, result, options); err != nil {
		return nil, err
	}
	for i, m := range result.Metrics {
		if m.Status.Failed() {
			result.Verdict, result.Metrics[i].Blame = Regression, r.blame(r.readings[m.Name])
		}
	}
	result.Causes = r.causes(result.Failures())
	r.addExtras(result, options.Extras, g.baseline)
	return result, nil
}

// settle works out the update, and writes it if the options say so.
func (g *goldenFile) settle(r *run, result *Result, options Options) error {
	has := func(statuses ...Status) bool {
		return slices.ContainsFunc(result.Metrics, func(m Metric) bool { return slices.Contains(statuses, m.Status) })
	}
	current := g.Bytes()
	if result.Proposed = current; has(OverLimit) {
		return nil
	}
	result.Proposed = g.updated(r, result.Metrics, options.Accept == AcceptImprovements).Bytes()
	if options.Accept != AcceptNothing && !bytes.Equal(current, result.Proposed) {
		if err := g.replace(current, result.Proposed); err != nil {
			return err
		}
		result.Written = true
		for i, m := range result.Metrics {
			if m.Status == Improved || options.Accept == AcceptAll && (m.Status == Regressed || m.Status == Excused) {
				result.Metrics[i].Status = Updated
			}
		}
	}
	if has(Regressed, Excused, Improved) {
		result.Accept = g.acceptCommand(options)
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
