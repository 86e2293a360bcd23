package supervise

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
)

// A limit is a resource limit that the tracer's memory or files count against.
type limit struct {
	resource int
	name     string
	option   string // of ulimit
}

var (
	addressSpaceLimit = limit{unix.RLIMIT_AS, "address space", "-v"}
	lockedMemoryLimit = limit{unix.RLIMIT_MEMLOCK, "locked memory", "-l"}
	fileSizeLimit     = limit{unix.RLIMIT_FSIZE, "file size", "-f"}
	openFilesLimit    = limit{unix.RLIMIT_NOFILE, "open files", "-n"}
)

func (l limit) String() string { return fmt.Sprintf("the limit on %s (ulimit %s)", l.name, l.option) }

// of returns a process's limit, and whether it has one.
func (l limit) of(pid int) (value uint64, finite bool) {
	var r unix.Rlimit
	err := unix.Prlimit(pid, l.resource, nil, &r)
	return r.Cur, err == nil && r.Cur != unix.RLIM_INFINITY
}

// exceeded returns the error for a need that the limit does not allow.
func (l limit) exceeded(need string) error {
	return fmt.Errorf("the tracer needs %s, and %v does not allow that; raise the limit", need, l)
}

func mebibytes(size uint64) string { return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20)) }

// explainLimit names the limit that made a mapping in a process fail, if one did.
func explainLimit(pid int, size uint64, err error) error {
	if err == nil {
		return nil
	}
	need := mebibytes(size) + " more"
	_, limited := addressSpaceLimit.of(pid)
	switch {
	case errors.Is(err, unix.ENOMEM) && limited:
		return addressSpaceLimit.exceeded(need)
	case errors.Is(err, unix.ENOMEM):
		return fmt.Errorf("the tracer needs %s, in a process that has no room or too many mappings (sysctl vm.max_map_count)", need)
	case errors.Is(err, unix.EAGAIN):
		return lockedMemoryLimit.exceeded(need)
	default:
		return fmt.Errorf("the tracer cannot map its memory: %w", err)
	}
}

// noteAddressSpace warns if the tracer takes much of what a process may map. Nothing shows whether the program misses it.
func (t *thread) noteAddressSpace(size uint64) {
	const noticeable = 20 // a twentieth is less than the margin that anyone leaves in a limit
	t.space.taken += size
	if value, finite := addressSpaceLimit.of(t.id()); finite && t.space.taken > value/noticeable {
		t.session.warn(fmt.Sprintf("the tracer's memory took over %d%% of %v, so the program may have run out sooner than natively",
			100/noticeable, addressSpaceLimit))
	}
}

// lockMemory serves mlockall, which counts the tracer's mappings too.
func (t *thread) lockMemory() error {
	_, err := t.command(agent.Perform, 0)
	if errors.Is(err, errGone) {
		return err
	}
	if errors.Is(err, unix.ENOMEM) {
		t.session.warn(fmt.Sprintf("mlockall failed, perhaps only since the tracer's memory counts against %v", lockedMemoryLimit))
	}
	t.order(agent.Resume)
	return nil
}
