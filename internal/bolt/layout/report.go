package layout

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// Report returns the layout family's readings.
func (r *Result) Report() (report snapshot.Report) {
	const remedy = "; linking with -Wl,--emit-relocs lets it read more"
	if r.Edges == 0 {
		report.Lack("the functions that BOLT can read have no counted edge"+remedy, metric.TSPScore)
	} else {
		report.Add(metric.TSPScore, metric.Ratio(r.FallThroughs, r.Edges), r.blameJumps()...)
	}
	if r.TLB.Calls == 0 || r.Blocks == 0 {
		report.Lack("the functions that BOLT can read have no counted call"+remedy, metric.ITLBHitRatio)
	} else {
		report.Add(metric.ITLBHitRatio, 1-r.TLB.Misses/r.TLB.Calls, r.blameMisses()...)
	}
	if r.HotBlocks == 0 {
		report.Lack("none of the functions that BOLT can read is hot"+remedy, metric.HotBytes, metric.HotPages)
	} else {
		spread := r.blameSpread()
		report.Add(metric.HotBytes, float64(r.Hot.Size()), spread...)
		report.Add(metric.HotPages, float64(r.Hot.Size())/hugePage, spread...)
	}
	return report
}

// culprit describes function i of the profile's Funcs, at an offset from its start.
func (r *Result) culprit(i int, offset uint64, detail string) snapshot.Suspect {
	f := r.Profile.Funcs[i]
	return snapshot.Suspect{Symbol: r.Profile.Symbol(f), Addr: f.Addr + offset, Detail: detail}
}

func (r *Result) blameJumps() []snapshot.Suspect {
	share := func(i int) float64 { return metric.Ratio(r.parts[i].jumps, r.Edges-r.FallThroughs) }
	return snapshot.Worst(len(r.Profile.Funcs), share, func(i int) snapshot.Suspect {
		return r.culprit(i, uint64(r.parts[i].worstOff), fmt.Sprintf("takes %s of all taken jumps", text.Percent(share(i))))
	})
}

func (r *Result) blameMisses() []snapshot.Suspect {
	share := func(i int) float64 { return metric.Ratio(r.TLB.misses[i], r.TLB.Misses) }
	return snapshot.Worst(len(r.Profile.Funcs), share, func(i int) snapshot.Suspect {
		return r.culprit(i, 0, fmt.Sprintf("calls of it cause %s of the expected i-TLB misses", text.Percent(share(i))))
	})
}

// blameSpread blames the hot functions that lie far from the one before.
func (r *Result) blameSpread() []snapshot.Suspect {
	gaps := make([]uint64, len(r.Profile.Funcs))
	end := r.Hot.Start
	for i, f := range r.Profile.Funcs {
		if r.parts[i].hot {
			gaps[i] = f.Addr - end
			end = f.Code.End()
		}
	}
	return snapshot.Worst(len(gaps), func(i int) float64 { return float64(gaps[i]) }, func(i int) snapshot.Suspect {
		return r.culprit(i, 0, fmt.Sprintf("lies %s after the hot function before it", text.Plural(gaps[i], "byte")))
	})
}
