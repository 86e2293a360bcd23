package engine

import (
	"path"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/measure/product"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// missedByTraining returns the warnings for a run that lies in code which training missed. Of a product,
// it asks the binaries that do a good part of the work.
func (r *run) missedByTraining() (warnings []string, err error) {
	const goodPart = 0.1
	if len(r.now.Parts) == 0 {
		return missedByTraining(r.parts[0], r.now, "")
	}
	for i, part := range r.now.Parts {
		if product.Work(part.Snapshot) >= goodPart*product.Work(r.now) && err == nil {
			var missed []string
			missed, err = missedByTraining(r.parts[i], part.Snapshot, "in "+path.Base(part.Path)+", ")
			warnings = append(warnings, missed...)
		}
	}
	return warnings, err
}

func missedByTraining(m *measure.Meter, now *snapshot.Snapshot, where string) (warnings []string, err error) {
	// A branch profile alone is BOLT's input, and no word on what the compiler should have seen.
	if m.Run.Jumps == nil {
		return nil, nil
	}
	work, err := m.Work()
	for _, f := range audit.Faults(now, audit.Options{Work: work}) {
		if f.ID == audit.TrainingMissed && !f.Minor {
			warnings = append(warnings, where+text.Uncapitalise(f.Summary)+" "+f.NextStep)
		}
	}
	return warnings, err
}
