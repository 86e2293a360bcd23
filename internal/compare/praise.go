package compare

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// isPraiseworthy reports whether a better value of a metric means a better build. More
// counts are only more work. And an edit that adds well-predicted jumps improves every
// ratio of the trace, while it slows the program down.
func (c *comparison) isPraiseworthy(def metric.Def) bool {
	if def.Name == metric.GoInlinedShare && c.newGoProfile() {
		return false
	}
	if def.Unit == metric.Count && def.Worse == metric.Lower && metric.FamilyOf(def.Name) == metric.Summary {
		return false
	}
	return metric.FamilyOf(def.Name) != metric.Accuracy || def.Signal || !c.workGrew()
}

func (c *comparison) workGrew() bool {
	work, known := c.work()
	return known && work > 1+sameWork
}

// withholdPraise turns improvements that mean nothing into values that held, and says why.
func (r *Result) withholdPraise() (warnings []string) {
	c := r.comparison
	var ratios []string
	for i, o := range r.Outcomes {
		if o.Status != Improved || c.isPraiseworthy(newRule(o.Rule).def) {
			continue
		}
		r.Outcomes[i].Status = Held
		if metric.FamilyOf(o.Metric) == metric.Accuracy {
			ratios = append(ratios, o.Metric)
		}
	}
	if ratios == nil {
		return nil
	}
	work, _ := c.work()
	return []string{fmt.Sprintf("the run executed %s more jumps than the golden's, so the better values of %s need not mean a faster program",
		text.Percent(work-1), text.List(ratios))}
}
