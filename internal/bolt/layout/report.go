package layout

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// Report returns the layout family's readings.
func (r *Result) Report() (report metric.Report) {
	const remedy = "; linking with -Wl,--emit-relocs lets it read more"
	if r.Edges == 0 {
		report.Lack("the functions that BOLT can read have no counted edge"+remedy, metric.TSPScore)
	} else {
		report.Add(metric.TSPScore, metric.Ratio(r.FallThroughs, r.Edges), r.blameJumps)
		report.Reading(metric.TSPScore).Watch = r.Profile.Sampled || r.Edges < fewEdges
	}
	if r.TLB.Calls == 0 || r.Blocks == 0 {
		report.Lack("the functions that BOLT can read have no counted call"+remedy, metric.ITLBHitRatio)
	} else {
		report.Add(metric.ITLBHitRatio, 1-r.TLB.Misses/r.TLB.Calls, r.blameMisses)
	}
	if r.HotBlocks == 0 {
		report.Lack("none of the functions that BOLT can read is hot"+remedy, metric.HotBytes, metric.HotPages)
	} else {
		report.Add(metric.HotBytes, float64(r.Hot.Size()), r.blameSpread)
		report.Add(metric.HotPages, float64(r.Hot.Size())/hugePage, r.blameSpread)
	}
	return report
}

// fewEdges is the count under which a few samples decide the TSP score.
const fewEdges = 10_000

// blame ranks the functions by the weight that judge gives each, from its index in the profile's Funcs.
func (r *Result) blame(judge func(i int) metric.Culprit) []metric.Culprit {
	var culprits []metric.Culprit
	for i, f := range r.Profile.Funcs {
		if c := judge(i); c.Weight > 0 {
			c.Symbol, c.Addr = r.Profile.Symbol(f), f.Addr+c.Addr
			culprits = append(culprits, c)
		}
	}
	return metric.Ranked(culprits)
}

func (r *Result) blameJumps() []metric.Culprit {
	return r.blame(func(i int) metric.Culprit {
		own := r.parts[i]
		share := metric.Ratio(own.jumps, r.Edges-r.FallThroughs)
		return metric.Culprit{Addr: uint64(own.worstOff), Weight: share, Detail: fmt.Sprintf("takes %s of all taken jumps", text.Percent(share))}
	})
}

func (r *Result) blameMisses() []metric.Culprit {
	return r.blame(func(i int) metric.Culprit {
		share := metric.Ratio(r.TLB.misses[i], r.TLB.Misses)
		return metric.Culprit{Weight: share, Detail: fmt.Sprintf("calls of it cause %s of the expected i-TLB misses", text.Percent(share))}
	})
}

// blameSpread blames the hot functions that lie far from the one before.
func (r *Result) blameSpread() []metric.Culprit {
	end := r.Hot.Start
	return r.blame(func(i int) metric.Culprit {
		if !r.parts[i].hot {
			return metric.Culprit{}
		}
		f := r.Profile.Funcs[i]
		gap := f.Addr - end
		end = f.Code.End()
		return metric.Culprit{Weight: float64(gap), Detail: fmt.Sprintf("lies %s after the hot function before it", text.Plural(gap, "byte"))}
	})
}
