package supervise

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/tracer/agent"
)

// grace is how long the processes that outlive the command are still counted. One that the
// command has just told to end needs a moment, and a server that it left would never end.
const grace = 2 * time.Second

const cutShort = "; the counts cover the run up to then"

// awaitOthers waits for the processes that outlive the command, but not for long.
func (s *session) awaitOthers() {
	for began, pause := time.Now(), 100*time.Microsecond; time.Since(began) < grace; pause = min(2*pause, grace/100) {
		var running bool
		s.locked(func() { running = slices.ContainsFunc(s.threads, (*thread).isTraced) })
		if !running {
			return
		}
		time.Sleep(pause)
	}
}

// isTraced reports whether the thread may still add to the counts.
func (t *thread) isTraced() bool {
	if t == nil || t.gone || t.space.released {
		return false
	}
	if t.id() == 0 {
		return t.parent.isTraced()
	}
	return t.followed || !t.hasEnded() && !t.proc().hasEnded()
}

// releaseAll has every thread go back to its own code, as soon as it next needs the agent.
func (s *session) releaseAll() {
	for _, t := range s.threads {
		if t != nil && !t.space.released {
			t.space.release()
		}
	}
}

// letGo takes the counts, and leaves the processes that still run to themselves.
func (s *session) letGo() {
	var left []*slab
	spaces := map[*space]bool{}
	for _, t := range s.threads {
		if t == nil {
			continue
		}
		if path := t.space.countedPath(); path != "" && t.isTraced() {
			s.spared[t.processID()] = true
			s.warn(fmt.Sprintf("%s still ran %v after the command ended, and was let go%s", path, grace, cutShort))
		}
		if t.resume != nil {
			t.abandon()
		}
		s.noteEnd(t)
		left = append(append(left, t.former...), t.slab)
		if !spaces[t.space] {
			spaces[t.space] = true
			left = append(left, t.space.spare...)
		}
	}
	s.releaseAll()
	atomic.OrUint32(&s.control.Tracer, agent.Gone)
	for _, slab := range left {
		futexWake(&slab.Answered)
	}
	for _, o := range s.objects.counted {
		o.binary.Counts.Grow(o.text.Counters()) // about half of them are 0, which leaves room for the nodes
	}
	for _, slab := range left {
		s.harvest(slab)
	}
}

// finish completes the counts.
func (s *session) finish(cmd *exec.Cmd, interrupt unix.Signal) (*Run, error) {
	run := &Run{Status: cmd.ProcessState.ExitCode()}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		run.Signal = status.Signal()
	}
	run.Warnings = endWarnings(run.Signal, interrupt)
	maps.DeleteFunc(s.spared, func(pid int, spared bool) bool { return spared || pid == s.root })
	if len(s.spared) > 0 {
		run.Warnings = append(run.Warnings, fmt.Sprintf("a signal killed %d of the counted processes%s", len(s.spared), cutShort))
	}
	run.Warnings = append(run.Warnings, s.warnings...)
	for _, o := range s.objects.counted {
		if o.rewritten() {
			return nil, fmt.Errorf("tracing %s: %w", o.path, ErrChanged)
		}
		run.Binaries = append(run.Binaries, o.binary)
		if addresses := o.text.Uncounted(); len(addresses) > 0 {
			run.Warnings = append(run.Warnings, fmt.Sprintf("the branches inside the restartable sequences of %s are not counted: %s", o.path, list(addresses)))
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	steps := []func() error{s.arena.close} // freeing its memory takes a while
	for _, o := range s.objects.counted {
		steps = append(steps, func() error {
			o.binary.Counts.Complete(o.text.Exit)
			return nil
		})
	}
	return run, fileio.Guard(func() error { return parallel.Do(steps...) })
}

func endWarnings(killer, interrupt unix.Signal) (warnings []string) {
	switch {
	case killer != 0:
		warnings = append(warnings, "the command was killed by "+signalName(killer)+cutShort)
	case interrupt != 0:
		warnings = append(warnings, "the run was interrupted by "+signalName(interrupt)+cutShort)
	}
	if killer == unix.SIGXCPU {
		warnings = append(warnings, "a traced program takes more CPU time than natively; raise the limit on it (ulimit -t)")
	}
	return warnings
}

func signalName(signal unix.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return signal.String()
}

func list(addresses []uint64) string {
	const most = 3
	slices.Sort(addresses)
	var names []string
	for _, addr := range addresses[:min(most, len(addresses))] {
		names = append(names, fmt.Sprintf("%#x", addr))
	}
	if len(addresses) > most {
		names = append(names, fmt.Sprintf("and %d more", len(addresses)-most))
	}
	return strings.Join(names, ", ")
}
