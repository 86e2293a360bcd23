package engine

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Audit says how a binary was built, and whether its profile really reached it. If the binary
// does not show whether it had one, that is an error, which comes with a result.
func Audit(in api.Inputs, options api.AuditOptions) (*api.Result, error) {
	if in.Binary == "" && (len(in.Profdata) == 0 || options.Bolt) {
		return nil, errors.New("nothing to audit: give --binary, and its --profdata if you have it")
	}
	result, err := auditOne(in, "", options)
	if err != nil {
		return nil, err
	}
	return result, result.Err
}

// AuditAll audits files, and every program and library below folders. It returns a result for each,
// and for each architecture of a universal file. The inputs name what they have in common, and no binary.
func (e Engine) AuditAll(paths []string, in api.Inputs, options api.AuditOptions) (results []*api.Result) {
	var binaries []load.Shipped
	seen := map[load.Shipped]bool{}
	files := api.Files(in)
	for _, path := range paths {
		found, err := load.FindShipped(path)
		if err != nil {
			results = append(results, failedAudit(api.Inputs{Binary: path}, "", err))
		}
		for _, b := range found {
			if clean := (load.Shipped{Path: filepath.Clean(b.Path), Arch: b.Arch}); !seen[clean] {
				seen[clean] = true
				binaries = append(binaries, b)
				files = append(files, b.Path)
			}
		}
	}
	err := requireShareable(in, binaries)
	if err == nil && e.Approve != nil {
		err = e.Approve(files)
	}
	if err != nil {
		return []*api.Result{failedAudit(api.Inputs{}, "", err)}
	}
	for done, b := range binaries {
		if e.Progress != nil {
			e.Progress(b.Path, done, len(binaries))
		}
		in.Binary = b.Path
		result, err := auditOne(in, b.Arch, options)
		if err != nil {
			result = failedAudit(in, b.Arch, err)
		}
		results = append(results, result)
	}
	return results
}

// requireShareable refuses, for several binaries, the inputs that can belong to only one.
func requireShareable(in api.Inputs, binaries []load.Shipped) error {
	severalFiles := slices.ContainsFunc(binaries, func(b load.Shipped) bool { return b.Path != binaries[0].Path })
	switch {
	case severalFiles && (in.DebugFile != "" || len(in.Traces)+len(in.Profiles) > 0):
		return fmt.Errorf("found %d binaries, want one: a trace, a branch profile or a debug file belongs to a single binary", len(binaries))
	case len(binaries) > 1 && slices.Contains(in.Profdata, fileio.Stdin):
		return fmt.Errorf("found %d binaries and a profile on standard input, which can be read only once; pass it as a file", len(binaries))
	}
	return nil
}

func failedAudit(in api.Inputs, arch string, err error) *api.Result {
	return &api.Result{Inputs: in, Verdict: api.Error, Err: err, Audit: &api.AuditReport{Binary: in.Binary, Arch: arch, Findings: []api.Finding{}}}
}

func auditOne(in api.Inputs, arch string, options api.AuditOptions) (result *api.Result, err error) {
	if in.Command != nil || len(in.Binaries) > 0 {
		return nil, errors.New("found a command or its binaries among the inputs, want only files: an audit runs nothing")
	}
	err = fileio.Guard(func() error {
		// Recordings are read only for ELF files.
		binaries := load.Binaries{AnyFormat: len(in.Traces)+len(in.Profiles) == 0, Arch: arch}
		defer binaries.Close()
		loaded, err := load.All(in, &binaries)
		// Any record of a run tells an audit where the work is, whichever flag names it.
		if errors.As(err, new(load.SamplesError)) && !slices.Contains(in.Traces, fileio.Stdin) {
			in.Traces, in.Profiles = nil, slices.Concat(in.Traces, in.Profiles)
			loaded, err = load.All(in, &binaries)
		}
		if err != nil {
			return err
		}
		if err := loaded.RequireTraining(); err != nil {
			return err
		}
		r, err := newRun(subjectOf(in, loaded), audit.Needs())
		if err != nil {
			return err
		}
		work, err := r.parts[0].Work()
		if err != nil {
			return err
		}
		result = audited(in, r.now, work, options)
		result.Audit.Arch = arch
		return nil
	})
	return result, err
}

func audited(in api.Inputs, s *snapshot.Snapshot, work *snapshot.Work, options api.AuditOptions) *api.Result {
	report := &api.AuditReport{Binary: in.Binary, Findings: []api.Finding{}, Unknown: audit.Unknowns(s, work)}
	// An audit follows no function across builds, and says itself what stripping hides.
	warnings := slices.DeleteFunc(s.Warnings, func(warning string) bool { return strings.HasPrefix(warning, "the binary is stripped") })
	result := &api.Result{Inputs: in, Verdict: api.Pass, Audit: report, Warnings: warnings}
	if s.Binary.Given {
		report.Build = buildOf(s)
	}
	if work != nil && work.Lack == "" && s.Binary.PGO == snapshot.Yes {
		report.Training = &api.Training{
			Basis: work.Basis, UnprofiledShare: metric.Round(snapshot.Weigh(work.Unprofiled)), ColdShare: metric.Round(snapshot.Weigh(work.Cold)),
		}
	}
	for _, f := range audit.Faults(s, audit.Options{WantBolt: options.Bolt, Work: work}) {
		finding := f.Finding()
		if finding.Serious {
			result.Verdict = api.Regression
			result.PipelineFault = true
		}
		// With the profile, a check can see what the binary alone does not show.
		if f.ID == audit.NotApplied && report.Build.PGO == nil {
			report.Build.PGO, report.Build.PGOEvidence = new(false), "the profile's hot functions are not placed as hot"
		}
		report.Findings = append(report.Findings, finding)
	}
	onlyAboutBolt := options.Bolt && len(in.Profdata) == 0
	if result.Verdict == api.Pass && s.Binary.Given && s.Binary.PGO == snapshot.Unknown && !onlyAboutBolt {
		result.Verdict = api.Error
		result.Err = fileio.Errorf(in.Binary, "cannot tell whether a profile was applied: %s", audit.Remedy(s))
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
