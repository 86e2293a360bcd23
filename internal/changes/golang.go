package changes

import (
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// NewGoProfile reports whether Go's profile is another recording than the golden's. One that has
// only followed the source is the same.
func (s *Set) NewGoProfile() bool { return Differ(s.Base.Facts.GoProfile, s.Now.Facts.GoProfile) }

func (s *Set) sameGoProfile() bool { return s.Base.Facts.GoProfile != "" && !s.NewGoProfile() }

// OwnValue returns the value that a metric would have beside a golden of this very build. It
// differs from [Set.Value] for those of Go's metrics that take the golden's calls into account.
func (s *Set) OwnValue(name string) float64 {
	switch name {
	case metric.GoInlinedShare:
		return s.Now.Readings[name].Value
	case metric.GoMatchedShare:
		share := s.Now.Readings[name].Value
		for _, miss := range s.Now.Go.Misses {
			if s.Base.Ignore.Matches(miss.Symbol) {
				share += miss.Weight
			}
		}
		return min(1, share)
	}
	return s.Value(name)
}

// GoMisses returns the hot calls that do not match, less those whose mismatch is known to cost nothing.
//
// It costs nothing if the same profile gave the same machine code, or gave the same decisions for
// all calls of the caller. A comment above a call that can never be inlined does that.
func (s *Set) GoMisses() []snapshot.Miss {
	if !s.sameGoProfile() {
		return s.Now.Go.Misses
	}
	before, now := ByKey(s.Base.Funcs[metric.GoCalls]), ByKey(s.Now.Funcs[metric.GoCalls])
	return slices.DeleteFunc(slices.Clone(s.Now.Go.Misses), func(miss snapshot.Miss) bool {
		was := before[miss.Call]
		return s.SameCode() || was.Missed == 0 && was.Hash != "" && was.Hash == now[miss.Call].Hash
	})
}

// goMatchedShare counts a harmless miss as a match, though not as an improvement.
func (s *Set) goMatchedShare() float64 {
	counted := func(misses []snapshot.Miss) (share float64) {
		for _, miss := range misses {
			if !s.Base.Ignore.Matches(miss.Symbol) {
				share += miss.Weight
			}
		}
		return share
	}
	return s.raised(metric.GoMatchedShare, s.OwnValue(metric.GoMatchedShare), counted(s.Now.Go.Misses)-counted(s.GoMisses()))
}

// raised adds to a value, up to the metric's baseline.
func (s *Set) raised(name string, value, by float64) float64 {
	return max(value, min(value+by, s.Base.Value(name)))
}

// A GoCall is a hot call in the golden's build and in this one.
type GoCall struct {
	Was, Now snapshot.Row
	// Lost is the share of the golden's hot calls that was inlined here and no longer is, though it
	// matches. It is negative for a gain.
	Lost float64
}

// GoCalls returns the calls that are hot in both the golden's profile and this one.
//
// A new profile may get a caller inlined, whose copy then lacks the inlining that the profile gave it.
// That is chance, so there only the decisions in callers' own code are compared.
func (s *Set) GoCalls() (calls []GoCall) {
	decided := func(r snapshot.Row) (inlined, all float64) {
		if s.NewGoProfile() {
			return r.Granted, r.Granted + r.Denied
		}
		return r.Inlined, r.Share - r.Missed
	}
	now := ByKey(s.Now.Funcs[metric.GoCalls])
	for _, was := range s.Base.Funcs[metric.GoCalls] {
		is, hot := now[was.Key]
		if !hot {
			continue
		}
		call := GoCall{Was: was, Now: is}
		inlinedBefore, before := decided(was)
		if inlinedNow, all := decided(is); min(before, all) > snapshot.WarmShare {
			// A call that had a sample or two by luck must not weigh more than the other profile gives it.
			call.Lost = min(before, all) * (inlinedBefore/before - inlinedNow/all)
		}
		calls = append(calls, call)
	}
	return calls
}

// SharesGoCalls reports whether enough of the golden's inlined calls are hot in this profile to judge by.
func (s *Set) SharesGoCalls() bool {
	// Honest recordings of one workload share more than this, even if one has only 50 samples.
	const enough = 0.25
	var shared float64
	for _, call := range s.GoCalls() {
		shared += call.Was.Inlined
	}
	return shared >= enough*s.Base.Value(metric.GoInlinedShare)
}

// goInlinedShare compares the two builds on the same calls.
//
// Each recording makes other calls hot, which moves a build's own share as far as a fault would.
// So for a new one, the value is the baseline less what the calls in both profiles have lost. If
// too few are in both, the build's own share is all that there is to go by.
func (s *Set) goInlinedShare() float64 {
	own, calls := s.OwnValue(metric.GoInlinedShare), s.GoCalls()
	if s.NewGoProfile() {
		if !s.SharesGoCalls() {
			return own
		}
		var lost float64
		for _, call := range calls {
			lost += call.Lost
		}
		return max(0, s.Base.Value(metric.GoInlinedShare)-max(0, lost))
	}

	var unmatched float64
	var dilutions []float64
	for _, call := range calls {
		// A call that no longer matches is not inlined either, and go.matched_share judges that.
		if s.Base.Gates(metric.GoMatchedShare) {
			unmatched += max(0, min(call.Now.Missed-call.Was.Missed, call.Was.Inlined-call.Now.Inlined))
		}
		dilutions = append(dilutions, call.Was.Share/call.Now.Share)
	}
	// Following code into a helper adds the helper's call to the profile, which lowers all other shares alike.
	const rounding = 0.01
	if dilution := lowerMedian(dilutions); dilution > 1+rounding {
		unmatched += own * (dilution - 1)
	}
	return s.raised(metric.GoInlinedShare, own, unmatched)
}

// goProfile describes Go's, whose samples stay with a function's own lines wherever it is inlined.
func (s *Set) goProfile() *profile {
	bySamples := func(rows []snapshot.Row) []snapshot.Row {
		rows = slices.Clone(rows)
		for i := range rows {
			rows[i].Share = rows[i].Sampled
		}
		return rows
	}
	inProgram := keySet(s.Now.Go.Functions, symbol.GoProfileKey)
	p := &profile{
		Set: s, family: metric.Go,
		was: bySamples(s.Base.Funcs[metric.Go]), warm: bySamples(s.Now.Funcs[metric.Go]),
		removed:   func(key string) bool { return s.Now.Go.Functions != nil && !inProgram(key) },
		rewritten: func(*Pair) bool { return false },
	}
	before := s.Base.Value(metric.TotalCount)
	if before == 0 {
		before = s.Now.Go.Samples
	}
	p.leastShare = snapshot.FewGoSamples / min(before, s.Now.Go.Samples)
	switch {
	case s.sameGoProfile():
		p.was = nil // no sample is lost, whatever name it has now
	case p.lostTogether(before, s.Now.Go.Samples):
		p.leastShare = 0
	}
	return p
}

// lostTogether reports whether the functions that are each too small to be sure of are missing, as a
// group, far beyond chance. It takes the number of samples in the golden's profile and in this one.
//
// If both profiles are of the same work, each sample in a function is the golden's with the
// probability before / (before + now). A function with k samples there is missing here if all k are.
// Its first sample proves nothing, since a program has many functions that hardly ever get one.
func (p *profile) lostTogether(before, now float64) bool {
	const (
		deviations = 4
		// A program's work also varies in ways that sampling does not explain, as with the collector's.
		leastExcess = 0.15
	)
	warm := ByKey(p.warm)
	var missing, expected, variance float64
	for _, fn := range p.was {
		if fn.Share >= p.leastShare || p.removed(fn.Key) || p.Base.Ignore.Matches(fn.Key) {
			continue
		}
		chance := math.Pow(before/(before+now), max(0, fn.Share*before-1))
		expected += fn.Share * chance
		variance += fn.Share * fn.Share * chance * (1 - chance)
		if warm[fn.Key].Share < fn.Share/snapshot.ColdFactor {
			missing += fn.Share
		}
	}
	return missing-expected > max(leastExcess, deviations*math.Sqrt(variance))
}
