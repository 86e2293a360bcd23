package api

import (
	"slices"
)

// A Verdict is the outcome of a run.
type Verdict string

// The verdicts.
const (
	Measured   Verdict = "measured" // there was no golden to judge by
	Pass       Verdict = "pass"
	Regression Verdict = "regression" // or a failed audit
	Error      Verdict = "error"      // only from CheckAll: see Result.Err
)

// A Result is what a run found. Its text comes from users' files, and is not escaped.
type Result struct {
	Golden  string  `json:"golden,omitempty"` // its path
	Inputs  Inputs  `json:"-"`                // as they were measured
	Verdict Verdict `json:"verdict"`
	Err     error   `json:"-"` // why the verdict is Error
	// Metrics is in the golden's order, or else the catalogue's.
	Metrics []Metric `json:"findings,omitempty"`
	// Price says what the traced run costs and how that changed, as a sentence. For a cost that
	// failed, it says where the rise arose. It is empty without an exact trace.
	Price string `json:"price,omitempty"`
	// Costs holds the run's cost metrics, whether or not the golden has rules for them.
	Costs []Cost `json:"costs,omitempty"`
	// Binaries holds a product's binaries: those that its command ran, and then the golden's others.
	Binaries []Binary `json:"binaries,omitempty"`
	// LeftOut holds the ELF files that the command ran too, and that are not the project's.
	LeftOut []string `json:"left_out,omitempty"`
	// Causes are the likely reasons for a regression. There are none without evidence.
	Causes []Cause `json:"causes,omitempty"`
	// PipelineFault says that the regression comes from how the binary was built or trained,
	// so that an update would only hide it. For a new golden, it says that the build has a serious finding.
	PipelineFault bool `json:"pipeline_fault,omitempty"`
	// Audit is set by an audit, whose result has no metrics.
	Audit *AuditReport `json:"audit,omitempty"`
	// Warnings deserve a look whatever the verdict.
	Warnings []string `json:"warnings,omitempty"`
	// Accept is the command that accepts what changed. It is empty if nothing moved
	// beyond its slack, and if a limit forbids an update.
	Accept string `json:"accept,omitempty"`
	// Written reports whether the golden file was written.
	Written bool `json:"written"`
	// Proposed is the golden's content as an update leaves it.
	Proposed []byte `json:"-"`
}

// Metric returns the metric of that name, and whether the result holds a value for it.
// For a product that is the whole run's or, if only its binaries have one, the first binary's.
func (r *Result) Metric(name string) (Metric, bool) {
	for _, m := range r.Metrics {
		if m.Name == name {
			return m, m.Status != Unavailable
		}
	}
	return Metric{}, false
}

// Failures returns the metrics that make the verdict a regression.
func (r *Result) Failures() []Metric {
	return slices.DeleteFunc(slices.Clone(r.Metrics), func(m Metric) bool { return !m.Status.Failed() })
}

// A Metric is one figure, and how it fared.
type Metric struct {
	Name string `json:"name"`
	// Binary is the name of the product's binary that the figure is of. It is empty for one of the whole run.
	Binary string  `json:"binary,omitempty"`
	Value  float64 `json:"value"` // shares are fractions of 1
	Status Status  `json:"status"`
	// Reason says why the metric is Unavailable or Excused, why a ratio that Regressed was not
	// excused, or that a run of noise Updated its slack.
	Reason        string `json:"reason,omitempty"`
	Meaning       string `json:"meaning"`
	HigherIsWorse bool   `json:"higher_is_worse"`

	// Line is the golden's line for the metric. Without a golden it is 0, like all that follows.
	Line     int     `json:"line,omitempty"`
	Baseline float64 `json:"baseline"`
	Slack    string  `json:"slack,omitempty"` // as the golden spells it
	// Allowed is the worst value that passes both slack and limit. It is nil for a
	// metric that is only watched.
	Allowed *float64 `json:"allowed,omitempty"`
	// Moved says that the value has left its slack or, if it is only watched, its usual noise.
	Moved bool `json:"moved,omitempty"`
	// Blame holds the five functions most to blame for a failure, worst first.
	Blame []Culprit `json:"blame,omitempty"`
}

// A Binary is one of a product's.
type Binary struct {
	// Path leads to it from the golden, and File, if it ran, from the working directory.
	Path string `json:"path"`
	File string `json:"-"`
	// Name is its file's name, or its Path if another binary has that name too.
	Name string `json:"name"`
	Ran  bool   `json:"ran"`
	// Instructions is what it executed in this run, and Baseline in the golden's. That is 0 if it is new.
	Instructions float64 `json:"instructions"`
	Baseline     float64 `json:"baseline,omitempty"`
	// Compiler is empty and PGO, which says whether that had a profile, is nil if the binary does not say.
	Compiler string `json:"compiler,omitempty"`
	PGO      *bool  `json:"pgo,omitempty"`
	Bolt     bool   `json:"bolt,omitempty"`
	// Probabilities says that it holds the compiler's branch probabilities.
	Probabilities bool `json:"probabilities,omitempty"`
}

// A Cost is one of the cost metrics.
type Cost struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	// Baseline is the golden's value. It is 0 if that is not known.
	Baseline float64 `json:"baseline,omitempty"`
}

// A Status is how a metric fared.
type Status string

// The statuses.
const (
	Watched     Status = "watched"     // shown, and not judged
	Unavailable Status = "unavailable" // the inputs do not allow it
	Held        Status = "ok"          // within what is allowed
	Improved    Status = "improved"    // better by more than the slack
	Excused     Status = "excused"     // beyond the slack, for a harmless reason
	Updated     Status = "updated"     // beyond the slack, and accepted by this run
	Regressed   Status = "regressed"   // worse by more than the slack
	OverLimit   Status = "over-limit"  // worse than the limit
)

// Failed reports whether the status fails the gate.
func (s Status) Failed() bool { return s == Regressed || s == OverLimit }

// A Culprit is a function that is to blame.
type Culprit struct {
	Function string `json:"function"` // demangled, and cut short if it is very long
	Symbol   string `json:"symbol"`
	// File and Line locate its worst spot, if the binary has DWARF.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Detail string `json:"detail"`
}

// A Cause is a likely reason for a regression.
type Cause struct {
	ID       string `json:"id"` // such as "not-applied"
	Summary  string `json:"summary"`
	NextStep string `json:"next_step"`
}
