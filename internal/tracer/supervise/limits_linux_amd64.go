package supervise

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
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

// exceeded returns the refusal for a need that the limit does not allow.
func (l limit) exceeded(need string) error {
	return refuse("the tracer needs %s, and %v does not allow that; raise the limit", need, l)
}

func mebibytes(size uint64) string { return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20)) }

// explainLimit names the limit that made a mapping in a thread's process fail, if one did.
func explainLimit(t *thread, size uint64, err error) error {
	need := mebibytes(size) + " more in the program's process"
	_, limited := addressSpaceLimit.of(t.pid)
	switch {
	case errors.Is(err, unix.ENOMEM) && limited:
		return addressSpaceLimit.exceeded(need)
	case errors.Is(err, unix.ENOMEM):
		return refuse("the tracer needs %s, which has no room or too many mappings (sysctl vm.max_map_count)", need)
	case errors.Is(err, unix.EAGAIN):
		return lockedMemoryLimit.exceeded(need)
	default:
		return err
	}
}

// mapped returns how much of the process's address space is the tracer's.
func (p *process) mapped() (size uint64) {
	for _, m := range p.slabs {
		size += m.size
	}
	for _, l := range p.loads {
		size += l.CopySize
	}
	return size
}

// noteAddressSpace warns if the tracer took much of what a process may map. Nothing shows whether the program missed it.
func (s *session) noteAddressSpace(t *thread) {
	const noticeable = 20 // a twentieth is less than the margin that anyone leaves in a limit
	if value, finite := addressSpaceLimit.of(t.pid); finite && t.mapped() > value/noticeable {
		s.warn(fmt.Sprintf("the tracer's memory took over %d%% of %v, so the program may have run out sooner than natively",
			100/noticeable, addressSpaceLimit))
	}
}

func (s *session) noteLocking(t *thread) {
	if t.countersAt != 0 {
		s.warn(fmt.Sprintf("the program called mlockall, so the tracer's memory counts against %v too", lockedMemoryLimit))
	}
}
