package measure

import (
	"github.com/pgogate/pgogate/internal/measure/build"
	"github.com/pgogate/pgogate/internal/measure/work"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Work returns how much of the trace, or else of the branch profile, lay in code that training missed.
// It is nil without either, and for Go, whose compiler takes no code for cold.
func (m *Meter) Work() (*snapshot.Work, error) {
	if m.Run.Jumps == nil && m.Profile == nil || build.AboutGo(m.Code.File, m.Profdata) {
		return nil, nil
	}
	run, err := m.training()
	if err != nil {
		return nil, err
	}
	used, err := m.use()
	if err != nil {
		return nil, err
	}
	return work.Measure(work.Inputs{Binary: m.Code.File, Run: run, Use: used, Profdata: m.Profdata, Trace: m.Run.Jumps, Profile: m.Profile}), nil
}
