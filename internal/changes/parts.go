package changes

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// A Part is a binary of a product, in the golden and in this run.
type Part struct {
	// Path is the one that it has now or, if it did not run, in the golden. Name is what a message calls it.
	Path, Name string
	// Was is nil if the binary is new.
	Was *baseline.Baseline
	// Set is nil if it did not run. For a new binary, it compares with an empty baseline.
	*Set
	// Successor says that it is new by its name, and has taken the place of the binary that Was describes.
	Successor bool
	whole     *Set
}

// Ran reports whether this run executed the binary.
func (p *Part) Ran() bool { return p.Set != nil }

// Cost returns the binary's own part of a cost, in the golden's run and in this one.
func (p *Part) Cost(name string) (was, is float64) {
	if p.Ran() {
		is = p.Value(name)
	}
	switch {
	case p.Was == nil:
	case len(p.whole.Base.Parts) == 1: // a lone binary has no rule of its own for it
		was = p.whole.Base.Value(name)
	default:
		was = p.Was.Value(name)
	}
	return was, is
}

// Share returns the binary's share of the instructions, in the golden's run and in this one.
func (p *Part) Share() (was, is float64) {
	was, is = p.Cost(metric.Instructions)
	return metric.Ratio(was, p.whole.Base.Value(metric.Instructions)), metric.Ratio(is, p.whole.Value(metric.Instructions))
}

// Traded reports whether the change in the binary's cost is work that came from the other binaries,
// or went to them. Half is enough, since a call across binaries costs more than one within.
func (p *Part) Traded(name string) bool {
	was, is := p.Cost(name)
	var opposite float64
	for _, other := range p.whole.Parts {
		if before, now := other.Cost(name); (now-before)*(is-was) < 0 {
			opposite += before - now
		}
	}
	return is != was && opposite/(is-was) >= 0.5
}

// pairParts returns the binaries that ran, in the snapshot's order, and then the golden's others.
func (s *Set) pairParts() (parts []*Part) {
	// Binaries that differ only by a hash in their names pair in the order of their cost.
	was := slices.SortedStableFunc(slices.Values(s.Base.Parts), func(a, b *baseline.Baseline) int {
		return cmp.Compare(a.Value(metric.Instructions), b.Value(metric.Instructions))
	})
	for _, now := range s.Now.Parts {
		parts = append(parts, &Part{Path: now.Path, Set: &Set{Base: &baseline.Baseline{}, Now: now.Snapshot, product: s}, whole: s})
	}
	is := slices.SortedStableFunc(slices.Values(parts), func(a, b *Part) int {
		return cmp.Compare(a.Value(metric.Instructions), b.Value(metric.Instructions))
	})
	var oldPaths, newPaths []string
	for _, b := range was {
		oldPaths = append(oldPaths, b.Binary)
	}
	for _, p := range is {
		newPaths = append(newPaths, p.Path)
	}
	for i, earlier := range snapshot.PairParts(oldPaths, newPaths) {
		if earlier >= 0 {
			is[i].Was, is[i].Base = was[earlier], was[earlier]
		}
	}
	s.findSuccessor(parts)
	for _, p := range parts {
		p.compare()
	}
	for _, b := range s.Base.Parts {
		if !isPaired(b, parts) {
			parts = append(parts, &Part{Path: b.Binary, Was: b, whole: s})
			newPaths = append(newPaths, b.Binary)
		}
	}
	for _, p := range parts {
		p.Name = snapshot.PartName(p.Path, newPaths)
	}
	return parts
}

// isPaired reports whether one of the parts stands for a binary of the golden.
func isPaired(b *baseline.Baseline, parts []*Part) bool {
	return slices.ContainsFunc(parts, func(p *Part) bool { return p.Was == b })
}

// findSuccessor pairs the only new binary with the only one that no longer runs, if they do about as much
// work. So a binary that is renamed keeps its rules, and cannot lose its profile unseen on the way.
func (s *Set) findSuccessor(parts []*Part) {
	// Losing PGO or BOLT moves the instructions by far less than this factor.
	const about = 2
	stopped := slices.DeleteFunc(slices.Clone(s.Base.Parts), func(b *baseline.Baseline) bool { return isPaired(b, parts) })
	added := slices.DeleteFunc(slices.Clone(parts), func(p *Part) bool { return p.Was != nil })
	if len(stopped) != 1 || len(added) != 1 {
		return
	}
	p := added[0]
	was, _ := (&Part{Was: stopped[0], whole: s}).Cost(metric.Instructions)
	if is := p.Value(metric.Instructions); is < about*was && was < about*is {
		p.Was, p.Base, p.Successor = stopped[0], stopped[0], true
	}
}

// IsProduct reports whether the run is a product's, with parts.
func (s *Set) IsProduct() bool { return len(s.Now.Parts) > 0 }

// Product returns the product's set if this one is a part's, and else nil.
func (s *Set) Product() *Set { return s.product }

// OtherBinaries reports whether a binary has started or stopped running since the golden.
func (s *Set) OtherBinaries() bool {
	return slices.ContainsFunc(s.Parts, func(p *Part) bool { return p.Was == nil || !p.Ran() || p.Successor })
}

// PartAt returns the binary that an address of the snapshot lies in. It is nil unless there are several to tell apart.
func (s *Set) PartAt(addr uint64) *Part {
	if len(s.Parts) < 2 || addr == 0 {
		return nil
	}
	i, _ := snapshot.InPart(addr)
	return s.Parts[i]
}

// Gather returns what the binaries that ran have to say. Where there are several, each sentence
// names its binaries, and one that is the same for some of them comes once.
func Gather[T audit.Fault | snapshot.RecipeChange | string](s *Set, of func(*Set) []T, sentence func(*T) *string) (all []T) {
	binaries := map[string][]string{}
	for _, p := range s.Parts {
		if !p.Ran() {
			continue
		}
		for _, item := range of(p.Set) {
			said := *sentence(&item)
			if binaries[said] == nil {
				all = append(all, item)
			}
			binaries[said] = append(binaries[said], p.Name)
		}
	}
	for i := range all {
		if said := sentence(&all[i]); len(s.Parts) > 1 {
			*said = "In " + text.List(binaries[*said]) + ", " + text.Uncapitalise(*said)
		}
	}
	return all
}

func (s *Set) gatherFaults(of func(*Set) []audit.Fault) []audit.Fault {
	return Gather(s, of, func(f *audit.Fault) *string { return &f.Summary })
}

// takeFromParts sets what only a binary can say: how it was built, and what is wrong with that.
func (s *Set) takeFromParts() {
	s.Recipe = Gather(s, func(p *Set) []snapshot.RecipeChange { return p.Recipe }, func(c *snapshot.RecipeChange) *string { return &c.Summary })
	s.Findings = s.gatherFaults(func(p *Set) []audit.Fault { return p.Findings })
	s.NewFindings = s.gatherFaults(func(p *Set) []audit.Fault { return p.NewFindings })
}

// listing returns the baseline that lists the binary's hot functions, which for a part is the product's.
func (s *Set) listing() *baseline.Baseline { return cmp.Or(s.product, s).Base }

// fallInOneBinary returns how much less the worst-off binary of a product is trained, which longer
// training of another would hide in the sum. After an edit that is not known, since work may have moved.
func (s *Set) fallInOneBinary() (worst float64) {
	// A binary with less of the run than this has too few hot functions in the golden to go by.
	const leastShare = 0.05
	if !s.IsProduct() || s.Source.Changed {
		return 0
	}
	for _, p := range s.Parts {
		if share, _ := p.Share(); !p.Ran() || share < leastShare {
			continue
		}
		var was, is float64
		for _, f := range s.Source.Unedited {
			if p.hasCode(f.Now.Key) {
				was += f.Was.Count
				is += f.Now.Count
			}
		}
		worst = max(worst, metric.Ratio(was-is, was))
	}
	return worst
}
