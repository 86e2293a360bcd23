// Package trial runs two builds of a program on the same work, so that they can be compared.
//
// [Start] makes a [Trial], with a temporary folder that [Trial.Close] removes. In between,
// [Trial.Builds] counts a run of each build, and [Trial.Time] times them natively. Every run gets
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
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/callgrind"
	"github.com/pgogate/pgogate/internal/measure/product"
	"github.com/pgogate/pgogate/internal/tracer/supervise"
	"github.com/pgogate/pgogate/internal/workload"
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
	*workload.Runner
	input *replay // nil for none
}

// Start checks the builds, so that a mistake in the second does not wait for a run of the first.
func Start(options Options) (*Trial, error) {
	for _, path := range []string{options.Old, options.New} {
		if err := checkProgram(path); err != nil {
			return nil, err
		}
	}
	runner, err := workload.Start(true)
	if err != nil {
		return nil, err
	}
	t := &Trial{Options: options, Runner: runner}
	t.input, err = t.keepInput()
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

// Close removes the traces, and gives signals their usual effect again.
func (t *Trial) Close() {
	if t.input != nil && t.input.file != t.Stdin {
		_ = t.input.file.Close()
	}
	t.Runner.Close()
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

// A tracedRun is what came of tracing one build.
type tracedRun struct {
	*workload.Run
	build  diff.Build
	output []byte // a digest of its standard output
}

// Builds runs each build once under the tracer, with its own libraries. The traces last until Close.
func (t *Trial) Builds() (was, is diff.Build, warnings []string, err error) {
	before, err := t.trace(t.Old, "old")
	if err != nil {
		return was, is, nil, err
	}
	after, err := t.trace(t.New, "new")
	if err != nil {
		return was, is, nil, err
	}
	const doubt = ", so they may not have done the same work"
	warnings = slices.Concat(before.Warnings, after.Warnings)
	if !bytes.Equal(before.output, after.output) {
		warnings = append(warnings, "the two builds' standard output differs"+doubt)
	}
	if before.Status != after.Status {
		warnings = append(warnings, fmt.Sprintf("the old build exited with %d and the new one with %d%s", before.Status, after.Status, doubt))
	}
	for _, part := range before.build.Parts {
		isSame := func(other product.Binary) bool { return fileio.RealPath(other.File) == fileio.RealPath(part.File) }
		if part.Path != diff.Program && slices.ContainsFunc(after.build.Parts, isSame) {
			warnings = append(warnings, "both builds ran the same "+part.File+"; to compare two of it, have each build find its own, as with an rpath of $ORIGIN")
		}
	}
	return before.build, after.build, warnings, nil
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
	traced, err := t.Trace(cmd, workload.OfBuild(path))
	if refusal, ok := errors.AsType[*supervise.Refusal](err); ok { // whose own remedy would write into the temporary folder
		return nil, fmt.Errorf("cannot trace %s: %w; record each build with callgrind and pass both files with --trace: %s",
			path, refusal, callgrind.Command(label+".callgrind", cmd.Args...))
	}
	if err != nil {
		return nil, err
	}
	for i, warning := range traced.Warnings {
		traced.Warnings[i] = path + ": " + warning
	}
	if err := workload.CheckStatus(cmd, traced.Status, t.OKStatus); err != nil {
		for _, warning := range traced.Warnings { // which may say that the tracer is to blame
			t.Note(warning)
		}
		return nil, err
	}
	if len(traced.Traces) == 0 {
		return nil, fileio.Errorf(path, "the trace is empty: no conditional jump of the binary ran").Hint("check that the traced run did some work")
	}
	run := &tracedRun{Run: traced, build: diff.Build{Binary: path}, output: digest.Sum(nil)}
	for _, trace := range traced.Traces {
		// Its path from the program is what pairs a library with the other build's. The programs pair whatever their names.
		from, _ := filepath.Rel(filepath.Dir(fileio.RealPath(path)), fileio.RealPath(trace.Binary))
		if fileio.RealPath(trace.Binary) == fileio.RealPath(path) {
			from = diff.Program
		}
		run.build.Parts = append(run.build.Parts, product.Binary{File: trace.Code, Trace: trace.File, Path: filepath.ToSlash(from)})
	}
	return run, nil
}
