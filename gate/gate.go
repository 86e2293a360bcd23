// Package gate measures a profile-guided build and holds it against a golden file.
// It has the pgogate commands as functions, and package gatetest is made of it.
//
// [Measure] takes [Inputs] through every metric that they allow. [Init] writes those
// that are gated to a new golden file, which names the inputs and gives each metric
// a slack. From then on, [Check] measures again and returns a [Result] with a
// [Verdict], the functions to blame and the likely cause, and [Update] accepts a
// change by rewriting the golden. [CheckAll] does either for many goldens.
//
// [Audit] needs no golden. It says how a binary was built, and whether its profile
// really reached it.
//
// A regression is a result, not an error. An error means that the inputs could not
// be judged; one for a missing file matches [io/fs.ErrNotExist].
package gate

import "github.com/pgogate/pgogate/internal/engine"

// Measure computes every metric that the inputs allow, and gives no verdict.
// Options that concern a golden have no effect.
func Measure(in Inputs, options Options) (result *Result, err error) {
	return engine.Engine{Options: options}.Measure(in)
}

// Init measures the inputs and writes a new golden file at path. It never replaces a
// file: the error then matches [io/fs.ErrExist]. The empty policy is Strict.
func Init(path string, in Inputs, policy Policy) (result *Result, err error) {
	return engine.Engine{}.Init(path, in, policy)
}

// Check measures the inputs that the golden file at path names, and judges them by it.
func Check(path string, options Options) (*Result, error) {
	result := engine.Engine{Options: options}.CheckFiles([]string{path})[0]
	if result.Err != nil {
		return nil, result.Err
	}
	return result, nil
}

// CheckAll checks golden files, and every *.golden below folders. It returns a result
// for each in that order, with the verdict [Error] for one that could not be judged.
// Those of paths that lead to no golden come last. Goldens that share a binary load it once.
func CheckAll(paths []string, options Options) []*Result {
	return engine.Engine{Options: options}.CheckAll(paths)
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

// Audit says how a binary was built, and whether its profile really reached it. It needs
// no golden. A binary is enough, and profdata or a trace lets it say more. The verdict is
// [Regression] if a finding is serious. If the binary does not show whether it had a profile,
// Audit returns an error, and with it a result that says what is known.
func Audit(in Inputs, options AuditOptions) (result *Result, err error) {
	return engine.Audit(in, options)
}

// AuditAll audits files, and every program and library below folders, with any profdata that
// the inputs name. It returns a result for each, and for each architecture of a universal
// Mach-O file. One that could not be judged has the verdict [Error].
func AuditAll(paths []string, in Inputs, options AuditOptions) []*Result {
	return engine.Engine{}.AuditAll(paths, in, options)
}
