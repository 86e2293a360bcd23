// Package gate measures a profile-guided build and holds it against a golden file.
// It is what the pgogate command and package gatetest are made of.
//
// [Measure] takes [Inputs] through every metric that they allow. [Init] does the
// same and writes the figures to a new golden file, which names the inputs and
// gives each metric a slack. From then on, [Check] measures again and returns a
// [Result] with a [Verdict], the functions to blame and the likely cause, and
// [Update] accepts a change by rewriting the golden. [CheckAll] does either for
// many goldens.
//
// [Audit] needs no golden. It says how a binary was built, and whether its profile
// really reached it.
//
// A regression is a result, not an error. An error means that the inputs could not
// be judged; one for a missing file matches [io/fs.ErrNotExist].
package gate

import (
	"github.com/pgogate/pgogate/internal/analysis"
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
}

// Options adjust a check. The zero value checks a golden as it stands.
type Options struct {
	// Override replaces each of the golden's inputs that it sets, for this run only.
	Override Inputs
	// Accept says which changes are written to the golden.
	Accept Acceptance
	// Progress, if set, is called before each golden is checked.
	Progress func(golden string, done, total int)
	// Extras serves the pgogate command.
	//
	// Deprecated: its type is internal. [Result.Proposed] holds the golden, and the command writes the reports.
	Extras analysis.Extras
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

// isFull reports whether regressions are accepted too.
func (a Acceptance) isFull() bool { return a == AcceptAll || a == AcceptFindings }

// Measure computes every metric that the inputs allow, and gives no verdict.
// Options that concern a golden have no effect.
func Measure(in Inputs, options Options) (result *Result, err error) {
	err = measuring(in, func(r *run) error {
		result = r.measured()
		r.addExtras(result, options.Extras, nil)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Check measures the inputs that the golden file at path names, and judges them by it.
func Check(path string, options Options) (*Result, error) {
	result := checkFiles([]string{path}, options)[0]
	if result.Err != nil {
		return nil, result.Err
	}
	return result, nil
}

// Update is Check that accepts all changes, unless the options give another acceptance.
//
// It rewrites generated values and nothing else, and leaves a value alone while it is
// within its slack, so that small steps add up to a failure. The file is replaced
// atomically, and only if it changes.
func Update(path string, options Options) (*Result, error) {
	if options.Accept == AcceptNothing {
		options.Accept = AcceptAll
	}
	return Check(path, options)
}
