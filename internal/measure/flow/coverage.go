package flow

import (
	"github.com/pgogate/pgogate/internal/format/perf"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// AddCoverage adds the readings that only perf's own recordings give.
func AddCoverage(report *snapshot.Report, c perf.Coverage) {
	if c.Taken == 0 {
		return
	}
	report.Add(metric.BinaryShare, c.BinaryShare())
	report.Add(metric.DroppedShare, c.LostShare())
}
