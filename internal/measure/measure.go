// Package measure loads a run's inputs and makes a snapshot of them. It is the only step
// that touches files, and it never sees a golden.
//
// [Load] picks each file's reader by content, adds the files up, and refuses data that is
// empty or belongs to another build. [Loaded.Snapshot] then takes the result through the
// metric families, each of which is a package below this one.
package measure

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/format/perf"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/measure/cost"
	"github.com/pgogate/pgogate/internal/measure/flow"
	"github.com/pgogate/pgogate/internal/measure/use"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/profile"
)

// Inputs names the files to measure. It has the fields of gate.Inputs, which says what they mean.
type Inputs struct {
	Binary    string
	Traces    []string
	Profiles  []string
	Profdata  []string
	DebugFile string
	Base      string
	OKStatus  []int
}

// Files lists every file that the inputs name.
func (in Inputs) Files() []string {
	files := slices.Concat([]string{in.Binary, in.DebugFile}, in.Traces, in.Profiles, in.Profdata)
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// RequireCounts returns an error if there is no trace or profile of any kind. Only an audit does without.
func (in Inputs) RequireCounts() error {
	if len(in.Traces)+len(in.Profiles)+len(in.Profdata) == 0 {
		return errors.New("nothing to measure: give --binary with --trace or --profile, or give --profdata")
	}
	return nil
}

func (in Inputs) validate() error {
	files := in.Files()
	first := slices.Index(files, fileio.Stdin)
	switch recordings := len(in.Traces) + len(in.Profiles); {
	case recordings > 0 && in.Binary == "":
		return errors.New("a trace or profile needs the binary that it was recorded from: give --binary")
	case slices.ContainsFunc(in.OKStatus, func(status int) bool { return status < 0 || status > 255 }):
		return fmt.Errorf("the statuses that are normal are %v, want each from 0 to 255", in.OKStatus)
	case first >= 0 && slices.Contains(files[first+1:], fileio.Stdin):
		return errors.New("standard input can stand for only one file")
	}
	return nil
}

// Loaded holds the inputs once they are read. What is not among them is nil.
type Loaded struct {
	Inputs   Inputs
	Code     *cfg.Program
	Trace    profile.Jumps
	Profile  *profile.Profile
	Profdata *counts.Profile
	// TraceWarnings say what is amiss with the trace.
	TraceWarnings []string
	// ProfdataWarnings say which files were skipped.
	ProfdataWarnings []string
	// Go is the binary's table of functions, if the profdata is Go's.
	Go  *gobin.Program
	gcc func() (metric.Report, metric.GCCProfile) // nil unless the profdata is GCC's

	// These compute their result on first use. Accuracy needs the trace, and Flow the profile.
	Accuracy func() (*accuracy.Result, error)
	Flow     func() *flow.Result
	coverage perf.Coverage
	run      cost.Trace
	stamps   []stamp.Stamp
	traced   func() *accuracy.Trace
	records  *format.Branches
	bolt     func() (*bolt.Profile, error) // set only while a snapshot is taken, since it is large
	training func() (*training.Run, error)
	use      func() (metric.Use, error)
}

// Load reads the inputs. The result lives as long as binaries keeps its binary open.
func Load(in Inputs, binaries *Binaries) (*Loaded, error) {
	o, err := newOpening(in, binaries)
	if err != nil {
		return nil, err
	}
	a := &Loaded{Inputs: in}
	var trace Trace
	var sum *profdataSum
	var recording Recording
	a.training = sync.OnceValues(a.readTraining)
	// The steps that wait for others come last, so that no core is idle while there is work.
	err = parallel.Do(
		o.openBinary,
		o.readProfiles,
		loading(in.Profdata, &sum, readProfdata),
		loading(in.Traces, &trace, o.trace),
		func() error { return a.setCode(o) },
		loading(in.Profiles, &recording, o.profile),
	)
	if err == nil && sum != nil {
		err = a.setProfdata(sum)
	}
	if err != nil {
		return nil, err
	}
	a.Trace = trace.Jumps
	a.run = trace.Trace
	a.stamps = trace.Stamps
	if recording.Data != nil {
		a.stamps = append(a.stamps, recording.Data.Stamps...)
	}
	if trace.Warnings != nil {
		a.TraceWarnings = trace.Warnings()
	}
	a.Profile = recording.Profile
	a.coverage = recording.Coverage
	a.records = recording.Data
	a.use = sync.OnceValues(a.measureUse)
	a.traced = sync.OnceValue(func() *accuracy.Trace { return accuracy.NewTrace(a.Code, a.Trace) })
	a.Accuracy = sync.OnceValues(a.measureAccuracy)
	a.Flow = sync.OnceValue(func() *flow.Result { return flow.Measure(a.Profile, recording.Data.Addressed.Records) })
	return a, nil
}

// RequireGoodRuns returns an error if a trace or profile remembers that its run crashed or
// failed, unless the inputs say that its status is normal.
func (a *Loaded) RequireGoodRuns() error { return stamp.CheckStatus(a.stamps, a.Inputs.OKStatus) }

// loading returns the task that reads paths into *result, if there are any.
func loading[T any](paths []string, result *T, read func([]string) (T, error)) func() error {
	return func() (err error) {
		if len(paths) > 0 {
			*result, err = read(paths)
		}
		return err
	}
}

// setCode waits for the binary, and reads what every snapshot needs of it. Errors in that come out on use.
func (a *Loaded) setCode(o *opening) error {
	loader, err := o.loader()
	if a.Code = loader.Code; a.Code != nil {
		a.Code.Units()
		_, _ = a.training()
	}
	return err
}

func (a *Loaded) readTraining() (*training.Run, error) {
	records, err := a.Code.AddressMap()
	return training.Of(a.Code, records), err
}

func (a *Loaded) measureUse() (metric.Use, error) {
	if a.Code == nil || a.Profdata != nil && !a.Profdata.Level.IsLLVM() {
		return metric.Use{}, nil
	}
	run, err := a.training()
	if err != nil {
		return metric.Use{}, err
	}
	return use.Measure(use.Inputs{Binary: a.Code.File, Run: run, Profdata: a.Profdata, Trace: a.Trace})
}

// Predictions returns the probabilities that the compiler left in the binary.
func (a *Loaded) Predictions() (accuracy.Predictions, error) {
	run, err := a.training()
	if err != nil {
		return accuracy.Predictions{}, err
	}
	return accuracy.FromCompiler(a.Code, run)
}

func (a *Loaded) measureAccuracy() (*accuracy.Result, error) {
	predictions, err := a.Predictions()
	if err != nil {
		return nil, err
	}
	return a.traced().Measure(predictions), nil
}

func (a *Loaded) attachBolt() (*bolt.Profile, error) {
	binary, err := graph.New(a.Code)
	if err != nil {
		return nil, err
	}
	return bolt.Attach(binary, a.records)
}
