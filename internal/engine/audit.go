package engine

import (
	"errors"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Audit says how a binary was built, and whether its profile really reached it.
func Audit(in api.Inputs, options api.AuditOptions) (result *api.Result, err error) {
	if in.Binary == "" && (len(in.Profdata) == 0 || options.Bolt) {
		return nil, errors.New("nothing to audit: give --binary, and its --profdata if you have it")
	}
	families := func(*measure.Meter) []metric.Family { return audit.Needs() }
	err = withRun(in, families, func(r *run) error {
		result = audited(in, r.now, options)
		return nil
	})
	return result, err
}

func audited(in api.Inputs, s *snapshot.Snapshot, options api.AuditOptions) *api.Result {
	report := &api.AuditReport{Findings: []api.Finding{}, Unknown: audit.Unknowns(s)}
	result := &api.Result{Inputs: in, Verdict: api.Pass, Audit: report, Warnings: s.Warnings}
	if s.Binary.Given {
		report.Build = buildOf(s)
	}
	for _, f := range audit.Faults(s, audit.Options{WantBolt: options.Bolt}) {
		finding := f.Finding()
		if finding.Serious {
			result.Verdict = api.Regression
			result.PipelineFault = true
		}
		report.Findings = append(report.Findings, finding)
	}
	return result
}

func buildOf(s *snapshot.Snapshot) *api.Build {
	making := s.Binary.Making
	b := &api.Build{Compiler: s.Facts.Compiler, PGOEvidence: making.PGOEvidence, Bolt: making.Bolted, Stripped: making.Stripped}
	if strings.HasPrefix(s.Facts.OptLevel, "-O") {
		b.OptLevel = s.Facts.OptLevel
	}
	if making.PGO != snapshot.Unknown {
		withProfile := making.PGO == snapshot.Yes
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
