package supervise

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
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

// procOf returns a thread's folder, or its process's where the kernel cannot tell that.
func procOf(pid, tid int) procDir {
	if !procIsOuter() {
		return procDir("/proc/" + strconv.Itoa(tid))
	}
	const ofThread = unix.O_EXCL // PIDFD_THREAD, since Linux 6.9
	fd, err := unix.PidfdOpen(tid, ofThread)
	if err != nil {
		fd, err = unix.PidfdOpen(pid, 0)
	}
	if err != nil {
		return "/proc/0" // it is gone, and so is this folder
	}
	defer func() { _ = unix.Close(fd) }()
	return procDir("/proc/" + procSelf().field(fmt.Sprint("fdinfo/", fd), "Pid"))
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
func (d procDir) field(name, key string) string {
	for line := range strings.Lines(d.read(name)) {
		if value, ok := strings.CutPrefix(line, key+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// link returns the path that a link leads to, without the mark of a file that has been deleted.
func (d procDir) link(name string) string {
	path, _ := os.Readlink(d.path(name))
	return strings.TrimSuffix(path, " (deleted)")
}

// writesMemory reports whether a file descriptor is open for writing to a process's memory.
func (d procDir) writesMemory(fd uint64) bool {
	path, _ := os.Readlink(d.fd(fd))
	link, err := os.Lstat(d.fd(fd)) // whose mode shows how the file was opened
	return strings.HasPrefix(path, "/proc/") && strings.HasSuffix(path, "/mem") && err == nil && link.Mode()&unix.S_IWUSR != 0
}

// hasEnded reports whether the thread is gone, or only waits for its parent to notice.
func (d procDir) hasEnded() bool {
	state := d.field("status", "State")
	return state == "" || state[0] == 'Z' || state[0] == 'X'
}

// A span is the addresses from low up to high.
type span struct{ low, high uint64 }

func (s span) contains(addr uint64) bool { return addr >= s.low && addr < s.high }
func (s span) overlaps(o span) bool      { return s.low < o.high && o.low < s.high }

// A mapping is a line of the file maps.
type mapping struct {
	span
	// fixed says that only a system call which the tracer watches can make changed bytes run.
	fixed         bool
	offset, inode uint64
	name          string
}

// codeMappings returns those that are executable, in order.
func (d procDir) codeMappings() (mappings []mapping, err error) {
	text, err := os.ReadFile(d.path("maps"))
	for line := range strings.Lines(string(text)) {
		addresses, rest, _ := strings.Cut(line, " ")
		if len(rest) < len("r-xp") || rest[2] != 'x' {
			continue
		}
		fields := strings.Fields(rest) // permissions, offset, device, inode and name
		low, high, _ := strings.Cut(addresses, "-")
		m := mapping{fixed: fields[0] == "r-xp", name: strings.Join(fields[4:], " ")}
		m.low, _ = strconv.ParseUint(low, 16, 64)
		m.high, _ = strconv.ParseUint(high, 16, 64)
		m.offset, _ = strconv.ParseUint(fields[1], 16, 64)
		m.inode, _ = strconv.ParseUint(fields[3], 10, 64)
		mappings = append(mappings, m)
	}
	return mappings, err
}

// fileOf returns the path of a mapping's file, and a path under which this process can open that very file, or "".
func (d procDir) fileOf(m mapping) (path, open string) {
	link := fmt.Sprintf("map_files/%x-%x", m.low, m.high)
	path = d.link(link)
	for _, candidate := range []string{path, d.path("root") + path, d.path("exe"), d.path(link)} {
		var file unix.Stat_t
		if unix.Stat(candidate, &file) == nil && file.Ino == m.inode {
			return path, candidate
		}
	}
	return path, ""
}
