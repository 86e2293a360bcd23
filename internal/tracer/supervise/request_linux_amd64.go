package supervise

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/tracer/agent"
)

// serve answers a request. Whatever goes wrong, the thread is left in a state from which it can run on natively.
func (t *thread) serve() {
	defer t.unlock()
	err := t.lock()
	if err == nil {
		err = fileio.Guard(t.dispatch)
	}
	if err != nil && !errors.Is(err, errGone) {
		t.release(err)
	}
}

func (t *thread) dispatch() error {
	switch {
	case t.space.released:
		t.leave()
		return nil
	case t.Request == agent.CannotGo:
		return t.findWay()
	case t.Request == agent.WantsSyscall:
		return t.syscall()
	case t.Request == agent.SetsTrapFlag:
		return errors.New("it sets the trap flag")
	}
	return fmt.Errorf("it has more than %d signal handlers", len(agent.Process{}.Handlers))
}

// release has the thread's process run its own code from now on, since it does something that the tracer
// cannot follow. So it comes to no harm, but its counts are not whole.
func (t *thread) release(reason error) {
	if path := t.space.countedPath(); path != "" {
		t.session.fail(&Refusal{path, reason})
	} else {
		t.session.miss(t.proc().link("exe"), reason)
	}
	t.space.release()
	t.leave()
}

func (sp *space) release() {
	sp.released = true
	for _, t := range sp.threads {
		atomic.StoreUint32(&t.Released, 1)
		t.forgetNodes()
	}
}

func (t *thread) leave() {
	t.Released = 1
	t.order(agent.Resume)
}
