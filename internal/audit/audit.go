// Package audit finds what is wrong with one build, needing no golden. It is pure: its
// findings follow from a snapshot.
//
// Each [Check] is a value that says what it looks for, which families it reads, and which other
// checks it gives way to. A fault states its evidence, and where the evidence fits several
// mistakes, its next step names them all.
package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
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
	BoltSkipped     ID = "bolt-skipped"
	TrainingMissed  ID = "training-missed"
)

// A Fault is something that is wrong with the build. Users see it as a finding.
type Fault struct {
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

// Finding returns the fault as users see it.
func (f Fault) Finding() api.Finding {
	const mostFunctions = 100 // a stale profile can touch thousands, and demangling is slow
	finding := api.Finding{
		Cause:   api.Cause{ID: string(f.ID), Summary: f.Summary, NextStep: f.NextStep},
		Share:   metric.Round(f.Share),
		Serious: !f.Minor,
	}
	for _, name := range f.Symbols[:min(len(f.Symbols), mostFunctions)] {
		finding.Functions = append(finding.Functions, symbol.Display(name))
	}
	return finding
}

// Options adjust an audit.
type Options struct {
	// WantBolt makes it a finding that the binary has not been through BOLT.
	WantBolt bool
	// Exempt, if set, names the functions to leave out of findings.
	Exempt func(symbol string) bool
	// Work, if set, says where a real run spent its time. A check leaves it out: a golden
	// has metrics for what training missed, and those can tell old from new.
	Work *snapshot.Work
}

const (
	// leastShare is the share of hot code below which a fault is not reported.
	leastShare = snapshot.HotShare
	// seriousShare is the share from which it fails an audit. PGO gains about a tenth, so a
	// smaller loss costs under a thousandth of the run time.
	seriousShare = 0.01
	// most is the share from which a fault is said to be all through the program.
	most = 0.5
)

// An auditor is one check's view of a snapshot, and gathers what that check finds.
type auditor struct {
	*snapshot.Snapshot
	Options
	tools  toolchain.Toolchain
	faults []Fault
	// claimed holds the functions, without their paths, that this check or one that it gives way to has named.
	claimed map[string]bool
	// settles says that such a check accounts for every function without counts.
	settles bool
}

// Faults returns what is wrong with a build, the weightiest first.
func Faults(s *snapshot.Snapshot, options Options) (faults []Fault) {
	done := map[*Check]*auditor{}
	var run func(*Check) *auditor
	run = func(check *Check) *auditor {
		if done[check] != nil {
			return done[check]
		}
		a := &auditor{Snapshot: s, Options: options, tools: toolchain.Of(s.Facts.Compiler), claimed: map[string]bool{}}
		for _, other := range check.givesWayTo {
			earlier := run(other)
			a.settles = a.settles || earlier.settles
			maps.Copy(a.claimed, earlier.claimed)
		}
		if !a.settles {
			check.run(a)
		}
		done[check] = a
		return a
	}
	for _, check := range Checks {
		faults = append(faults, run(check).faults...)
	}
	slices.SortStableFunc(faults, func(x, y Fault) int {
		return cmp.Or(cmp.Compare(metric.FlagOf(x.Minor), metric.FlagOf(y.Minor)), cmp.Compare(y.Share, x.Share))
	})
	return faults
}

// add records a finding, unless it touches next to nothing.
func (a *auditor) add(f Fault) {
	if f.Share < leastShare {
		return
	}
	f.Share = min(f.Share, 1)
	f.Minor = f.Minor || f.Share < seriousShare
	for _, name := range f.Symbols {
		a.claimed[withoutPath(name)] = true
	}
	a.faults = append(a.faults, f)
}

// open reports whether a function may still be named by a finding.
func (a *auditor) open(name string) bool {
	return !a.claimed[withoutPath(name)] && (a.Exempt == nil || !a.Exempt(name))
}

// stillOpen returns those of the functions that a finding may still name, in their order.
func (a *auditor) stillOpen(funcs []snapshot.Suspect) []snapshot.Suspect {
	return slices.DeleteFunc(slices.Clone(funcs), func(fn snapshot.Suspect) bool { return !a.open(fn.Symbol) })
}

func withoutPath(name string) string {
	_, rest := symbol.SplitPath(name)
	return rest
}

func listed(symbols []string) string {
	return symbol.List(symbols, func(name string) string { return name })
}

func symbolsOf(suspects []snapshot.Suspect) (symbols []string) {
	for _, s := range suspects {
		symbols = append(symbols, s.Symbol)
	}
	return symbols
}

func isGCC(s *snapshot.Snapshot) bool { return strings.HasPrefix(s.Facts.Compiler, "GCC") }

// codeGeneration lists what a profile that the compiler did not apply can make worse.
var codeGeneration = []string{
	string(metric.Cost), string(metric.Accuracy), string(metric.Layout), metric.UnappliedShare, metric.ResizedShare,
	metric.GoInlinedShare, metric.GCCHotPlacedShare,
}

func explaining(more ...string) []string { return slices.Concat(codeGeneration, more) }
