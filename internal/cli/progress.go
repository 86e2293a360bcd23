package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/pgogate/pgogate/internal/text"
)

// A progress shows one status line on a terminal, once work has lasted a second.
// Any output wipes the line and starts the second again.
type progress struct {
	terminal io.Writer // nil if standard error is none
	began    time.Time

	mu      sync.Mutex
	timer   *time.Timer
	doing   string
	showing bool
	stopped bool
}

const progressDelay = time.Second

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

func newProgress(stderr io.Writer) *progress {
	p := &progress{began: time.Now(), doing: "working"}
	if isTerminal(stderr) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.terminal, p.timer = stderr, time.AfterFunc(progressDelay, p.show)
	}
	return p
}

// set says what is being done.
func (p *progress) set(doing string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.doing = text.Printable(doing)
}

func (p *progress) show() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.stopped {
		fmt.Fprintf(p.terminal, "\r\x1b[Kpgogate: %.55s… %.0f s", p.doing, time.Since(p.began).Seconds())
		p.showing = true
		p.timer.Reset(progressDelay / 4)
	}
}

// wipe needs the lock.
func (p *progress) wipe() {
	if p.showing {
		fmt.Fprint(p.terminal, "\r\x1b[K")
		p.showing = false
	}
	if p.timer != nil && !p.stopped {
		p.timer.Reset(progressDelay)
	}
}

// stop ends the status line for good, as before handing the terminal to another program.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.wipe()
}

// before returns a writer to w that wipes the status line first.
func (p *progress) before(w io.Writer) io.Writer { return wipingWriter{p, w} }

type wipingWriter struct {
	progress *progress
	w        io.Writer
}

func (w wipingWriter) Write(b []byte) (int, error) {
	w.progress.mu.Lock()
	defer w.progress.mu.Unlock()
	w.progress.wipe()
	return w.w.Write(b)
}
