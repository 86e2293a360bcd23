// Package measure loads a run's inputs and takes them through the metric families.
// It is the one place that knows which family needs which input.
package measure

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/measure/flow"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/program/cfg"
)

// Inputs names the files to measure. It has the fields of gate.Inputs, which says what they mean.
type Inputs struct {
	Binary    string
	Traces    []string
	Profiles  []string
	Profdata  []string
	DebugFile string
	Base      string
}

// Files lists every file that the inputs name.
func (in Inputs) Files() []string {
	files := slices.Concat([]string{in.Binary, in.DebugFile}, in.Traces, in.Profiles, in.Profdata)
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

func (in Inputs) validate() error {
	files := in.Files()
	first := slices.Index(files, input.Stdin)
	switch recordings := len(in.Traces) + len(in.Profiles); {
	case recordings+len(in.Profdata) == 0:
		return errors.New("nothing to measure: give --binary with --trace or --profile, or give --profdata")
	case recordings > 0 && in.Binary == "":
		return errors.New("a trace or profile needs the binary that it was recorded from: give --binary")
	case first >= 0 && slices.Contains(files[first+1:], input.Stdin):
		return errors.New("standard input can stand for only one file")
	}
	return nil
}

// An Loaded holds loaded inputs. What is not among them is nil.
type Loaded struct {
	Inputs   Inputs
	Code     *cfg.Program
	Trace    profile.Jumps
	Profile  *profile.Profile
	Profdata *counts.Profile

	// These compute their result on first use. Accuracy needs the trace, and Flow the profile.
	Accuracy func() (*accuracy.Result, error)
	Flow     func() *flow.Result
	bolt     func() (*bolt.Profile, error)
}

// NewLoader checks the inputs, opens their binary if there is one, and reads their profiles.
func NewLoader(in Inputs, binaries *Binaries) (Loader, error) {
	base, err := parseBase(in.Base)
	if err = cmp.Or(in.validate(), err); err != nil || in.Binary == "" {
		return Loader{}, err
	}
	return newLoader(func() (*cfg.Program, error) { return binaries.Open(in.Binary, in.DebugFile) }, base, in.Profiles)
}

// Load reads the inputs. The analysis lives as long as binaries keeps its binary open.
func Load(in Inputs, binaries *Binaries) (*Loaded, error) {
	loader, err := NewLoader(in, binaries)
	if err != nil {
		return nil, err
	}
	a := &Loaded{Inputs: in, Code: loader.Code}
	var recording Recording
	err = parallel.Do(
		loading(in.Traces, &a.Trace, loader.Trace),
		loading(in.Profiles, &recording, func([]string) (Recording, error) { return loader.Profile() }),
		loading(in.Profdata, &a.Profdata, loadProfdata),
	)
	if err != nil {
		return nil, err
	}
	a.Profile = recording.Profile
	a.bolt = sync.OnceValues(func() (*bolt.Profile, error) { return a.attachBolt(recording.Data) })
	a.Accuracy = sync.OnceValues(a.measureAccuracy)
	a.Flow = sync.OnceValue(func() *flow.Result { return flow.Measure(a.Profile) })
	return a, nil
}

// loading returns the task that reads paths into *result, if there are any.
func loading[T any](paths []string, result *T, read func([]string) (T, error)) func() error {
	return func() (err error) {
		if len(paths) > 0 {
			*result, err = read(paths)
		}
		return err
	}
}

// A family computes the metrics whose names start with its own.
type family struct {
	name   string
	needs  []need
	report func(*Loaded, metric.Baseline) (metric.Report, error)
}

var families = []family{
	{"accuracy", []need{needTrace}, (*Loaded).reportAccuracy},
	{"flow", []need{needProfile}, (*Loaded).reportFlow},
	{"bolt", []need{needProfile}, (*Loaded).reportBolt},
	{"layout", []need{needProfile}, (*Loaded).reportLayout},
	{"summary", []need{needProfdata}, (*Loaded).reportSummary},
	{"match", []need{needProfdata}, (*Loaded).reportMatch},
	{"sample", []need{needTrace, needProfile}, (*Loaded).reportSample},
}

// A need is a kind of input, named as its flag is.
type need string

const (
	needTrace    need = "trace"
	needProfile  need = "profile"
	needProfdata need = "profdata"
)

func (in Inputs) has(n need) bool {
	return len(map[need][]string{needTrace: in.Traces, needProfile: in.Profiles, needProfdata: in.Profdata}[n]) > 0
}

// Needs names the inputs that a family is measured on, as in "trace".
func Needs(name string) []string {
	var inputs []string
	for _, n := range families[slices.IndexFunc(families, func(f family) bool { return f.name == name })].needs {
		inputs = append(inputs, string(n))
	}
	return inputs
}

// General is the key in [Loaded.Reports] of what concerns the inputs and no one family.
const General = ""

// Reports computes the families, by name. Without a golden, those are all that the
// inputs allow. With one they are those that it names, and a family that lacks an
// input reports its metrics as unavailable.
func (a *Loaded) Reports(before metric.Baseline) (map[string]metric.Report, error) {
	named := map[string]bool{}
	for name := range before.Values {
		named[metric.Family(name)] = true
	}
	results, errs := make([]metric.Report, len(families)), make([]error, len(families))
	parallel.For(len(families), func(i int) {
		f := families[i]
		lacking := slices.IndexFunc(f.needs, func(n need) bool { return !a.Inputs.has(n) })
		switch {
		case lacking < 0 && (named[f.name] || len(named) == 0):
			results[i], errs[i] = f.report(a, before)
		case named[f.name]:
			results[i] = unavailable(f.name, fmt.Sprintf("no %[1]s is given; add a %[1]s line to the golden, or pass --%[1]s", f.needs[lacking]))
		}
	})
	reports := map[string]metric.Report{General: a.describe(before)}
	for i, f := range families {
		if errs[i] != nil {
			return nil, errs[i]
		}
		reports[f.name] = results[i]
	}
	return reports, nil
}

// unavailable reports that none of a family's metrics can be measured.
func unavailable(family, reason string) (report metric.Report) {
	for _, def := range metric.Catalogue {
		if metric.Family(def.Name) == family {
			report.Lack(reason, def.Name)
		}
	}
	return report
}
