package supervise

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// groupSignalWindow is how far apart this process and the command can get one signal that is meant for both.
const groupSignalWindow = 100 * time.Millisecond

// Forwarded are the signals that people and supervisors send to a program, which this process would get in its place.
var Forwarded = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH,
}

// forward passes signals on to the command until done is closed. It returns the last one that asked the command to end, or 0.
func forward(signals <-chan os.Signal, command int, done <-chan struct{}) (interrupt unix.Signal) {
	runtime.LockOSThread() // for the witness
	defer runtime.UnlockOSThread()
	witness, _ := ptrace.StartWitness() // without one, every signal is passed on
	if witness != nil {
		defer witness.Stop()
	}
	for {
		select {
		case <-done:
			return interrupt
		case received := <-signals:
			signal, ok := received.(unix.Signal)
			if signal == unix.SIGINT || signal == unix.SIGTERM {
				interrupt = signal
			}
			if ok && (witness == nil || !reached(command, signal, witness)) {
				_ = unix.Kill(command, signal)
			}
		}
	}
}

// reached reports whether a signal went to the command too, as one from a terminal does. It must not get a second one.
func reached(command int, signal unix.Signal, witness *ptrace.Witness) bool {
	const step = groupSignalWindow / 10
	for came := time.Now(); time.Since(came) < groupSignalWindow; time.Sleep(step) {
		if witness.Got(signal) {
			group, err := unix.Getpgid(command)
			return err == nil && group == unix.Getpgrp()
		}
	}
	return false
}
