package supervise

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/asm"
	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// execute serves a call that starts another program, which takes the agent away with the old one.
func (t *thread) execute(call systemCall) error {
	path, err := t.programOf(call)
	if err != nil {
		return err
	}
	if err := errors.Join(checkPrivileges(path), t.filters.allowAll(entryCalls)); err != nil {
		if resolved, missing := filepath.EvalSymlinks(path); missing == nil {
			t.session.miss(resolved, err)
		}
		return t.pass()
	}
	t.session.following.Add(1)
	t.followed = true
	go t.follow(call, t.id(), t.processID(), t.Mask, t.filters)
	return nil
}

// programOf returns a path by which this process finds the file that a call executes.
func (t *thread) programOf(call systemCall) (string, error) {
	folder, address := t.proc().path("cwd"), call.args[0]
	if call.number == unix.SYS_EXECVEAT {
		address = call.args[1]
		if int32(call.args[0]) != unix.AT_FDCWD {
			folder = t.proc().fd(call.args[0])
		}
	}
	var buffer [unix.PathMax]byte
	n, err := t.read(address, buffer[:])
	name, _, _ := bytes.Cut(buffer[:n], []byte{0})
	switch {
	case len(name) == 0:
		return folder, err
	case name[0] == '/':
		folder = t.proc().path("root")
	}
	return folder + "/" + string(name), err
}

// checkPrivileges fails for a program that gains rights as it starts, which it would not while it is held.
func checkPrivileges(path string) error {
	var file unix.Stat_t
	if os.Geteuid() == 0 || unix.Stat(path, &file) != nil {
		return nil //nolint:nilerr // It will not start.
	}
	setsUser := file.Mode&unix.S_ISUID != 0 && int(file.Uid) != os.Geteuid()
	setsGroup := file.Mode&unix.S_ISGID != 0 && int(file.Gid) != os.Getegid()
	if capabilities, _ := unix.Getxattr(path, "security.capability", nil); setsUser || setsGroup || capabilities > 0 {
		return errors.New("its file grants it rights, as set-user-ID does")
	}
	return nil
}

// follow holds the thread while it makes the call, and brings the agent into the new program. It runs beside the
// serving of other threads, since the kernel may take long to load a program.
func (t *thread) follow(call systemCall, tid, pid int, mask uint64, inherited filters) {
	s := t.session
	defer s.following.Done()
	runtime.LockOSThread()
	held, err := ptrace.Seize(ptrace.Thread(tid), t.space.agent+uint64(agent.Build().Instruction))
	if held == nil {
		runtime.UnlockOSThread()
		s.locked(func() {
			if t.followed = false; !errors.Is(err, unix.ESRCH) {
				t.release(fmt.Errorf("it starts a program, and the tracer may not attach to it (%w)", err))
			}
		})
		return
	}
	var result uint64
	if err == nil {
		result, err = held.Call(call.number, call.args[:]...)
	}
	s.locked(func() { t.executed(pid, result, err) })
	if err == nil && result == 0 {
		held.Mask = mask
		if _, err = s.enter(held, inherited); err != nil && !errors.Is(err, unix.ESRCH) {
			s.locked(func() { s.miss(procOf(pid, pid).link("exe"), err) })
		}
	}
	switch {
	case held.LetGo() == nil:
		runtime.UnlockOSThread() // one that is still attached to something must not be used again
	case int(held.Thread) != s.root:
		held.Bury()
	}
}

// executed notes what came of the call. If it failed, the thread goes on after it.
func (t *thread) executed(pid int, result uint64, err error) {
	t.followed = false
	switch {
	case err != nil:
	case result == 0:
		for _, other := range t.space.threads {
			other.replaced = other.replaced || other.processID() == pid
		}
	default:
		*t.Reg(asm.RAX) = result
		*t.Reg(asm.RCX) = t.Next
		t.Calling = 0
		t.GoOnAt(t.Next, agent.Ignored)
		t.order(agent.Resume)
	}
}
