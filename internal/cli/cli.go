// Package cli is the pgogate command: a file for each subcommand, around [Run].
package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/text"
)

// The exit statuses.
const (
	exitDone       = 0
	exitRegression = 1
	exitError      = 2
)

// An exit is an error that only sets the exit status. Whatever there was to say has been said.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// An app is one run of the command.
type app struct {
	// stdout takes results. It keeps its first error, which Run reports, so commands
	// need not check their writes.
	stdout   *bufio.Writer
	stderr   io.Writer
	progress *progress
	color    bool // of text on stdout
}

// Run runs pgogate with these arguments, and returns its exit status.
func Run(args []string, stdout, stderr io.Writer) int {
	p := newProgress(stderr)
	defer p.stop()
	a := &app{stdout: bufio.NewWriter(p.before(stdout)), stderr: p.before(stderr), progress: p, color: wantsColor(stdout)}
	err := a.execute(args)
	if failed := a.stdout.Flush(); failed != nil {
		err = fmt.Errorf("cannot write to standard output: %w", failed)
	}
	if status, ok := errors.AsType[exit](err); ok {
		return int(status)
	}
	if err != nil {
		a.say("", err.Error())
		return exitError
	}
	return exitDone
}

func (a *app) execute(args []string) error {
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	return fileio.Guard(root.Execute)
}

// say writes a message to standard error, after the results so far. The kind is
// "warning", "note", "output" for a traced command's, or empty for an error.
func (a *app) say(kind, message string) {
	_ = a.stdout.Flush() // its error stays for Run
	if kind != "" {
		kind += ": "
	}
	fmt.Fprintf(a.stderr, "pgogate: %s%s\n", kind, text.Printable(message))
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "pgogate",
		Short: "Fail a build when its profile-guided optimisation gets worse",
		Long: `pgogate measures how well a binary's branch probabilities match a real run and how
sound its profiles are, compares the figures with a golden file, and names the
functions to blame.

Exit status: 0 passed or done, 1 regression or failed audit, 2 bad usage or input.`,
		Example: `  pgogate demo
  pgogate audit --binary server --profdata server.profdata
  pgogate init app.golden -- build/app bench.txt
  pgogate check app.golden -- build/app bench.txt`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          cobra.ArbitraryArgs,
		RunE:          a.unknownCommand,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error { return usageError(c, "%v", err) })
	root.SuggestionsMinimumDistance = 2
	addGroup(root, "gate", "The gate:",
		a.auditCommand(),
		a.traceCommand(),
		a.initCommand(),
		a.checkCommand(),
		a.diffCommand(),
		a.followCommand(),
		a.measureCommand(),
		a.explainCommand(),
		a.metricsCommand(),
		a.demoCommand(),
	)
	addGroup(root, "tools", "In place of LLVM's tools:",
		a.accuracyCommand(),
		a.qualityCommand(),
		a.layoutCommand(),
		a.convertCommand(),
		a.summaryCommand(),
	)
	return root
}

func addGroup(root *cobra.Command, id, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: id, Title: title})
	for _, c := range commands {
		c.GroupID = id
		root.AddCommand(c)
	}
}

// unknownCommand fails for no command too, so that a script with an empty variable does not pass.
func (a *app) unknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		fmt.Fprint(a.stderr, root.UsageString())
		return exit(exitError)
	}
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		return usageError(root, "unknown command %q (did you mean %s?)", args[0], near[0])
	}
	return usageError(root, "unknown command %q", args[0])
}

func usageError(c *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see `%s --help`", fmt.Sprintf(format, args...), c.CommandPath())
}

// operands demands exactly the named arguments.
func operands(names ...string) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		switch {
		case len(args) == len(names):
			return nil
		case len(names) == 0:
			return usageError(c, "found the argument %q, want only flags", args[0])
		}
		return usageError(c, "found %s, want %s", text.Plural(len(args), "argument"), strings.Join(names, " "))
	}
}

// release is set by the linker in release builds.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "" {
		return info.Main.Version
	}
	return release
}
