package changes

import (
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// audit finds what is wrong with the build, and which of that is new since the golden. A
// golden remembers a fault of the whole build by its ID, and one of functions in their rows.
func (s *Set) audit() {
	seen := *s.Now
	seen.Profdata.Missing = s.ownMissing()
	options := audit.Options{WantBolt: s.Base.Value(metric.WithBolt) == 1, Exempt: s.Base.Ignore.Matches}
	s.Findings = audit.Faults(&seen, options)
	if len(s.Findings) == 0 {
		return
	}
	seen.Go.Misses = s.GoMisses()
	known, missed := s.KnownFaulty(), s.knownMisses()
	options.Exempt = func(name string) bool {
		return known[symbol.Key(name)] || missed[symbol.GoProfileKey(name)] || s.Base.Ignore.Matches(name)
	}
	s.NewFindings = slices.DeleteFunc(audit.Faults(&seen, options), s.wasAccepted)
}

// FindingsFact returns what a golden of this build records of its findings.
func (s *Set) FindingsFact() string {
	if s.IsProduct() { // each part has its own
		return ""
	}
	var ids []string
	for _, f := range s.Findings {
		// Once an update has accepted the lack of BOLT, it is no longer wanted.
		if !f.Minor && f.ID != audit.BoltMissing {
			ids = append(ids, string(f.ID))
		}
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), " ")
}

// NewKinds returns the serious findings that are new, and of a kind that the golden's build did not
// have. Where a known kind spreads to more functions, the shares that measure it decide.
func (s *Set) NewKinds() []audit.Fault {
	if s.IsProduct() {
		return s.gatherFaults((*Set).NewKinds)
	}
	return slices.DeleteFunc(slices.Clone(s.NewFindings), func(f audit.Fault) bool {
		// Leaving out the known functions can turn up a kind that the whole build does not have.
		inBuild := slices.ContainsFunc(s.Findings, func(other audit.Fault) bool { return other.ID == f.ID && !other.Minor })
		return f.Minor || !inBuild || s.recorded(f)
	})
}

func (s *Set) recorded(f audit.Fault) bool {
	return slices.Contains(strings.Fields(s.Base.Facts.Findings), string(f.ID))
}

// KnownFaulty returns the keys of the functions that ran without their profile in the golden too.
func (s *Set) KnownFaulty() map[string]bool {
	known := map[string]bool{}
	for _, rows := range s.listing().Funcs {
		for _, fn := range rows {
			if fn.Unprofiled > snapshot.Mostly || fn.Missing > 0 || fn.Unapplied > 0 {
				known[snapshot.Unnumbered(fn.Key)] = true
			}
		}
	}
	return known
}

// knownMisses returns the keys of the Go functions that had most of their misses in the golden too,
// or that have too few for it to have listed them.
func (s *Set) knownMisses() map[string]bool {
	before := ByKey(s.Base.Funcs[metric.Go])
	known := map[string]bool{}
	for _, fn := range s.Now.Funcs[metric.Go] {
		known[fn.Key] = fn.Missed > 0 && (before[fn.Key].Missed > fn.Missed/2 || fn.Missed < snapshot.ClearlyHot)
	}
	return known
}

// wasAccepted reports whether the golden's own build had a finding.
func (s *Set) wasAccepted(f audit.Fault) bool {
	switch {
	case f.Symbols != nil:
		// What is left of it once the known functions are taken out is new, unless it lies in many too cold for a row.
		return s.recorded(f) && (f.Minor || s.coldInProduct(f.Symbols))
	case f.ID == audit.NotApplied:
		// Any golden may lack the rule build.pgo. Its entry counts then show whether it had a profile.
		unprofiled, named := s.listing().Rule(metric.UnprofiledShare)
		hadProfile := s.Base.Value(metric.WithPGO) == 1 || named && unprofiled.Baseline < snapshot.Mostly
		return s.recorded(f) || !hadProfile
	}
	return s.recorded(f)
}

// coldInProduct reports whether functions of a part are all too cold in the whole run for its golden to list them.
func (s *Set) coldInProduct(symbols []string) bool {
	if s.product == nil {
		return false
	}
	has := keySet(symbols, symbol.Key)
	return !slices.ContainsFunc(s.product.Now.Funcs[metric.Cost], func(fn snapshot.Row) bool { return fn.Share >= snapshot.ClearlyHot && has(fn.Key) })
}
