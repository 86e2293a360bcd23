package supervise

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// A procDir is the folder in /proc of a process or a thread.
type procDir string

// procSelf is this process's folder, under a name that other processes can use too. It is "" without /proc.
var procSelf = sync.OnceValue(func() procDir {
	pid, err := os.Readlink("/proc/self")
	if err != nil {
		return ""
	}
	return procDir("/proc/" + pid)
})

// procIsOuter reports whether /proc belongs to an outer PID namespace, in which processes have other numbers.
var procIsOuter = sync.OnceValue(func() bool { return len(strings.Fields(procSelf().field("status", "NSpid"))) > 1 })

// proc returns the thread's folder, or its process's where the kernel cannot tell that.
func (t *thread) proc() procDir {
	if !procIsOuter() {
		return procDir("/proc/" + strconv.Itoa(int(t.Thread)))
	}
	fd, err := t.openPidfd()
	if err != nil {
		return "/proc/0" // it is gone, and so is this folder
	}
	defer func() { _ = unix.Close(fd) }()
	return procDir("/proc/" + procSelf().field(fmt.Sprint("fdinfo/", fd), "Pid"))
}

func (t *thread) openPidfd() (int, error) {
	const ofThread = unix.O_EXCL // PIDFD_THREAD, since Linux 6.9
	fd, err := unix.PidfdOpen(int(t.Thread), ofThread)
	if err != nil {
		return unix.PidfdOpen(t.pid, 0)
	}
	return fd, nil
}

func (d procDir) path(name string) string { return string(d) + "/" + name }

// fd returns the link to an open file.
func (d procDir) fd(fd uint64) string { return d.path(fmt.Sprint("fd/", int32(fd))) }

// read returns a file's content, which is empty once the process is gone.
func (d procDir) read(name string) string {
	data, _ := os.ReadFile(d.path(name))
	return string(data)
}

// field returns the value in a line "key: value" of a file.
func (d procDir) field(name, key string) string { return fieldOf(d.read(name), key) }

func fieldOf(text, key string) string {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, key+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Keys of the auxiliary vector.
const (
	atBase  = 7 // where the loader lies
	atEntry = 9
)

// auxiliaryVector returns what the kernel told the program as it started.
func (d procDir) auxiliaryVector() (map[uint64]uint64, error) {
	const entrySize = 16
	data, err := os.ReadFile(d.path("auxv"))
	vector := map[uint64]uint64{}
	for ; len(data) >= entrySize; data = data[entrySize:] {
		vector[le.Uint64(data)] = le.Uint64(data[8:])
	}
	return vector, err
}

// fileAt returns the path of the file whose mapping starts at addr, or "".
func (d procDir) fileAt(addr uint64) string {
	start := fmt.Sprintf("%08x-", addr)
	for line := range strings.Lines(d.read("maps")) {
		if i := strings.IndexByte(line, '/'); i >= 0 && strings.HasPrefix(line, start) {
			return strings.TrimSuffix(line[i:], "\n")
		}
	}
	return ""
}

// ignores reports whether a signal does nothing to the process.
func (d procDir) ignores(signal unix.Signal) bool {
	status := d.read("status")
	ignored := signalsIn(status, "SigIgn")
	caught := signalsIn(status, "SigCgt")
	harmless := ptrace.Bit(unix.SIGCHLD) | ptrace.Bit(unix.SIGCONT) | ptrace.Bit(unix.SIGURG) | ptrace.Bit(unix.SIGWINCH)
	return (ignored|harmless&^caught)&ptrace.Bit(signal) != 0
}

// catches reports whether the process has a handler for a signal.
func (d procDir) catches(signal unix.Signal) bool {
	return signalsIn(d.read("status"), "SigCgt")&ptrace.Bit(signal) != 0
}

// signalsIn returns one of the masks in the file status.
func signalsIn(status, key string) uint64 {
	mask, _ := strconv.ParseUint(fieldOf(status, key), 16, 64)
	return mask
}

// stat returns the numbers in the file stat, indexed as in proc_pid_stat(5).
func (d procDir) stat() map[int]uint64 {
	const afterName = 3 // the name is the second field, and may hold anything
	text := d.read("stat")
	numbers := map[int]uint64{}
	for i, field := range strings.Fields(text[strings.LastIndexByte(text, ')')+1:]) {
		numbers[afterName+i], _ = strconv.ParseUint(field, 10, 64)
	}
	return numbers
}
