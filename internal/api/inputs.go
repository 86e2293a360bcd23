// Package api declares the types that package gate exports: what goes into a run, and what
// comes out. They lie here, below all else, so that the engine, the reports and users' programs
// share one of each. Every exported field and method is part of what a release promises.
package api

import (
	"os/exec"
	"slices"
)

// Inputs names the files to measure. Formats are recognised by content, "-" is
// standard input, and several files of one kind are added up.
type Inputs struct {
	// Binary is the ELF program or shared object.
	Binary string
	// Traces are ground truth, by which predicted probabilities are judged.
	Traces []string
	// Profiles are branch data whose own soundness is judged.
	Profiles []string
	// Profdata are what the compiler reads: LLVM's instrumentation or sample profiles, Go's
	// pprof profiles, or GCC's .gcda files. A folder stands for those below it. They need no binary.
	Profdata []string
	// DebugFile holds the symbols and DWARF of a stripped Binary.
	DebugFile string
	// Base is for pre-aggregated files that do not hold link-time addresses: the
	// hexadecimal address that Binary was loaded at, or "offsets" for file offsets.
	Base string
	// OKStatus lists the exit statuses beside 0 that are normal for the traced run, such as 143
	// for a server that SIGTERM ends. A trace of a run with any other is not taken for a good one.
	OKStatus []int

	// Command, if set, is traced in place of Traces, and all of the project's binaries that it runs are
	// measured together. It is copied and never started itself, so it may be used again.
	// Its Stdout and Stderr get the output of its first run. A golden never holds it.
	Command *exec.Cmd
	// Binaries needs a Command. If it or Binary is set, they name the project's binaries, or folders
	// of them, in place of all below the working directory and in its repository.
	Binaries []string
}

// Files lists every file that the inputs name.
func Files(in Inputs) []string {
	files := slices.Concat([]string{in.Binary}, in.Binaries, []string{in.DebugFile}, in.Traces, in.Profiles, in.Profdata)
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// Options adjust a check. The zero value checks a golden as it stands.
type Options struct {
	// Override replaces each of the golden's inputs that it sets, for this run only.
	Override Inputs
	// Accept says which changes are written to the golden.
	Accept Acceptance
	// Progress, if set, is called before each golden is checked.
	Progress func(golden string, done, total int)
}

// An Acceptance says which changes an update writes to a golden.
type Acceptance int

// The acceptances. Under any of them, a metric beyond its limit fails and nothing is written.
const (
	AcceptNothing      Acceptance = iota
	AcceptImprovements            // regressions still fail
	// AcceptAll accepts regressions too, but no build that has a new serious finding.
	AcceptAll
	// AcceptNoise declares that this run differs from the golden only by chance. It widens
	// slacks to cover such runs, and moves no baseline. It is an error if the run shows a
	// broken pipeline, an edit, or a metric beyond its limit.
	AcceptNoise
	// AcceptFindings is AcceptAll for a build that is known to be faulty, such as one that lost
	// its profile. Every later check still warns of its findings.
	AcceptFindings
)

// A Policy is a choice of slacks and limits for a new golden.
type Policy string

// The policies.
const (
	// Strict suits a build that retrains its profile: any change beyond noise fails.
	Strict Policy = "strict"
	// Aging suits a checked-in profile, of which ordinary edits lose a little. It
	// watches with limits, so that only the loss summed over many changes fails.
	Aging Policy = "aging"
)
