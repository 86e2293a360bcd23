package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
)

// inputFlags adds the flags that name the files to measure.
func inputFlags(c *cobra.Command, in *api.Inputs) {
	flags := c.Flags()
	flags.SortFlags = false
	flags.Var(onePath{&in.Binary}, "binary", "the ELF `FILE` to measure")
	flags.Var(paths{&in.Traces}, "trace", "a `FILE` of exact jump counts to judge predictions by; repeat to add files up")
	flags.Var(paths{&in.Profiles}, "profile", "a branch profile `FILE` whose soundness is judged; may be repeated")
	flags.Var(paths{&in.Profdata}, "profdata", "a `FILE` or folder with the profile that LLVM, Go or GCC reads; may be repeated")
	binaryFlags(c, in)
	okStatusFlag(c, &in.OKStatus)
}

// commandFlags is inputFlags for a command that also takes a COMMAND to trace.
func commandFlags(c *cobra.Command, in *api.Inputs) {
	inputFlags(c, in)
	binary := c.Flags().Lookup("binary")
	binary.Value = binaries{in}
	binary.Usage += "; with a COMMAND, a binary or a folder of them to judge in place of the project's, and may be repeated"
	c.Flags().Lookup("debug-file").Usage += "; with a COMMAND, it may be a folder of them"
	c.DisableFlagsInUseLine = true
}

// takeCommand sets the inputs' command to what follows "--", and returns the arguments before that.
// A "--" before any operand that is needed only ends the flags.
func (a *app) takeCommand(c *cobra.Command, args []string, needsOperand bool, in *api.Inputs) ([]string, error) {
	dash := c.ArgsLenAtDash()
	if dash == 0 && needsOperand {
		if dash = slices.Index(args, "--"); dash >= 0 {
			args = slices.Delete(args, dash, dash+1)
		}
	}
	if i := slices.IndexFunc(args, isProgram); dash < 0 && i >= 0 && len(args) > 1 {
		return nil, usageError(c, "found the program %s among the arguments, want GOLDEN -- COMMAND", args[i])
	}
	switch {
	case dash < 0 && len(in.Binaries) > 0:
		return nil, usageError(c, "found --binary %d times; without a command after --, it may be given only once", 1+len(in.Binaries))
	case dash < 0:
		return args, nil
	case dash == len(args):
		return nil, usageError(c, "found nothing after --, want the command to trace")
	}
	in.Command = exec.Command(args[dash], args[dash+1:]...)
	if errors.Is(in.Command.Err, exec.ErrDot) {
		in.Command.Err = nil // a shell would run it too
	}
	// Standard output is the report's. The end of the command's own is shown only if that fails.
	in.Command.Stdin, in.Command.Stderr = os.Stdin, a.stderr
	return args[:dash], nil
}

// isProgram reports whether an argument names something to run, and so cannot be meant as a golden or a folder of them.
func isProgram(arg string) bool {
	_, err := exec.LookPath(arg)
	return err == nil && filepath.Ext(arg) != golden.Extension && !fileio.IsFolder(arg)
}

func okStatusFlag(c *cobra.Command, statuses *[]int) {
	c.Flags().IntSliceVar(statuses, "ok-status", nil, "an exit `STATUS` beside 0 that is normal for the traced run; may be repeated")
}

// binaryFlags adds the flags that help to read a binary and its profile.
func binaryFlags(c *cobra.Command, in *api.Inputs) {
	c.Flags().Var(onePath{&in.DebugFile}, "debug-file", "the `FILE` with a stripped binary's symbols and DWARF")
	c.Flags().StringVar(&in.Base, "base", "", "the load `ADDRESS` in a profile of run-time addresses, or \"offsets\" for file offsets")
}

// An empty path is an unset variable in a script. Taking it for no flag would
// quietly check the golden's own file instead.
var errEmptyPath = errors.New("want the name of a file")

type onePath struct{ path *string }

func (f onePath) String() string { return *f.path }
func (onePath) Type() string     { return "file" }

func (f onePath) Set(path string) error {
	if path == "" {
		return errEmptyPath
	}
	if *f.path != "" {
		return errors.New("it may be given only once")
	}
	*f.path = path
	return nil
}

// binaries takes any number of --binary.
type binaries struct{ in *api.Inputs }

func (f binaries) String() string { return f.in.Binary }
func (binaries) Type() string     { return "file" }

func (f binaries) Set(path string) error {
	if f.in.Binary == "" {
		return onePath{&f.in.Binary}.Set(path)
	}
	return paths{&f.in.Binaries}.Set(path)
}

type paths struct{ list *[]string }

func (f paths) String() string { return strings.Join(*f.list, " ") }
func (paths) Type() string     { return "file" }

func (f paths) Set(path string) error {
	if path == "" {
		return errEmptyPath
	}
	*f.list = append(*f.list, path)
	return nil
}

// completeWith has the shell offer these values for a flag.
func completeWith(c *cobra.Command, flag string, values ...string) {
	_ = c.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}
