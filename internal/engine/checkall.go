package engine

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/workload"
)

// CheckAll checks golden files, and every *.golden below folders. It returns a result for each
// in that order. Those of paths that lead to no golden come last.
func (e Engine) CheckAll(paths []string) []*api.Result {
	var files []string
	var failed []*api.Result
	seen := map[string]bool{}
	for _, path := range paths {
		found, _, err := fileio.Find(path, golden.Extension)
		if err == nil && len(found) == 0 {
			err = fileio.Errorf(path, "found no *.golden file in this folder or below").Hint("write one with `pgogate init`")
		}
		if err != nil {
			failed = append(failed, &api.Result{Golden: path, Verdict: api.Error, Err: err})
		}
		for _, file := range found {
			if clean := filepath.Clean(file); !seen[clean] {
				seen[clean] = true
				files = append(files, file)
			}
		}
	}
	return append(e.CheckFiles(files), failed...)
}

// CheckFiles checks goldens in the order of their binaries, so that each is loaded once, and
// returns the results in their own.
func (e Engine) CheckFiles(paths []string) []*api.Result {
	results, goldens := make([]*api.Result, len(paths)), make([]*goldenFile, len(paths))
	var order []int
	for i, path := range paths {
		var err error
		if goldens[i], err = openGolden(path, e.Override); err != nil {
			results[i] = &api.Result{Golden: path, Verdict: api.Error, Err: err}
		} else {
			order = append(order, i)
		}
	}
	if err := cmp.Or(e.approve(paths, goldens), requireOneSubject(goldens, e.Override)); err != nil {
		return []*api.Result{{Verdict: api.Error, Err: err}}
	}
	if err := giveCommand(goldens, e.Override.Command); err != nil {
		return []*api.Result{{Verdict: api.Error, Err: err}}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(goldens[a].inputs.Binary, goldens[b].inputs.Binary) })

	var binaries load.Binaries
	defer binaries.Close()
	for done, i := range order {
		if e.Progress != nil {
			e.Progress(paths[i], done, len(order))
		}
		err := fileio.Guard(func() (err error) {
			results[i], err = e.loadAndCheck(goldens[i], &binaries)
			return err
		})
		if err != nil {
			results[i] = &api.Result{Golden: paths[i], Inputs: goldens[i].inputs, Verdict: api.Error, Err: err}
		}
	}
	return results
}

// approve has Approve look at the goldens and all their inputs. A golden that did not parse is nil.
func (e Engine) approve(paths []string, goldens []*goldenFile) error {
	if e.Approve == nil {
		return nil
	}
	files := slices.Concat(paths, api.Files(e.Override))
	for _, g := range goldens {
		if g != nil {
			files = append(files, api.Files(inputsOf(g.path, g.Settings, api.Inputs{}))...)
		}
	}
	return e.Approve(files)
}

// loadAndCheck loads a golden's inputs and checks them.
//
// An update must not undo what was written to the golden while it measured, so it then starts
// again. Inputs that the golden still names are kept, since a pipe can be read only once.
func (e Engine) loadAndCheck(g *goldenFile, binaries *load.Binaries) (*api.Result, error) {
	var s *subject
	for {
		if s == nil || !slices.Equal(settingsOf(s.inputs), settingsOf(g.inputs)) {
			var err error
			if s, err = e.openFor(g, binaries); err != nil {
				return nil, err
			}
			defer s.close()
		}
		result, err := e.check(g, s)
		if !errors.Is(err, errEdited) {
			return result, err
		}
		if g, err = openGolden(g.path, e.Override); err != nil {
			return nil, err
		}
		g.inputs.Command = s.inputs.Command
	}
}

// openFor loads what a golden judges.
func (e Engine) openFor(g *goldenFile, binaries *load.Binaries) (*subject, error) {
	switch {
	case g.isProduct() && g.inputs.Command == nil:
		return nil, fileio.Errorf(g.path, "is the golden of a command's run, and no command is given").
			Hint("give the one that it was made with, as in `pgogate check GOLDEN -- COMMAND`")
	case g.isProduct() || g.inputs.Command == nil:
		return e.open(g.inputs, g.path, g.binaries(), binaries)
	case g.inputs.Binary == "" || len(g.inputs.Binaries) > 0:
		return nil, fileio.Errorf(g.path, "is the golden of one binary's files, and has no single binary to trace").
			Hint("check it without a command, or write a new one with `pgogate init GOLDEN -- COMMAND`")
	}
	// The command records the trace that a golden of one binary names.
	toTrace := api.Inputs{Binary: g.inputs.Binary, Command: g.inputs.Command, OKStatus: g.inputs.OKStatus, Traces: e.Override.Traces}
	return e.traceOnce(toTrace, nil, func(traced *workload.Run) (*subject, error) {
		in := g.inputs
		in.Binary, in.Traces = traced.Traces[0].Code, []string{traced.Traces[0].File}
		s, err := openFiles(in, binaries)
		if err != nil {
			return nil, err
		}
		s.inputs, s.traced = g.inputs, traced
		return s, nil
	})
}
