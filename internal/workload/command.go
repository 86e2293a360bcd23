package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pgogate/pgogate/internal/format/callgrind"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/tracer/supervise"
)

// A Command is a user's command that can be traced several times, on the same input.
//
// Its output always goes to pipes, and a terminal gives it no input. So a run does the same
// work on a developer's machine and in CI.
type Command struct {
	// Template is never started itself. Its Stdout and Stderr get what the first run writes.
	Template *exec.Cmd
	Project  *Project
	// OKStatus lists the exit statuses beside 0 that are normal.
	OKStatus []int
	// Repeats says that there will be more than one run, so that input from a pipe must be kept.
	Repeats bool

	runs  int
	start int64 // of the input, if that is a file
}

// Trace runs the command once more. It is an error if that fails, or runs none of the project's binaries.
func (c *Command) Trace(r *Runner) (*Run, error) {
	t := c.Template
	cmd := &exec.Cmd{Path: t.Path, Args: t.Args, Env: t.Env, Dir: t.Dir, ExtraFiles: t.ExtraFiles, SysProcAttr: t.SysProcAttr, Err: t.Err}
	var unseen tail
	cmd.Stdout, cmd.Stderr = c.output(t.Stdout, &unseen), c.output(t.Stderr, &unseen)
	input, done, err := c.input(filepath.Join(r.Dir, "stdin"))
	if err != nil {
		return nil, fmt.Errorf("cannot give the command its standard input: %w", err)
	}
	defer done()
	if input != nil {
		cmd.Stdin = input
	}
	c.runs++
	run, err := r.Trace(cmd, c.Project)
	if refusal, ok := errors.AsType[*supervise.Refusal](err); ok { // whose own remedy would write into the temporary folder
		return nil, fmt.Errorf("cannot trace %s: %w; leave it out by naming the others with --binary, or give it a golden of its own with a --trace from: %s",
			cmp.Or(refusal.Path, cmd.Path), refusal, callgrind.Command("run.callgrind", cmd.Args...))
	}
	if err != nil {
		return nil, err
	}
	if err := CheckStatus(cmd, run.Status, c.OKStatus); err != nil {
		return nil, &Failure{err, run.Warnings, unseen.lines()}
	}
	if len(run.Traces) == 0 {
		return nil, fmt.Errorf("`%s` ran none of the project's binaries%s; run it from the folder that holds the build, or name the binaries or their folder with --binary",
			text.Shell(cmd.Args...), onlyThese(run.LeftOut))
	}
	return run, nil
}

func onlyThese(leftOut []string) string {
	if len(leftOut) == 0 {
		return ""
	}
	return ", only " + text.List(leftOut)
}

// A Failure is the error of a command that crashed or failed.
type Failure struct {
	error
	// Warnings are the tracer's, which may be to blame.
	Warnings []string
	// Output holds the last lines that the command wrote where nobody saw them.
	Output []string
}

// output returns where one of the command's streams goes. It is never a file, so that exec makes a pipe.
func (c *Command) output(wanted io.Writer, unseen *tail) io.Writer {
	if wanted == nil || c.runs > 0 {
		return unseen
	}
	return struct{ io.Writer }{wanted}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(b []byte) (int, error) {
	const most = 2000 // bytes: about a screen
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, b[max(0, len(b)-most):]...)
	t.kept = t.kept[max(0, len(t.kept)-most):]
	return len(b), nil
}

func (t *tail) lines() []string {
	return strings.FieldsFunc(string(t.kept), func(r rune) bool { return r == '\n' || r == '\r' })
}
