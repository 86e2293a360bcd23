package supervise

import (
	"io"
	"os"
	"os/exec"
	"reflect"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// An output is a pipe from the command to a writer that is no file. Package exec would make one too,
// and close it on a process that outlives the command, which would then die of SIGPIPE.
type output struct {
	ours, theirs *os.File
	copied       chan struct{}
}

// pipeOutputs gives the command files for its standard output and error. Each that is returned must be ended.
func pipeOutputs(cmd *exec.Cmd) (outputs []*output, err error) {
	shared := cmd.Stdout != nil && reflect.ValueOf(cmd.Stdout).Comparable() && cmd.Stdout == cmd.Stderr
	for _, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		writer := *stream
		if _, isFile := writer.(*os.File); isFile || writer == nil {
			continue
		}
		o := &output{copied: make(chan struct{})}
		if o.ours, o.theirs, err = os.Pipe(); err != nil {
			return outputs, err
		}
		go func() {
			defer close(o.copied)
			_, _ = io.Copy(writer, o.ours)
			_, _ = io.Copy(io.Discard, o.ours) // if the writer failed
		}()
		outputs = append(outputs, o)
		if *stream = o.theirs; shared {
			cmd.Stderr = o.theirs
		}
	}
	return outputs, nil
}

// end copies the rest. If a process still has the pipe, cat takes our place and discards what follows.
func (o *output) end() {
	const rest = 100 * time.Millisecond // for what the pipe holds already
	_ = o.theirs.Close()
	if o.hasWriters() {
		_ = o.ours.SetReadDeadline(time.Now().Add(rest))
	}
	<-o.copied
	if o.hasWriters() {
		drain := exec.Command("cat")
		drain.Stdin = o.ours
		drain.Dir = "/"
		drain.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if drain.Start() == nil {
			go func() { _ = drain.Wait() }()
		}
	}
	_ = o.ours.Close()
}

func (o *output) hasWriters() bool {
	state := []unix.PollFd{{}}
	if conn, err := o.ours.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			state[0].Fd = int32(fd)
			_, _ = unix.Poll(state, 0)
		})
	}
	return state[0].Revents&unix.POLLHUP == 0
}
