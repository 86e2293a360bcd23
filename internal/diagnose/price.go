package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/shift"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// price words what the run costs. If a cost failed, it says by how much and where that arose.
func (q *inquiry) price() string {
	var sentences []string
	var said string // where the sentence before put most of its rise
	for _, cost := range q.rises() {
		subject, where := "The run", q.whereMost(cost.Cost)
		if where == said {
			where = ""
		} else {
			said = where
		}
		if cost.binary != nil {
			subject = cost.binary.Name
			where = fmt.Sprintf(", which adds %s to the run's", text.Percent(metric.Ratio(cost.Value-cost.Rule.Baseline, q.Base.Value(cost.Metric))))
		}
		if sentences != nil {
			subject = "It"
		}
		sentence := fmt.Sprintf("%s %s %s more %s%s", subject, cost.Verb, strings.TrimPrefix(text.Change(cost.Change()), "+"), cost.Noun, where)
		if cost.Rule.Baseline == 0 || cost.Change() <= 0 {
			sentence = fmt.Sprintf("%s %s %s %s, which is more than the golden allows", subject, cost.Verb, text.Count(cost.Value), cost.Noun)
		}
		if places := q.places(cost.blame); places != "" {
			sentence += ": " + places
		}
		sentences = append(sentences, sentence+".")
	}
	if sentences == nil {
		return Price(q.Set)
	}
	return strings.Join(sentences, " ")
}

// Price words what a run costs and, where the golden knows, how that changed. It is empty without an exact trace.
func Price(s *changes.Set) string {
	var parts []string
	for _, cost := range s.Costs() {
		if cost.Rule.Baseline > 0 {
			parts = append(parts, fmt.Sprintf("%s %s %s (%s)", cost.Verb, text.Count(cost.Value), cost.Noun, text.Change(cost.Change())))
		}
	}
	if parts == nil {
		for _, currency := range snapshot.Currencies {
			if reading, measured := s.Reading(currency.Metric); measured && len(parts) < 2 {
				parts = append(parts, fmt.Sprintf("%s %s %s", currency.Verb, text.Count(reading.Value), currency.Noun))
			}
		}
	}
	if parts == nil {
		return ""
	}
	return "The run " + text.List(parts) + "."
}

// leastPart is the part of a rise below which a function is not worth a place in a sentence on it.
const leastPart = 0.2

// places words where most of a rise arose, as in "+39.1 M in parse (blocks.c:412)". A function
// that adds under a fifth of what the worst one does is left to the list of those to blame.
func (q *inquiry) places(culprits []snapshot.Suspect) string {
	const most = 3
	var places []string
	names := shortNames(culprits)
	for i, c := range culprits[:min(len(culprits), most)] {
		if c.Weight < leastPart*culprits[0].Weight {
			break
		}
		place := fmt.Sprintf("%s in %s", text.Signed(c.Weight, text.Count), names[i])
		if file, line := q.locate(c.Addr); file != "" {
			place += fmt.Sprintf(" (%s:%d)", path.Base(file), line)
		}
		places = append(places, place)
	}
	return text.List(places)
}

func shortNames(suspects []snapshot.Suspect) []string {
	symbols := make([]string, len(suspects))
	for i, suspect := range suspects {
		symbols[i] = suspect.Symbol
	}
	return symbol.Distinct(symbols)
}

// costlier returns the functions that cost more than in the golden, beyond what only moved
// into them, the largest rise first.
func (q *inquiry) costlier(currency snapshot.Currency) []*shift.FuncShift {
	before := q.Base.Funcs[metric.Cost]
	if !slices.ContainsFunc(before, func(fn snapshot.Row) bool { return *currency.Of(&fn) > 0 }) {
		return nil
	}
	// The golden lists only hot functions, so of any other the old cost is known only to have been small.
	mostUnlisted := snapshot.ClearlyHot * q.Base.Value(currency.Metric)
	return slices.DeleteFunc(shift.Between(before, q.Now.Funcs[metric.Cost], currency, q.Now.Binary.Graph), func(f *shift.FuncShift) bool {
		unknown := f.Was.Key == "" && f.New <= mostUnlisted
		return f.Change() <= 0 || unknown || f.Is.Unnamed || q.Base.Ignore.Matches(f.Is.Symbol)
	})
}

// blameCost returns the functions whose cost rose most: in one binary of a product, or anywhere if that is nil.
func (q *inquiry) blameCost(currency snapshot.Currency, binary *changes.Part) []snapshot.Suspect {
	funcs := slices.DeleteFunc(q.costlier(currency), func(f *shift.FuncShift) bool {
		return binary != nil && q.PartAt(f.Is.Spots.Executed) != binary
	})
	return worthNaming(snapshot.Worst(len(funcs), func(i int) float64 { return funcs[i].Change() }, func(i int) snapshot.Suspect {
		f := funcs[i]
		detail := fmt.Sprintf("%s %s: ", text.Signed(f.Change(), text.Count), currency.Noun)
		if f.Was.Key == "" {
			detail += text.Count(f.New) + ", and it was not among the golden's hot functions"
		} else {
			detail += text.Count(f.Old) + " → " + text.Count(f.New)
		}
		if f.Moved > 0 {
			detail += fmt.Sprintf("; %s of that only moved here from %s", text.Count(f.Moved), symbol.Names(f.From))
		}
		return snapshot.Suspect{Symbol: f.Is.Symbol, Addr: f.Is.Spots.Executed, Detail: detail + q.editedRemark(f.Key)}
	}))
}

// costCause is the last resort: it names the functions, and says of them only what is known.
func (q *inquiry) costCause() *lead {
	failed := q.rises()
	if len(failed) == 0 || len(failed[0].blame) == 0 || q.SameCode() {
		return nil
	}
	cost, worst := failed[0], failed[0].blame[0]
	summary := fmt.Sprintf("%s %s %s more %s than in the golden's run, the largest rise of any function.",
		shortNames(cost.blame)[0], cost.Verb, text.Count(worst.Weight), cost.Noun)
	if slices.Contains(q.Source.Edited, symbol.Key(worst.Symbol)) {
		summary += " It was edited since."
	}
	cause := &lead{
		ID: "cost-rose", explains: families(metric.Cost),
		Summary:  "The function " + summary,
		NextStep: "Look for a change in that function, in what calls it or is inlined into it, or in its flags. `pgogate diff` compares two builds function by function.",
	}
	if binary := q.PartAt(worst.Addr); binary != nil {
		aboutBinary(cause, binary)
	} else {
		askForProfile(cause, Dearest(q.Set))
	}
	return cause
}

// lostInliningCause finds hot functions that are called now, and ran only inlined in the golden's build.
func (q *inquiry) lostInliningCause() *lead {
	listed := changes.ByKey(q.Base.Funcs[metric.Cost])
	if len(listed) == 0 {
		return nil
	}
	// A function that the golden's profdata knew as hot, and its run did not, had been inlined.
	wasTrained := map[string]bool{}
	for _, f := range q.Counted {
		wasTrained[f.Was.Key] = f.Was.Missing == 0 && f.Was.Size == 0
	}
	// Where the source is the same and so is the workload, that holds for every function that has turned up.
	sameSource := !q.Source.Changed && q.Base.Facts.Source != "" && q.Base.Facts.Source == q.Now.Facts.Source
	var names []string
	var calls float64
	for _, fn := range q.Now.Funcs[metric.Cost] {
		_, ranBefore := listed[fn.Key]
		if !ranBefore && fn.Share >= snapshot.ClearlyHot && fn.Calls > 0 && (wasTrained[fn.Key] || sameSource && q.sameWorkload()) {
			names = append(names, fn.Symbol)
			calls += fn.Calls
		}
	}
	// A call and its return are two taken branches. Those must make up a good part of what the run has gained.
	const goodPart = 0.25
	added := q.Value(metric.TakenBranches) - q.Base.Value(metric.TakenBranches)
	if names == nil || added <= 0 || 2*calls < goodPart*added || q.SameCode() {
		return nil
	}
	return &lead{
		ID: "not-inlined", explains: worseCode(),
		Summary:  fmt.Sprintf("Calls are no longer inlined: the run makes %s calls of %s, and the golden's made next to none.", text.Count(calls), symbol.Names(names)),
		NextStep: "Check that link-time optimisation is still on, if the build had it, and look for a new noinline attribute or a callee that has grown.",
	}
}

// sameWorkload reports whether the run executes about as many conditional jumps as the golden's. Inlining hardly moves those.
func (q *inquiry) sameWorkload() bool {
	const about = 1.5
	work, known := q.Work()
	return known && work < about && work > 1/about
}
