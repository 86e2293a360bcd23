// Package measure makes a snapshot of loaded inputs. It sees no golden, sets no slack and names
// no cause: it only says what is there.
//
// [New] wraps the inputs, and [Meter.Snapshot] takes them through the metric families, each of
// which is a package below this one.
package measure

import (
	"sync"

	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/measure/flow"
	"github.com/pgogate/pgogate/internal/measure/gcc"
	"github.com/pgogate/pgogate/internal/measure/use"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// A Meter measures one set of inputs. What several families need, it computes once, on first use.
type Meter struct {
	*load.Loaded
	// Accuracy needs a trace, and Flow a profile.
	Accuracy func() (*accuracy.Result, error)
	Flow     func() *flow.Result

	traced   func() *accuracy.Trace
	training func() (*training.Run, error)
	use      func() (snapshot.Use, error)
	gcc      func() (snapshot.Report, snapshot.GCCProfile)
	bolt     func() (*bolt.Profile, error) // set only while a snapshot is taken, since it is large
}

// New returns a meter for the inputs. It lives as long as they do.
func New(loaded *load.Loaded) *Meter {
	m := &Meter{Loaded: loaded}
	m.Accuracy = sync.OnceValues(m.measureAccuracy)
	m.Flow = sync.OnceValue(func() *flow.Result { return flow.Measure(m.Profile, m.Branches.Addressed.Records) })
	m.traced = sync.OnceValue(func() *accuracy.Trace { return accuracy.NewTrace(m.Code, m.Run.Jumps) })
	m.training = sync.OnceValues(m.readTraining)
	m.use = sync.OnceValues(m.measureUse)
	m.gcc = sync.OnceValues(func() (snapshot.Report, snapshot.GCCProfile) { return gcc.Report(m.GCC) })
	return m
}

func (m *Meter) readTraining() (*training.Run, error) {
	records, err := m.Code.AddressMap()
	return training.Of(m.Code, records), err
}

func (m *Meter) measureUse() (snapshot.Use, error) {
	if m.Code == nil || m.Profdata != nil && !m.Profdata.Level.IsLLVM() {
		return snapshot.Use{}, nil
	}
	run, err := m.training()
	if err != nil {
		return snapshot.Use{}, err
	}
	return use.Measure(use.Build{Binary: m.Code.File, Run: run, Profdata: m.Profdata, Trace: m.Run.Jumps})
}

// Predictions returns the probabilities that the compiler left in the binary.
func (m *Meter) Predictions() (accuracy.Predictions, error) {
	run, err := m.training()
	if err != nil {
		return accuracy.Predictions{}, err
	}
	return accuracy.FromCompiler(m.Code, run)
}

func (m *Meter) measureAccuracy() (*accuracy.Result, error) {
	predictions, err := m.Predictions()
	if err != nil {
		return nil, err
	}
	return m.traced().Measure(predictions), nil
}

func (m *Meter) attachBolt() (*bolt.Profile, error) {
	binary, err := graph.New(m.Code)
	if err != nil {
		return nil, err
	}
	return bolt.Attach(binary, m.Branches)
}
