package quality

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/text"
)

// Options choose what a report covers.
type Options struct {
	Top        int // how many of the hottest functions; at least 1
	Percentile int // from 0 to 99
	// Verbosity 1 adds distributions and buckets, and 2 names the worst functions.
	Verbosity int
}

// Defaults are llvm-bolt's.
var Defaults = Options{Top: 1000, Percentile: 95}

// A figure picks one number of a score.
type figure[N uint64 | float64] func(*Score) N

// The six figures of the headline.
var (
	discontinuity figure[float64] = func(s *Score) float64 { return s.Discontinuity }
	callGap       figure[float64] = func(s *Score) float64 { return s.CallGap }
	weightedGap   figure[float64] = func(s *Score) float64 { return s.WeightedGap }
	worstGap      figure[float64] = func(s *Score) float64 { return s.WorstGap }
	padShare      figure[float64] = func(s *Score) float64 { return s.PadShare }
	throwShare    figure[float64] = func(s *Score) float64 { return s.ThrowShare }
)

func (f figure[N]) sorted(scores []Score) []N {
	values := make([]N, len(scores))
	for i := range scores {
		values[i] = f(&scores[i])
	}
	slices.SortFunc(values, cmp.Compare)
	return values
}

func (f figure[N]) percentile(scores []Score, p int) N { return f.sorted(scores)[len(scores)*p/100] }

func (r *Result) hottest(n int) []Score { return r.Scores[:min(n, len(r.Scores))] }

// Write writes the report in llvm-bolt's words. There must be a score.
func (r *Result) Write(w io.Writer, o Options) error {
	p := printer{Options: o}
	scores := r.hottest(o.Top)
	if o.Verbosity >= 2 {
		p.names = r.Profile.Names()
	}
	p.printf("BOLT-INFO: profile quality metrics for the hottest %d functions (reporting top %d%% values): ", len(scores), 100-o.Percentile)
	p.all(scores)
	const buckets = 5
	if size := len(scores) / buckets; o.Verbosity >= 1 && size > 0 {
		p.printf("Detailed stats for %d buckets, each with  %d functions:\n", buckets, size)
		for i := range buckets {
			bucket := scores[i*size : (i+1)*size]
			p.printf("----------------\n|   Bucket %d:  |\n----------------\n", i+1)
			p.printf("execution counts of the %d functions in the bucket: %d-%d\n", size, bucket[size-1].Exec, bucket[0].Exec)
			p.all(bucket)
		}
	}
	_, err := io.WriteString(w, p.out.String())
	return err
}

type printer struct {
	Options
	out   strings.Builder
	names []string // by function
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(&p.out, format, args...) }

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

func (p *printer) headline(scores []Score, f figure[float64]) string {
	return percent(f.percentile(scores, p.Percentile))
}

// offenders calls report with each function's name, at the verbosity that names functions.
func (p *printer) offenders(scores []Score, report func(s *Score, name string)) {
	for i := range scores {
		if p.Verbosity >= 2 {
			report(&scores[i], text.Printable(p.names[scores[i].Index]))
		}
	}
}

func distribution[N uint64 | float64](p *printer, title string, scores []Score, f figure[N], format func(N) string) {
	if p.Verbosity < 1 {
		return
	}
	values := f.sorted(scores)
	p.printf("%s\n  Length     : %d\n  MAX        : %s\n", title, len(values), format(values[len(values)-1]))
	for _, top := range [...]int{1, 5, 10, 20, 50, 80} {
		p.printf("  %-11s: %s\n", fmt.Sprintf("TOP %d%%", top), format(values[len(values)*(100-top)/100]))
	}
	p.printf("  MIN        : %s\n", format(values[0]))
}

func count(n uint64) string { return fmt.Sprint(n) }

// The figures from which llvm-bolt -v=2 names a function.
const (
	notableDiscontinuity = 0.05
	notableCallGap       = 0.5
	notableBlockGap      = 0.9
	notableThrowShare    = 0.05
)

func (p *printer) all(scores []Score) {
	p.continuity(scores)
	p.calls(scores)
	p.blocks(scores)
	p.exceptions(scores)
}

func (p *printer) continuity(scores []Score) {
	p.offenders(scores, func(s *Score, name string) {
		if s.Discontinuity >= notableDiscontinuity {
			p.printf("Non-trivial CFG discontinuity observed in function %s\n", name)
		}
	})
	p.printf("function CFG discontinuity %s; ", p.headline(scores, discontinuity))
	distribution(p, "\nabbreviations: EC = execution count, POS BBs = positive EC BBs\ndistribution of NUM(unreachable POS BBs) per function",
		scores, func(s *Score) uint64 { return s.Unreached }, count)
	distribution(p, "distribution of SUM_EC(unreachable POS BBs) per function", scores, func(s *Score) uint64 { return s.UnreachedCount }, count)
	distribution(p, "distribution of [(SUM_EC(unreachable POS BBs) / SUM_EC(all POS BBs))] per function", scores, discontinuity, percent)
}

func (p *printer) calls(scores []Score) {
	p.offenders(scores, func(s *Score, name string) {
		if s.Backflow {
			p.printf("BOLT WARNING: unexpected entry block CFG outflow < inflow in function %s\n", name)
		}
		if s.CallGap >= notableCallGap {
			p.printf("Non-trivial call graph gap of size %s observed in function %s\n", percent(s.CallGap), name)
		}
	})
	p.printf("call graph flow conservation gap %s; ", p.headline(scores, callGap))
	distribution(p, "\ndistribution of function entry flow conservation gaps", scores, callGap, percent)
}

func (p *printer) blocks(scores []Score) {
	p.offenders(scores, func(s *Score, name string) {
		if s.WorstGap >= notableBlockGap {
			p.printf("Non-trivial CFG gap observed in function %s\nWeighted gap: %s\n", name, percent(s.WeightedGap))
			p.printf("Worst gap: %s at BB with input offset: %#x\n", percent(s.WorstGap), s.WorstGapAt)
			p.printf("Worst gap (absolute value): %d at BB with input offset %#x\n", s.WorstDifference, s.WorstDifferenceAt)
		}
	})
	p.printf("CFG flow conservation gap %s (weighted) %s (worst); ", p.headline(scores, weightedGap), p.headline(scores, worstGap))
	distribution(p, "distribution of weighted CFG flow conservation gaps", scores, weightedGap, percent)
	distribution(p, fmt.Sprintf("Consider only blocks with execution counts > %d:\ndistribution of worst block flow conservation gap per function ", leastBlockCount),
		scores, worstGap, percent)
	distribution(p, "distribution of worst block flow conservation gap (absolute value) per function",
		scores, func(s *Score) uint64 { return s.WorstDifference }, count)
}

func (p *printer) exceptions(scores []Score) {
	p.offenders(scores, func(s *Score, name string) {
		if s.ThrowShare >= notableThrowShare {
			p.printf("Non-trivial usage of exception handling observed in function %s\n", name)
			p.printf("Fraction of total InvokeEC that goes to landing pads: %s\n", percent(s.ThrowShare))
		}
	})
	p.printf("exception handling usage %s (of total BBEC) %s (of total InvokeEC)\n", p.headline(scores, padShare), p.headline(scores, throwShare))
	distribution(p, "distribution of exception handling usage as a fraction of total BBEC of each function", scores, padShare, percent)
	distribution(p, "distribution of exception handling usage as a fraction of total InvokeEC of each function", scores, throwShare, percent)
}
