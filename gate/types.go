package gate

import "github.com/pgogate/pgogate/internal/api"

// Inputs names the files to measure. Formats are recognised by content, "-" is standard input,
// and several files of one kind are added up. [api.Inputs] says more of each field.
//
//	Binary    string    the ELF program or shared object
//	Traces    []string  ground truth: what a run costs, and what predictions are judged by
//	Profiles  []string  branch data whose own soundness is judged
//	Profdata  []string  what the compiler reads: LLVM's, Go's or GCC's profiles
//	DebugFile string    the symbols and DWARF of a stripped Binary
//	Base      string    where Binary was loaded, for a profile of run-time addresses
//	OKStatus  []int     the exit statuses beside 0 that are normal for the traced run
//	Command   *exec.Cmd traced in place of Traces, with all of the project's binaries that it runs
//	Binaries  []string  with a Command, the project's binaries if they are not all below the working directory
type Inputs = api.Inputs

// Options adjust a check. The zero value checks a golden as it stands.
//
//	Override Inputs                                replaces the golden's inputs, for this run only
//	Accept   Acceptance                            which changes are written to the golden
//	Progress func(golden string, done, total int)  called before each golden is checked
type Options = api.Options

// An Acceptance says which changes an update writes to a golden. Under any of them, a metric
// beyond its limit fails and nothing is written.
type Acceptance = api.Acceptance

// The acceptances.
const (
	AcceptNothing      = api.AcceptNothing
	AcceptImprovements = api.AcceptImprovements // regressions still fail
	AcceptAll          = api.AcceptAll          // regressions too, but no new serious finding
	AcceptNoise        = api.AcceptNoise        // widens slacks to cover this run, and moves no baseline
	AcceptFindings     = api.AcceptFindings     // AcceptAll, for a build that is known to be faulty
)

// A Policy is a choice of slacks and limits for a new golden.
type Policy = api.Policy

// The policies.
const (
	Strict = api.Strict // for a build that retrains its profile: any change beyond noise fails
	Aging  = api.Aging  // for a checked-in profile: only the loss summed over many changes fails
)

// A Result is what a run found. Its text comes from users' files, and is not escaped.
// These are the fields that most programs need, and [api.Result] has all of them.
//
//	Verdict  Verdict
//	Price    string    what the run costs, and how that changed
//	Metrics  []Metric  the method Metric finds one by name, and Failures returns those that failed
//	Causes   []Cause   the likely reasons for a regression
//	Warnings []string  these deserve a look whatever the verdict
//	Accept   string    the command that accepts what changed
//	Proposed []byte    the golden as an update leaves it
type Result = api.Result

// A Verdict is the outcome of a run.
type Verdict = api.Verdict

// The verdicts.
const (
	Measured   = api.Measured // there was no golden to judge by
	Pass       = api.Pass
	Regression = api.Regression // or a failed audit
	Error      = api.Error      // only from CheckAll and audits: see Result.Err
)

// A Metric is one figure: its Name, Value, Baseline and Status, and for a failure the functions
// to Blame. [api.Metric] has all of its fields.
type Metric = api.Metric

// A Status is how a metric fared. Its method Failed reports whether it fails the gate.
type Status = api.Status

// The statuses.
const (
	Watched     = api.Watched     // shown, and not judged
	Unavailable = api.Unavailable // the inputs do not allow it
	Held        = api.Held        // within what is allowed
	Improved    = api.Improved    // better by more than the slack
	Excused     = api.Excused     // beyond the slack, for a harmless reason
	Updated     = api.Updated     // beyond the slack, and accepted by this run
	Regressed   = api.Regressed   // worse by more than the slack
	OverLimit   = api.OverLimit   // worse than the limit
)

// A Binary is one of those that a command ran: its Path, its Instructions and the golden's Baseline.
// [api.Binary] has all of its fields.
type Binary = api.Binary

// A Cost is one of the cost metrics: its Name, its Value and the golden's Baseline.
type Cost = api.Cost

// A Culprit is a Function that is to blame, with its Symbol, its File and Line, and a Detail.
type Culprit = api.Culprit

// A Cause is a likely reason for a regression: a stable ID, a Summary and a NextStep.
type Cause = api.Cause

// AuditOptions adjust an audit. Bolt makes it a finding that the binary has not been through BOLT.
type AuditOptions = api.AuditOptions

// An AuditReport holds a binary's Build, the Findings, and what the audit left Unknown.
type AuditReport = api.AuditReport

// Training says how much of a real run lay in code that training missed. [api.Training] has its fields.
type Training = api.Training

// A Build is how a binary was made. [api.Build] has its fields.
type Build = api.Build

// A Finding is a fault of a build: a [Cause], the Share of the hot code and the Functions that it
// touches, and whether it is Serious.
type Finding = api.Finding
