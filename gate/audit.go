package gate

import (
	"errors"
	"strings"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// AuditOptions adjust an audit.
type AuditOptions struct {
	// Bolt makes it a finding that the binary has not been through BOLT.
	Bolt bool
}

// An AuditReport says how a binary was built, and what is wrong with that.
type AuditReport struct {
	// Build is nil without a binary.
	Build *Build `json:"build,omitempty"`
	// Findings come the weightiest first. A healthy build has none.
	Findings []Finding `json:"findings"`
	// Unknown says what the audit could not tell, and what would let it.
	Unknown []string `json:"unknown,omitempty"`
}

// A Build is how a binary was made.
type Build struct {
	Compiler string `json:"compiler,omitempty"`  // as in "clang 22.1.8"; empty if it does not say
	OptLevel string `json:"opt_level,omitempty"` // as in "-O2"; empty if it does not say
	// PGO says whether the compiler had a profile. It is nil if the binary does not say.
	PGO         *bool  `json:"pgo"`
	PGOEvidence string `json:"pgo_evidence,omitempty"`
	Bolt        bool   `json:"bolt"`
	// Instrumented names the tools whose counters it still has: "LLVM", "GCC" or "BOLT".
	Instrumented []string `json:"instrumented,omitempty"`
	Stripped     bool     `json:"stripped"`
	// MatchedShare is go.matched_share: how much of a Go profile's hot calls the binary has. It is nil without one.
	MatchedShare *float64 `json:"matched_share,omitempty"`
}

// A Finding is a fault of a build. Its ID is the one that it has as the cause of a regression.
type Finding struct {
	Cause
	// Share is the part of the hot code that it touches, as a fraction of 1.
	Share float64 `json:"share"`
	// Serious says that it fails the audit.
	Serious bool `json:"serious"`
	// Functions are the hottest of those that it touches. A fault of the whole build has none.
	Functions []string `json:"functions,omitempty"`
}

// mostFunctions is how many functions a finding lists.
const mostFunctions = 100

// Audit says how a binary was built, and whether its profile really reached it. It needs
// no golden. A binary is enough, and profdata or a trace lets it say more. The verdict is
// [Regression] if a finding is serious.
func Audit(in Inputs, options AuditOptions) (result *Result, err error) {
	if in.Binary == "" && (len(in.Profdata) == 0 || options.Bolt) {
		return nil, errors.New("nothing to audit: give --binary, and its --profdata if you have it")
	}
	err = withRun(in, measure.Audited, func(r *run) error {
		result = audited(in, r.snapshot, options)
		return nil
	})
	return result, err
}

func audited(in Inputs, s *metric.Snapshot, options AuditOptions) *Result {
	report := &AuditReport{Findings: []Finding{}, Unknown: audit.Unknowns(s)}
	result := &Result{Inputs: in, Verdict: Pass, Audit: report, Warnings: s.Warnings}
	if s.Binary.Given {
		report.Build = buildOf(s)
	}
	for _, f := range audit.Findings(s, audit.Options{WantBolt: options.Bolt}) {
		finding := Finding{Cause: Cause{string(f.ID), f.Summary, f.NextStep}, Share: metric.Round(f.Share), Serious: !f.Minor}
		for _, name := range f.Symbols[:min(len(f.Symbols), mostFunctions)] {
			finding.Functions = append(finding.Functions, symbol.Display(name))
		}
		if finding.Serious {
			result.Verdict = Regression
			result.PipelineFault = true
		}
		report.Findings = append(report.Findings, finding)
	}
	return result
}

func buildOf(s *metric.Snapshot) *Build {
	making := s.Binary.Making
	b := &Build{Compiler: s.Facts.Compiler, PGOEvidence: making.PGOEvidence, Bolt: making.Bolted, Stripped: making.Stripped}
	if strings.HasPrefix(s.Facts.OptLevel, "-O") {
		b.OptLevel = s.Facts.OptLevel
	}
	if making.PGO != metric.Unknown {
		withProfile := making.PGO == metric.Yes
		b.PGO = &withProfile
	}
	if reading, ok := s.Reading(metric.GoMatchedShare); ok {
		share := metric.Round(reading.Value)
		b.MatchedShare = &share
	}
	for _, found := range making.Instrumentation {
		b.Instrumented = append(b.Instrumented, found.Tool)
	}
	return b
}
