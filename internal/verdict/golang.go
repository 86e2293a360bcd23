package verdict

import (
	"math"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// setAsideGoInlining keeps go.inlined_share from failing where its baseline is of other calls. A new
// profile has other hot calls, and which of those can be inlined differs by chance, by as much as a fault
// would make it. And a call that no longer matches is not inlined either, which go.matched_share judges.
func (r *Result) setAsideGoInlining() {
	for i, o := range r.Outcomes {
		if o.Metric != metric.GoInlinedShare || o.Status != api.Regressed {
			continue
		}
		// The calls that the golden's build missed too are in the baseline already.
		unmatched := goMissed(r.Set) - max(r.Base.Facts.GoMissed, 1-r.Base.Value(metric.GoMatchedShare))
		switch {
		case r.NewGoProfile():
			o.Reason = "the profile is not the golden's, so it is not judged until the golden is updated"
		case r.Base.Gates(metric.GoMatchedShare) && unmatched > 0 && o.Movement(o.Value+unmatched) != baseline.Worse:
			o.Reason = "only by the calls that no longer match"
		default:
			continue
		}
		o.Status = api.Excused
		r.Outcomes[i] = o
	}
}

// goMissed returns the share of the hot calls' weight that does not match, even in ignored functions.
func goMissed(s *changes.Set) float64 {
	return metric.Round(snapshot.Weigh(snapshot.ByFunction(s.Now.Go.Misses)))
}

// goMissedMoved reports whether the golden's figure for that is out of date. The matched share
// does not show it if the functions are ignored, or if its slack is wide.
func goMissedMoved(s *changes.Set) bool {
	_, needed := s.Base.Rule(metric.GoInlinedShare)
	_, measured := s.Reading(metric.GoInlinedShare)
	matched, _ := metric.Lookup(metric.GoMatchedShare)
	return needed && measured && math.Abs(goMissed(s)-s.Base.Facts.GoMissed) > matched.Slack.Value
}
