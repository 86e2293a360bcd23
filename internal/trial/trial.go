// Package trial runs two builds of a program on the same work, so that they can be compared.
//
// [Start] makes a [Trial], with a temporary folder that [Trial.Close] removes. In between,
// [Trial.Trace] counts a run of each build, and [Trial.Time] times them natively. Every run gets
// the same arguments and the same standard input. A signal that would end pgogate instead ends
// the run in progress with an error, so that the folder is removed then too.
package trial

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/format/callgrind"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/tracer"
	"github.com/pgogate/pgogate/internal/tracer/supervise"
)

// Options say what to run.
type Options struct {
	// Old and New are the builds' paths. A bare name is a file in the working directory.
	Old, New string
	Args     []string
	// OKStatus lists the exit statuses beside 0 that are normal.
	OKStatus []int
	// Stdin is what every run reads, if it is a file or a pipe. Otherwise they read nothing.
	Stdin *os.File
	// Stderr takes the standard error of the traced runs. No run's standard output is kept.
	Stderr io.Writer
	// Progress is told what is being done, and Note why that may take long.
	Progress, Note func(string)
}

// A Trial is a pair of builds that are ready to run.
type Trial struct {
	Options
	dir   string
	input *replay // nil for none
	// interrupted is done once a signal has come. The tracer also passes that on, from signals.
	interrupted context.Context
	signals     chan os.Signal
	release     func()
}

// Start checks the builds, so that a mistake in the second does not wait for a run of the first.
func Start(options Options) (*Trial, error) {
	for _, path := range []string{options.Old, options.New} {
		if err := checkProgram(path); err != nil {
			return nil, err
		}
	}
	t := &Trial{Options: options}
	t.catchSignals()
	var err error
	if t.dir, err = os.MkdirTemp("", "pgogate-diff-"); err != nil {
		err = fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to a folder that is writable", err)
	} else {
		t.input, err = t.keepInput()
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func checkProgram(path string) error {
	binary, err := elfbin.Open(path, "")
	if err != nil {
		return err
	}
	binary.Close()
	if _, err := exec.LookPath(runnable(path)); err != nil {
		return fmt.Errorf("%s: found a file that cannot be run, want a program; make it executable, or pass a --trace for each build", path)
	}
	return nil
}

// runnable keeps a bare name from being looked up in the PATH.
func runnable(path string) string {
	if filepath.Base(path) == path {
		return "." + string(filepath.Separator) + path
	}
	return path
}

func (t *Trial) catchSignals() {
	t.signals = make(chan os.Signal, 1)
	// SIGPIPE comes when standard error is a pipe whose reader has gone. It is not the program's to get.
	caught := []os.Signal{syscall.SIGPIPE}
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(s) { // as under nohup, which the programs are to inherit
			signal.Notify(t.signals, s)
			caught = append(caught, s)
		}
	}
	t.interrupted, t.release = signal.NotifyContext(context.Background(), caught...)
}

// Err returns an error once a signal has come, and nil until then.
func (t *Trial) Err() error {
	if t.interrupted.Err() != nil {
		return errors.New("interrupted by a signal, so nothing was compared")
	}
	return nil
}

// Close removes the traces, and gives signals their usual effect again.
func (t *Trial) Close() {
	if t.input != nil && t.input.file != t.Stdin {
		_ = t.input.file.Close()
	}
	_ = os.RemoveAll(t.dir) // nothing can be done about a failure
	signal.Stop(t.signals)
	t.release()
}

// command returns a run of a build, with standard input at its start.
func (t *Trial) command(ctx context.Context, path string) (*exec.Cmd, error) {
	cmd := exec.CommandContext(ctx, runnable(path), t.Args...)
	if t.input != nil {
		if _, err := t.input.file.Seek(t.input.start, io.SeekStart); err != nil {
			return nil, fmt.Errorf("cannot read standard input again: %w", err)
		}
		cmd.Stdin = t.input.file
	}
	return cmd, t.Err()
}

// checkStatus returns an error for a run that crashed or failed.
func (t *Trial) checkStatus(cmd *exec.Cmd, status int) error {
	if status == 0 || slices.Contains(t.OKStatus, status) {
		return nil
	}
	return fmt.Errorf("`%s` %s, want a run that exits with 0; mend the run or, if it always ends so, pass --ok-status %d",
		text.Shell(cmd.Args...), stamp.Ending(status), status)
}

// A tracedRun is what came of tracing one build.
type tracedRun struct {
	diff.Build
	status   int
	output   []byte // a digest of its standard output
	warnings []string
}

// Trace runs each build once under the tracer. The traces last until Close.
func (t *Trial) Trace() (was, is diff.Build, warnings []string, err error) {
	before, err := t.trace(t.Old, "old")
	if err != nil {
		return was, is, nil, err
	}
	after, err := t.trace(t.New, "new")
	if err != nil {
		return was, is, nil, err
	}
	const doubt = ", so they may not have done the same work"
	warnings = slices.Concat(before.warnings, after.warnings)
	if !bytes.Equal(before.output, after.output) {
		warnings = append(warnings, "the two builds' standard output differs"+doubt)
	}
	if before.status != after.status {
		warnings = append(warnings, fmt.Sprintf("the old build exited with %d and the new one with %d%s", before.status, after.status, doubt))
	}
	return before.Build, after.Build, warnings, nil
}

// trace runs one build. The label, "old" or "new", names its trace.
func (t *Trial) trace(path, label string) (*tracedRun, error) {
	t.Progress("tracing " + path)
	cmd, err := t.command(context.Background(), path) // the tracer ends it, by passing the signal on
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	cmd.Stdout, cmd.Stderr = digest, t.Stderr
	result, err := tracer.Run(cmd, tracer.Options{Binaries: []string{path}, Prefix: filepath.Join(t.dir, label), Signals: t.signals})
	var refusal *supervise.Refusal
	switch {
	case t.Err() != nil:
		return nil, t.Err()
	case errors.As(err, &refusal): // whose own remedy would write into the temporary folder
		return nil, fmt.Errorf("cannot trace %s: %w; record each build with callgrind and pass both files with --trace: %s",
			path, refusal, callgrind.Command(label+".callgrind", cmd.Args...))
	case err != nil:
		return nil, err
	}
	run := &tracedRun{Build: diff.Build{Binary: path, Trace: result.Traces[0].Preagg}, status: result.Status, output: digest.Sum(nil)}
	for _, warning := range result.Warnings {
		run.warnings = append(run.warnings, path+": "+warning)
	}
	if err := t.checkStatus(cmd, result.Status); err != nil {
		for _, warning := range run.warnings { // which may say that the tracer is to blame
			t.Note(warning)
		}
		return nil, err
	}
	return run, nil
}
