package cli

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/tracer"
)

// exitTraceFailed keeps the tracer's failures apart from the program's, as env and timeout do.
const exitTraceFailed = 125

func (a *app) traceCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "trace [-o PREFIX] [--binary FILE] -- COMMAND...",
		Short: "Run a program and count its branches exactly",
		Long: `Trace runs an unchanged x86-64 Linux program. It writes PREFIX.pin, the counts of its
conditional jumps in the Pin tool's format, and PREFIX.preagg, every taken branch
as a pre-aggregated profile. Threads and child processes are added up.

Exit status: the program's own, 128 plus the signal that killed it, or 125 if
tracing failed.`,
		Example: `  pgogate trace -- ./server --benchmark
  pgogate trace -o build/libz --binary build/libz.so -- make check`,
		DisableFlagsInUseLine: true,
	}
	var options tracer.Options
	c.Flags().StringVarP(&options.Prefix, "output", "o", "", "start the outputs' names with `PREFIX`, or put them in PREFIX/ (default: the binary's name)")
	c.Flags().StringArrayVar(&options.Binaries, "binary", nil, "trace every use of this executable or shared library `FILE` (repeatable; default: the command's program)")
	c.Flags().SetInterspersed(false)
	c.SetFlagErrorFunc(func(c *cobra.Command, err error) error { return a.traceFailed(usageError(c, "%v", err)) })
	c.RunE = func(c *cobra.Command, args []string) error {
		if len(args) == 0 {
			return a.traceFailed(usageError(c, "found no command, want one after --"))
		}
		return a.trace(args, options)
	}
	return c
}

func (a *app) trace(args []string, options tracer.Options) error {
	a.progress.stop() // the terminal is the program's
	cmd := exec.Command(args[0], args[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // a shell would run it too
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr

	signals := make(chan os.Signal, len(tracer.Forwarded))
	defer signal.Stop(signals)
	for _, s := range tracer.Forwarded {
		if !signal.Ignored(s) { // as under nohup, which the program is to inherit
			signal.Notify(signals, s)
		}
	}
	options.Signals = signals

	result, err := tracer.Run(cmd, options)
	if err != nil {
		return a.traceFailed(err)
	}
	for _, warning := range result.Warnings {
		a.say("warning", warning)
	}
	return exit(result.Status)
}

func (a *app) traceFailed(err error) error {
	a.say("", err.Error())
	return exit(exitTraceFailed)
}
