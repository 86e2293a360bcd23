package summary

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// A Run is the profile of one training run.
type Run struct {
	Name    string
	Profile *counts.Profile
}

// A Contribution is the hot code that one run alone covers.
type Contribution struct {
	Run string
	// Funcs holds the functions with such code, by its share of the run's counts.
	Funcs []snapshot.Suspect
	// Unseen names those of them that no other run enters at all.
	Unseen map[string]bool
}

const (
	// hotShare is the part of a run's counts that its hot counters make up, as LLVM has it.
	hotShare = 0.99
	// coveredShare is wider, so that a counter at the edge of hot in two like runs is not taken for one's own.
	coveredShare = 0.9999
	// leastShown is the share of a run's counts from which a function is worth a line.
	leastShown = snapshot.HotShare
)

// A counter is one of a function's, or a line of it in a profile of samples.
type counter struct {
	name  string
	hash  uint64
	index uint32
}

// Contributions says, for each run, what is hot in it and cold or absent in every other. Each
// run is weighed by itself, so that a short one counts as much as a long one.
func Contributions(runs []Run) []Contribution {
	all := make([][]weighed, len(runs))
	covering, entering := map[counter]int{}, map[string]int{}
	for i, run := range runs {
		all[i] = weigh(run.Profile)
		entered := map[string]bool{}
		for _, w := range all[i] {
			entered[w.name] = true
			if w.before < coveredShare {
				covering[w.counter]++
			}
		}
		for name := range entered {
			entering[name]++
		}
	}
	contributions := make([]Contribution, len(runs))
	for i, run := range runs {
		shares, unseen := map[string]float64{}, map[string]bool{}
		for _, w := range all[i] {
			if w.before < hotShare && covering[w.counter] == 1 {
				shares[w.name] += w.share
				unseen[w.name] = entering[w.name] == 1
			}
		}
		contributions[i] = Contribution{run.Name, snapshot.Ranked(shares), unseen}
	}
	return contributions
}

// weighed is a counter with its share of a run's counts, and that of all larger counters.
type weighed struct {
	counter
	share, before float64
}

// weigh returns a profile's counters above 0, the largest first.
func weigh(p *counts.Profile) (all []weighed) {
	sums := map[counter]float64{}
	var order []counter
	var total float64
	for i := range p.Records {
		r := &p.Records[i]
		if r.SoundSum() == 0 {
			continue
		}
		c := counter{name: string(r.Name), hash: r.Hash}
		for j, n := range r.Counts {
			c.index = uint32(j)
			if j < len(r.Lines) {
				c.index = r.Lines[j]
			}
			if n > 0 && sums[c] == 0 {
				order = append(order, c)
			}
			sums[c] += float64(n)
			total += float64(n)
		}
	}
	for _, c := range order {
		all = append(all, weighed{counter: c, share: sums[c] / total})
	}
	slices.SortStableFunc(all, func(a, b weighed) int { return cmp.Compare(b.share, a.share) })
	var sum float64
	for i := range all {
		all[i].before = sum
		if i > 0 && all[i].share == all[i-1].share { // equal counters are equally hot
			all[i].before = all[i-1].before
		}
		sum += all[i].share
	}
	return all
}

// WriteContributions prints what each run alone covers.
func WriteContributions(out io.Writer, contributions []Contribution) {
	const mostFuncs = 10
	fmt.Fprintln(out, "Hot code that each run alone covers, as a share of that run's counts:")
	spare := 0
	for _, c := range contributions {
		if len(c.Funcs) == 0 {
			fmt.Fprintf(out, "\n%s: none\n", text.Printable(c.Run))
			spare++
			continue
		}
		fmt.Fprintf(out, "\n%s: %s, in %s\n", text.Printable(c.Run), text.Percent(snapshot.Weigh(c.Funcs)), text.Plural(len(c.Funcs), "function"))
		for i, fn := range c.Funcs {
			if i > 0 && (i == mostFuncs || fn.Weight < leastShown) {
				fmt.Fprintf(out, "%9s  and %d more\n", "", len(c.Funcs)-i)
				break
			}
			how := "paths that are cold in the other runs"
			if c.Unseen[fn.Symbol] {
				how = "no other run enters it"
			}
			fmt.Fprintf(out, "%9s  %s (%s)\n", text.Percent(fn.Weight), text.Printable(symbol.Display(fn.Symbol)), how)
		}
	}
	if spare > 1 {
		fmt.Fprintln(out, "\nRuns with none may cover for each other. Leave out one at a time, and ask again.")
	}
}
