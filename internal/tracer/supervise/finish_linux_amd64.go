package supervise

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/parallel"
)

// finish adds up the counts, once all processes are gone.
func (s *session) finish() (*Run, error) {
	if s.err != nil {
		return nil, s.err
	}
	if len(s.copies) == 0 {
		return nil, errors.New("no process ran or loaded it; check that the command uses this very file, and not a copy")
	}
	run := &s.run
	run.Low, run.High = s.bin.Span()
	run.High--
	run.PIC = s.bin.PIC
	run.Code = s.checksum
	run.Warnings = s.warnings()
	return run, fileio.Guard(func() error {
		return parallel.Do(s.addUp, func() error {
			s.closeCopies() // freeing their memory takes a while
			return nil
		})
	})
}

func (s *session) addUp() error {
	s.run.Counts.Grow(s.plan.Edges())
	err := s.counters.read(func(start uint32, data []byte) { s.plan.Read(&s.run.Counts, start, data) })
	s.run.Counts.Complete(s.plan.Exit)
	return err
}

func (s *session) warnings() (warnings []string) {
	const cutShort = "; the counts cover the run up to then"
	if signal := s.run.Signal; signal != 0 {
		warnings = append(warnings, "the command was killed by "+signalName(signal)+cutShort)
	} else if signal := s.tree.interrupt; signal != 0 {
		warnings = append(warnings, "the run was interrupted by "+signalName(signal)+cutShort)
	}
	if s.run.Signal == unix.SIGTRAP || s.killed[unix.SIGTRAP] > 0 {
		warnings = append(warnings, "a program that copies its own code, as V8 does, copies the tracer's breakpoints too; "+
			"if it does not end this way natively, record it with callgrind")
	}
	if s.run.Signal == unix.SIGXCPU || s.killed[unix.SIGXCPU] > 0 {
		warnings = append(warnings, "a traced program takes more CPU time than natively; raise the limit on it (ulimit -t)")
	}
	for signal := range unix.Signal(lastSignal + 1) {
		if n := s.killed[signal]; n > 0 {
			warnings = append(warnings, fmt.Sprintf("%s killed %d of the binary's processes%s", signalName(signal), n, cutShort))
		}
	}
	if s.tree.killedOrphans {
		warnings = append(warnings, fmt.Sprintf("processes that still ran %v after the command ended were killed%s", grace, cutShort))
	}
	return slices.Concat(warnings, s.warned, s.target.warnings())
}

func signalName(signal unix.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return signal.String()
}
