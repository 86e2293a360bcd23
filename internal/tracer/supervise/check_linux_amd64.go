package supervise

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// exiting handles a thread that is about to end, and checks that the program did nothing which makes counts wrong.
func (s *session) exiting(t *thread) error {
	regs, err := s.LastRegs(t.Thread)
	if err != nil || len(t.loads) == 0 {
		return err
	}
	if branch, ok := t.nextBranch(&regs); ok {
		s.run.Counts.Adjust(branch, -1)
	}
	if regs.Gs_base != t.base && regs.Gs_base != t.formerBase { // a thread can be killed before it has its own
		return refuse(setsGS)
	}
	if t.pid != int(t.Thread) {
		return nil
	}
	s.noteAddressSpace(t)
	if slices.ContainsFunc(t.loads, t.wroteTo) {
		return refuse("the program changes its own code")
	}
	return t.checkSyscallAddresses()
}

// checkPrivileges warns of a program that natively would gain rights, which under ptrace only root's do.
func (s *session) checkPrivileges(exe string) {
	var file unix.Stat_t
	if os.Geteuid() == 0 || unix.Stat(exe, &file) != nil {
		return
	}
	setsUser := file.Mode&unix.S_ISUID != 0 && int(file.Uid) != os.Geteuid()
	setsGroup := file.Mode&unix.S_ISGID != 0 && int(file.Gid) != os.Getegid()
	capabilities, _ := unix.Getxattr(exe, "security.capability", nil)
	if setsUser || setsGroup || capabilities > 0 {
		path, _ := os.Readlink(exe)
		s.warn(fmt.Sprintf("%q ran without the rights that its file grants, as every traced program does", path))
	}
}

// wroteTo reports whether the process has its own version of a page of the text.
func (t *thread) wroteTo(l load) bool {
	const present, ofFile = 1 << 63, 1 << 61
	pagemap, err := os.Open(t.proc().path("pagemap"))
	if err != nil {
		return false
	}
	defer func() { _ = pagemap.Close() }()
	for _, segment := range l.Segments {
		low, high := pages(segment)
		entries := make([]byte, (high-low)/rewrite.PageSize*8)
		n, _ := pagemap.ReadAt(entries, int64((l.bias+low)/rewrite.PageSize*8))
		for entry := range slices.Chunk(entries[:n], 8) {
			if le.Uint64(entry)&(present|ofFile) == present {
				// A library may have been unloaded, and its place used again.
				return strings.HasPrefix(t.proc().fileAt(l.bias+low), "/memfd:"+l.file.Name())
			}
		}
	}
	return false
}
