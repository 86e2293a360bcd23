// Package audit finds what is wrong with one build, needing no golden. It is pure: its
// findings follow from a snapshot.
//
// Each kind of finding is one function in [checks]. A finding states its evidence, and
// where the evidence fits several faults, its next step names them all.
package audit

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/toolchain"
)

// An ID is a kind of finding. IDs are stable, and are also those of causes.
type ID string

// The kinds of finding.
const (
	Instrumented    ID = "instrumented"
	NotApplied      ID = "not-applied"
	PartlyApplied   ID = "partly-applied"
	ProfileMismatch ID = "profile-mismatch"
	StaleProfile    ID = "stale-profile"
	OtherProfile    ID = "other-profile"
	RoundMissing    ID = "round-missing"
	CorruptCounter  ID = "corrupt-counter"
	BoltMissing     ID = "bolt-missing"
	BoltIdle        ID = "bolt-idle"
)

// A Finding is a fault of the build.
type Finding struct {
	ID       ID
	Summary  string // sentences, with the evidence and the share
	NextStep string
	// Share is the part of the hot code that it touches.
	Share float64
	// Minor marks a finding that does not fail an audit: it touches little, or may be no fault.
	Minor bool
	// Symbols are the functions that it touches, hottest first. A fault of the whole build has none.
	Symbols []string
	// Explains lists the metrics, and the whole families, that it can make worse.
	Explains []string
}

// Options adjust an audit.
type Options struct {
	// WantBolt makes it a finding that the binary has not been through BOLT.
	WantBolt bool
	// Exempt, if set, names the functions to leave out of findings.
	Exempt func(symbol string) bool
}

const (
	// leastShare is the share of hot code below which a fault is not reported.
	leastShare = metric.HotShare
	// seriousShare is the share from which it fails an audit. PGO gains about a tenth, so a
	// smaller loss costs under a thousandth of the run time.
	seriousShare = 0.01
	// most is the share from which a fault is said to be all through the program.
	most = 0.5
)

// checks lists the tests. One that finds a fault of the whole build goes before those that
// would only find its symptoms.
var checks = []func(*auditor){
	(*auditor).checkInstrumentation,
	(*auditor).checkBolt,
	(*auditor).checkCounters,
	(*auditor).checkRounds,
	(*auditor).checkNames,
	(*auditor).checkProgram,
	(*auditor).checkGCCFiles,
	(*auditor).checkApplied,
	(*auditor).checkGCCNames,
	(*auditor).checkGoProgram,
	(*auditor).checkGoCalls,
	(*auditor).checkRustNames,
	(*auditor).checkOwnProfile,
	(*auditor).checkSecondRound,
	(*auditor).checkSamples,
	(*auditor).checkStaticPaths,
	(*auditor).checkSources,
	(*auditor).checkDiscarded,
	(*auditor).checkRemoved,
}

// An auditor gathers the findings of one snapshot.
type auditor struct {
	*metric.Snapshot
	Options
	tools    toolchain.Toolchain
	findings []Finding
	// claimed holds the functions that a finding names already, without their paths.
	claimed map[string]bool
	// settled is set once a finding accounts for every function without counts.
	settled bool
}

// Findings returns what is wrong with a build, the weightiest first.
func Findings(s *metric.Snapshot, options Options) []Finding {
	a := &auditor{Snapshot: s, Options: options, tools: toolchain.Of(s.Facts.Compiler), claimed: map[string]bool{}}
	for _, check := range checks {
		check(a)
	}
	slices.SortStableFunc(a.findings, func(x, y Finding) int {
		return cmp.Or(cmp.Compare(metric.FlagOf(x.Minor), metric.FlagOf(y.Minor)), cmp.Compare(y.Share, x.Share))
	})
	return a.findings
}

// add records a finding, unless it touches next to nothing.
func (a *auditor) add(f Finding) {
	if f.Share < leastShare {
		return
	}
	f.Share = min(f.Share, 1)
	f.Minor = f.Minor || f.Share < seriousShare
	for _, name := range f.Symbols {
		a.claimed[withoutPath(name)] = true
	}
	a.findings = append(a.findings, f)
}

// open reports whether a function may still be named by a finding.
func (a *auditor) open(name string) bool {
	return !a.claimed[withoutPath(name)] && (a.Exempt == nil || !a.Exempt(name))
}

func withoutPath(name string) string {
	_, rest := symbol.SplitPath(name)
	return rest
}

func listed(symbols []string) string {
	return symbol.List(symbols, func(name string) string { return name })
}

// codeGeneration lists what a profile that the compiler did not apply can make worse.
var codeGeneration = []string{
	string(metric.Cost), string(metric.Accuracy), string(metric.Layout), metric.UnappliedShare, metric.ResizedShare,
	metric.GoInlinedShare, metric.GCCHotPlacedShare,
}

func explaining(more ...string) []string { return slices.Concat(codeGeneration, more) }
