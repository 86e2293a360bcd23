package engine

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/verdict"
	"github.com/pgogate/pgogate/internal/workload"
)

// Init measures the inputs and writes a new golden file at path. It never replaces a file.
func (e Engine) Init(path string, in api.Inputs, policy api.Policy) (result *api.Result, err error) {
	if policy != "" && policy != api.Strict && policy != api.Aging {
		return nil, fmt.Errorf("the policy is %s, want %s or %s", fileio.Quote(string(policy)), api.Strict, api.Aging)
	}
	if _, err := os.Lstat(path); err == nil {
		return nil, fmt.Errorf("%s: %w; to accept new values, run `pgogate check --update` on it", path, fs.ErrExist)
	}
	if err := requireDistinct(path, relativeTo(path, in)); err != nil {
		return nil, err
	}
	first := e.firstOfFiles
	if in.Command != nil {
		first = e.firstOfProduct
	}
	err = fileio.Guard(func() (err error) {
		result, err = first(path, in, policy)
		return err
	})
	if err == nil {
		err = atomicfile.Create(path, atomicfile.Bytes(result.Proposed))
	}
	if err != nil {
		return nil, err
	}
	result.Golden, result.Written = path, true
	return result, nil
}

// firstOfFiles returns a measurement of inputs without a command, which proposes their golden.
func (e Engine) firstOfFiles(path string, in api.Inputs, policy api.Policy) (*api.Result, error) {
	var binaries load.Binaries
	defer binaries.Close()
	s, err := e.open(in, path, nil, &binaries)
	if err != nil {
		return nil, err
	}
	r, err := firstRun(s)
	if err != nil {
		return nil, err
	}
	return r.propose(path, r.newBaseline(policy), unjudgedLibraries(in))
}

// unjudgedLibraries returns a warning if a traced binary loads libraries of the project, which its trace leaves out.
func unjudgedLibraries(in api.Inputs) string {
	if len(in.Traces) == 0 {
		return ""
	}
	libraries := workload.OwnLibraries(in.Binary)
	if len(libraries) == 0 {
		return ""
	}
	return fmt.Sprintf("this golden judges %s alone, and not %s, which it loads; to gate the whole product, run `pgogate init GOLDEN -- COMMAND`",
		in.Binary, text.List(libraries))
}

// firstRun measures what a new golden can have rules for. After an error the subject is closed.
func firstRun(s *subject) (r *run, err error) {
	if err = cmp.Or(s.RequireTraining(), s.requireGoodRuns()); err == nil {
		r, err = newRun(s, verdict.NewFamilies(s.Possible()))
	}
	if err != nil {
		s.close()
	}
	return r, err
}

// propose returns the run's measurement with its new golden, and with those of some warnings that are not empty.
func (r *run) propose(path string, base *baseline.Baseline, warnings ...string) (*api.Result, error) {
	alone := r.alone()
	result := r.measured(alone)
	result.Proposed = r.newGolden(path, base)
	result.PipelineFault = slices.ContainsFunc(alone.Findings, func(f audit.Fault) bool { return !f.Minor })
	missed, err := r.missedByTraining()
	result.Warnings = slices.Concat(result.Warnings, missed, slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" }))
	return result, err
}

// firstOfProduct is firstOfFiles for a command. That runs at least twice, to see whether it repeats.
func (e Engine) firstOfProduct(path string, in api.Inputs, policy api.Policy) (*api.Result, error) {
	if !fileio.IsFolder(filepath.Dir(path)) { // which would else come out only after the runs
		return nil, fileio.Errorf(path, "cannot be written, since its folder does not exist")
	}
	command, err := newCommand(in, nil)
	if err != nil {
		return nil, err
	}
	command.Repeats = true
	runner, err := workload.Start(e.CatchSignals)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	next := func() (*run, error) {
		traced, err := command.Trace(runner)
		if err != nil {
			return nil, err
		}
		s, err := openProduct(in, traced, path)
		if err != nil {
			return nil, err
		}
		return firstRun(s)
	}

	r, err := next()
	if err != nil {
		return nil, err
	}
	defer r.close()
	tooShort, err := verdict.Length(r.now)
	if err := cmp.Or(r.requireNamedRan(), err); err != nil {
		return nil, err
	}
	base, varies, err := coverNoise(r.newBaseline(policy), next)
	if err != nil {
		return nil, err
	}
	result, err := r.propose(path, base, tooShort, varies)
	return result, cmp.Or(runner.Err(), err)
}

// requireNamedRan returns an error if the user named a binary that the command did not run.
func (r *run) requireNamedRan() error {
	for _, named := range binariesOf(r.inputs) {
		if !r.traced.Has(named) {
			return fileio.Errorf(named, "the command did not run it").Hint("check that it does not use another copy, such as an installed one")
		}
	}
	return nil
}

func (r *run) newBaseline(policy api.Policy) *baseline.Baseline {
	return verdict.NewBaseline(r.now, policy == api.Aging)
}

// newGolden returns the content of a golden at path that names the run's inputs.
func (r *run) newGolden(path string, base *baseline.Baseline) []byte {
	return base.Rewrite(golden.File{Settings: relativeTo(path, r.inputs)})
}
