package accuracy

import (
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// rows returns the figures of each function that ran.
func (r *Result) rows() []snapshot.Row {
	rows := make([]snapshot.Row, len(r.Funcs))
	for i, fn := range r.Funcs {
		rows[i] = snapshot.Row{
			Key:        fn.Key,
			Symbol:     fn.Symbol,
			Share:      metric.Ratio(fn.Executed, r.Executed),
			Error:      fn.MeanError(),
			Mismatched: metric.Ratio(fn.Scored-fn.Matched, fn.Scored),
			Taken:      metric.Ratio(fn.Taken, fn.Executed),
			Unprofiled: metric.Ratio(fn.Unprofiled, fn.Executed),
			Size:       float64(fn.size),
			Scored:     metric.Ratio(fn.Scored, fn.Executed),
			Untrained:  fn.untrained,
			Spots:      fn.spots(),
		}
	}
	return rows
}

func (fn *FuncScore) spots() snapshot.Spots {
	mismatches := func(j Jump) float64 {
		if j.Matches() {
			return 0
		}
		return float64(j.Executed)
	}
	return snapshot.Spots{
		Error:      heaviest(fn.Jumps, Jump.WeightedDiff).Addr,
		Mismatched: heaviest(fn.Jumps, mismatches).Addr,
		Taken:      heaviest(fn.traced, func(j profile.Jump) float64 { return float64(j.Taken) }).Addr,
		Executed:   heaviest(fn.traced, func(j profile.Jump) float64 { return float64(j.Executed) }).Addr,
	}
}

// heaviest returns the first of the jumps with the most weight, or the zero jump for none.
func heaviest[J Jump | profile.Jump](jumps []J, weight func(J) float64) (found J) {
	most := -1.0
	for _, j := range jumps {
		if w := weight(j); w > most {
			found, most = j, w
		}
	}
	return found
}
