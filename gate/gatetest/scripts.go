package gatetest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/cli"
)

// childFlag, as its first argument, makes a test binary the pgogate command. Scenarios
// so get a real process with its own folder and environment, and need no TestMain.
const childFlag = "-pgogate.main"

func init() {
	if len(os.Args) > 1 && os.Args[1] == childFlag {
		os.Exit(cli.Run(os.Args[2:], os.Stdout, os.Stderr))
	}
}

// Scripts runs each *.txtar file in dir as a parallel subtest. It fails if there is none.
func Scripts(t *testing.T, dir string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	params := testscript.Params{RequireExplicitExec: true, RequireUniqueNames: true, UpdateScripts: acceptance() == gate.AcceptAll}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".txtar" {
			params.Files = append(params.Files, filepath.Join(dir, entry.Name()))
		}
	}
	if len(params.Files) == 0 {
		t.Fatalf("found no *.txtar scenario in %s", dir)
	}
	Setup(&params)
	testscript.RunT(scriptT{t}, params)
}

// Setup adds the scenario commands to params, whose Dir or Files must be set already.
// The caller's own Setup still runs, and its commands win over those of the same name.
func Setup(params *testscript.Params) {
	all := maps.Clone(commands)
	maps.Copy(all, params.Cmds)
	params.Cmds, params.Condition = all, withTraceCondition(params.Condition)

	files, theirs := params.Files, params.Setup
	if params.Dir != "" {
		entries, _ := os.ReadDir(params.Dir) // testscript reports the error
		for _, entry := range entries {
			files = append(files, filepath.Join(params.Dir, entry.Name()))
		}
	}
	params.Setup = func(env *testscript.Env) error {
		s, err := newScenario(env, files)
		if err != nil {
			return err
		}
		env.Values[scenarioKey{}] = s
		env.Setenv("TESTDATA", filepath.Dir(s.file))
		defer isolate(env)
		if theirs != nil {
			return theirs(env)
		}
		return nil
	}
}

// A scenario is the state of one running script.
type scenario struct {
	env     *testscript.Env
	file    string          // the archive
	settled map[string]bool // the goldens that a step has already judged by their own inputs
}

type scenarioKey struct{}

func scenarioOf(ts *testscript.TestScript) *scenario { return ts.Value(scenarioKey{}).(*scenario) }

// newScenario finds a script's archive. Only the work folder's name tells which it is.
func newScenario(env *testscript.Env, files []string) (*scenario, error) {
	i := slices.IndexFunc(files, func(file string) bool {
		ext := filepath.Ext(file)
		return (ext == ".txtar" || ext == ".txt") && "script-"+strings.TrimSuffix(filepath.Base(file), ext) == filepath.Base(env.WorkDir)
	})
	if i < 0 {
		return nil, fmt.Errorf("cannot tell which script runs in %s: set Dir or Files before gatetest.Setup, and give scripts distinct names", env.WorkDir)
	}
	file, err := filepath.Abs(files[i])
	return &scenario{env: env, file: file, settled: map[string]bool{}}, err
}

// member returns a file's name within the work folder, if it lies there.
func (s *scenario) member(path string) (string, bool) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	name, err := filepath.Rel(s.env.WorkDir, path)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}
