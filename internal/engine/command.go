package engine

import (
	"errors"
	"fmt"
	"os"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/tracer"
	"github.com/pgogate/pgogate/internal/workload"
)

// newCommand prepares the inputs' command, and finds out before a long run what would make it useless.
// Known lists binaries that are the project's wherever it is run from.
func newCommand(in api.Inputs, known []string) (*workload.Command, error) {
	if len(in.Traces)+len(in.Profiles) > 0 || in.Base != "" {
		return nil, errors.New("found a command and a recording; the command is traced afresh, so leave out --trace, --profile and --base")
	}
	for _, path := range api.Files(api.Inputs{Profdata: in.Profdata, DebugFile: in.DebugFile}) {
		info, err := os.Stat(path)
		switch {
		case path == fileio.Stdin || err == nil && !info.IsDir() && !info.Mode().IsRegular():
			return nil, fileio.Errorf(path, "found a stream beside a command, want a file").Hint("save it to one")
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
	}
	if program := tracer.Program(in.Command); in.Command.Err == nil {
		if _, err := os.Stat(program); err != nil {
			return nil, fmt.Errorf("%s: %w; build it first", program, errors.Unwrap(err))
		}
	}
	c := &workload.Command{Template: in.Command, OKStatus: in.OKStatus}
	if named := binariesOf(in); len(named) > 0 {
		var err error
		c.Project, err = workload.Only(named)
		return c, err
	}
	c.Project = workload.Around(tracer.Program(in.Command))
	c.Project.Add(known...)
	return c, nil
}

func binariesOf(in api.Inputs) []string {
	return api.Files(api.Inputs{Binary: in.Binary, Binaries: in.Binaries})
}

// traceOnce runs the inputs' command, and has open load the traces before they are removed.
func (e Engine) traceOnce(in api.Inputs, known []string, open func(*workload.Run) (*subject, error)) (*subject, error) {
	command, err := newCommand(in, known)
	if err != nil {
		return nil, err
	}
	runner, err := workload.Start(e.CatchSignals)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	traced, err := command.Trace(runner)
	if err != nil {
		return nil, err
	}
	s, err := open(traced)
	if err == nil && runner.Err() != nil {
		s.close()
		return nil, runner.Err()
	}
	return s, err
}
