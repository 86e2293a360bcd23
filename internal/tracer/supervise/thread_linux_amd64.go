package supervise

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// A thread is one that runs translated code.
type thread struct {
	*slab
	session *session
	space   *space
	pid     int     // of its process, or 0 if that is its own ID
	parent  *thread // until that has told its ID
	former  []*slab // that it has outgrown
	filters filters

	gone     bool // it is known to have ended
	followed bool // it is starting a program
	replaced bool // its process has started one

	asked uint32 // the request that is being answered
	// A request that takes several orders is served by a coroutine, which waits for the thread with yield.
	resume  func() (struct{}, bool)
	abandon func()
	yield   func(struct{}) bool
}

// errGone ends the work for a thread that has ended.
var errGone = errors.New("the thread has ended")

// id returns the kernel's, which is 0 for a thread that is still to start.
func (t *thread) id() int { return int(atomic.LoadUint64(&t.Thread)) }

func (t *thread) processID() int {
	if t.pid == 0 {
		return t.id()
	}
	return t.pid
}

func (t *thread) proc() procDir { return procOf(t.processID(), t.id()) }

// begin starts a coroutine.
func (t *thread) begin(work func()) {
	t.resume, t.abandon = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		work()
	})
	t.goOn()
}

func (t *thread) goOn() {
	if _, more := t.resume(); !more {
		t.resume = nil
	}
}

// wait lets the tracer serve others until goOn is called.
func (t *thread) wait() error {
	if !t.yield(struct{}{}) {
		return errGone
	}
	return nil
}

// answer lets the thread go on.
func (s *slab) answer(asked uint32) {
	atomic.StoreUint32(&s.Answered, asked)
	if atomic.LoadUint32(&s.Sleeping) != 0 {
		futexWake(&s.Answered)
	}
}

// order gives an order that ends the request.
func (t *thread) order(order agent.Order) {
	t.Order = order
	t.answer(t.asked)
}

// command gives an order after which the thread reports back, and returns the result of its system call.
func (t *thread) command(order agent.Order, args ...uint64) (uint64, error) {
	t.Args = [len(t.Args)]uint64{}
	copy(t.Args[:], args)
	t.order(order)
	if err := t.wait(); err != nil {
		return 0, err
	}
	return t.Result, errorIn(t.Result)
}

// errorIn returns the error that the result of a system call stands for, if any.
func errorIn(result uint64) error {
	const highestErrno = 4095
	if errno := -result; errno-1 < highestErrno {
		return unix.Errno(errno)
	}
	return nil
}

// call has the thread make a system call for the tracer.
func (t *thread) call(number uint64, args ...uint64) (uint64, error) {
	if err := t.filters.allow(number, args...); err != nil {
		return 0, err
	}
	return t.command(agent.Call, append([]uint64{number}, args...)...)
}

// perform has the thread make the program's system call. A child starts with the slab at an address.
func (t *thread) perform(childSlab uint64) (result uint64, succeeded bool, err error) {
	result, err = t.command(agent.Perform, childSlab)
	if errors.Is(err, errGone) {
		return 0, false, err
	}
	return result, err == nil, nil
}

// view maps a region into the thread's process: anywhere, or over what has been reserved at an address.
// The process has no descriptor of the arena, so a mapping that it has is copied and turned to the region.
func (t *thread) view(r region, protection, at uint64) (uint64, error) {
	flags := uint64(unix.MREMAP_MAYMOVE)
	if at != 0 {
		flags |= unix.MREMAP_FIXED
	}
	at, err := t.call(unix.SYS_MREMAP, t.space.control, 0, r.size(), flags, at)
	if err == nil {
		_, err = t.call(unix.SYS_REMAP_FILE_PAGES, at, r.size(), 0, r.offset/rewrite.PageSize, unix.MAP_NONBLOCK)
	}
	if err == nil {
		_, err = t.call(unix.SYS_MADVISE, at, r.size(), unix.MADV_DONTDUMP)
	}
	if err == nil && protection != writable {
		_, err = t.call(unix.SYS_MPROTECT, at, r.size(), protection)
	}
	if errors.As(err, new(unix.Errno)) {
		return 0, explainLimit(t.id(), r.size(), err)
	}
	t.noteAddressSpace(r.size())
	return at, err
}

// read fills data from the thread's memory, as far as that can be read.
func (t *thread) read(addr uint64, data []byte) (int, error) {
	return t.transfer(unix.ProcessVMReadv, addr, data)
}

func (t *thread) write(addr uint64, data []byte) error {
	n, err := t.transfer(unix.ProcessVMWritev, addr, data)
	if err == nil && n < len(data) {
		return errors.New("it has unmapped the tracer's memory")
	}
	return err
}

type transfer func(pid int, local []unix.Iovec, remote []unix.RemoteIovec, flags uint) (int, error)

func (do transfer) between(tid int, addr uint64, data []byte) (int, error) {
	local := []unix.Iovec{{Base: &data[0], Len: uint64(len(data))}}
	return do(tid, local, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(data)}}, 0)
}

func (t *thread) transfer(do transfer, addr uint64, data []byte) (int, error) {
	n, err := do.between(t.id(), addr, data)
	if errors.Is(err, unix.EPERM) {
		// Under Yama, a process that has lost its parent must name the tracer.
		if _, err := t.call(unix.SYS_PRCTL, unix.PR_SET_PTRACER, uint64(os.Getpid())); errors.Is(err, errGone) {
			return 0, err
		}
		n, err = do.between(t.id(), addr, data)
	}
	switch {
	case errors.Is(err, unix.EFAULT):
		return 0, nil
	case errors.Is(err, unix.ESRCH):
		return 0, errGone
	case err != nil:
		return 0, fmt.Errorf("it runs as another user, or forbids access to its memory (%w)", err)
	}
	return n, nil
}

// bytesOf returns the memory of a value that holds no pointer.
func bytesOf[T agent.Load | uint64 | [2]uint64](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
