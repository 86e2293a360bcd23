package measure

import (
	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/bolt/layout"
	"github.com/pgogate/pgogate/internal/bolt/quality"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/metric"
)

func (a *Loaded) attachBolt(data *format.Branches) (*bolt.Profile, error) {
	binary, err := graph.New(a.Code)
	if err != nil {
		return nil, err
	}
	return bolt.Attach(binary, data)
}

func (a *Loaded) reportBolt(metric.Baseline) (metric.Report, error) {
	return a.throughBolt("bolt", func(p *bolt.Profile) metric.Report { return quality.Measure(p).Report() }), nil
}

func (a *Loaded) reportLayout(metric.Baseline) (metric.Report, error) {
	return a.throughBolt("layout", func(p *bolt.Profile) metric.Report { return layout.Measure(p).Report() }), nil
}

// throughBolt reports on BOLT's view of the profile. Where there is none, the other families still work.
func (a *Loaded) throughBolt(family string, report func(*bolt.Profile) metric.Report) metric.Report {
	p, err := a.bolt()
	if err != nil {
		return unavailable(family, err.Error())
	}
	return report(p)
}
