package measure

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/layout"
	"github.com/pgogate/pgogate/internal/bolt/quality"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/measure/build"
	"github.com/pgogate/pgogate/internal/measure/cost"
	"github.com/pgogate/pgogate/internal/measure/flow"
	"github.com/pgogate/pgogate/internal/measure/gcc"
	"github.com/pgogate/pgogate/internal/measure/golang"
	"github.com/pgogate/pgogate/internal/measure/match"
	"github.com/pgogate/pgogate/internal/measure/summary"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
)

// A family computes the metrics whose names start with its own.
type family struct {
	name  metric.Family
	needs []need
	// measure returns the family's readings, and sets its facts and evidence in the snapshot.
	// Families run side by side, so no two may set the same field.
	measure func(*Loaded, *metric.Snapshot) (metric.Report, error)
}

var families = []family{
	// These two come first, since they can take long and have steps that use one core.
	{metric.Build, []need{needBinary}, (*Loaded).buildFamily},
	{metric.Bolt, []need{needProfile}, (*Loaded).boltFamily},
	{metric.Cost, []need{needTrace}, (*Loaded).costFamily},
	{metric.Accuracy, []need{needTrace}, (*Loaded).accuracyFamily},
	{metric.Flow, []need{needProfile}, (*Loaded).flowFamily},
	{metric.Summary, []need{needProfdata}, (*Loaded).summaryFamily},
	{metric.Match, []need{needProfdata}, (*Loaded).matchFamily},
	{metric.Go, []need{needGoProfile}, (*Loaded).goFamily},
	{metric.GCC, []need{needGCCProfile}, (*Loaded).gccFamily},
	{metric.Sample, []need{needTrace, needProfile}, (*Loaded).sampleFamily},
	// This one comes last, since it holds up a worker until BOLT's view is made.
	{metric.Layout, []need{needProfile}, (*Loaded).layoutFamily},
}

// A need is a kind of input, named as its flag is.
type need string

const (
	needBinary   need = "binary"
	needTrace    need = "trace"
	needProfile  need = "profile"
	needProfdata need = "profdata"

	needGoProfile  need = "Go profile"
	needGCCProfile need = "GCC profile"
)

// lack says that an input is not there.
func (n need) lack() string {
	flag := n
	if n == needGoProfile || n == needGCCProfile {
		flag = needProfdata
	}
	return fmt.Sprintf("no %s is given; add a %[2]s line to the golden, or pass --%[2]s", n, flag)
}

func (a *Loaded) has(n need) bool {
	switch in := a.Inputs; n {
	case needGoProfile:
		return a.Profdata != nil && a.Profdata.Level == counts.GoCPU
	case needGCCProfile:
		return a.gcc != nil
	case needBinary:
		return in.Binary != ""
	case needTrace:
		return len(in.Traces) > 0
	case needProfile:
		return len(in.Profiles) > 0
	default:
		return len(in.Profdata) > 0
	}
}

// Needs names the inputs that a family is measured on, as in "trace".
func Needs(name metric.Family) []string {
	i := slices.IndexFunc(families, func(f family) bool { return f.name == name })
	var inputs []string
	for _, n := range families[i].needs {
		inputs = append(inputs, string(n))
	}
	return inputs
}

func (a *Loaded) costFamily(*metric.Snapshot) (metric.Report, error) {
	return cost.Report(a.Code, a.run), nil
}

func (a *Loaded) accuracyFamily(s *metric.Snapshot) (metric.Report, error) {
	result, err := a.Accuracy()
	if err != nil {
		return metric.Report{}, err
	}
	s.Facts.ExecutedJumps = float64(result.Executed)
	return result.Report(), nil
}

func (a *Loaded) flowFamily(s *metric.Snapshot) (metric.Report, error) {
	result := a.Flow()
	s.Profile.Sampled = result.Sampled()
	s.Profile.Samples = result.Samples()
	report := result.Report()
	flow.AddCoverage(&report, a.coverage)
	return report, nil
}

func (a *Loaded) boltFamily(*metric.Snapshot) (metric.Report, error) {
	return a.throughBolt(metric.Bolt, func(p *bolt.Profile) metric.Report { return quality.Measure(p).Report() }), nil
}

func (a *Loaded) layoutFamily(*metric.Snapshot) (metric.Report, error) {
	return a.throughBolt(metric.Layout, func(p *bolt.Profile) metric.Report { return layout.Measure(p).Report() }), nil
}

// throughBolt reports on BOLT's view of the profile. Where there is none, the other families still work.
func (a *Loaded) throughBolt(family metric.Family, report func(*bolt.Profile) metric.Report) metric.Report {
	p, err := a.bolt()
	if err != nil {
		return unavailable(family, err.Error())
	}
	return report(p)
}

// profdataKinds are the levels as a golden records them.
var profdataKinds = map[counts.Level]string{
	counts.FrontEnd: metric.FrontEndKind, counts.IR: metric.IRKind, counts.Samples: metric.SampleKind,
	counts.GoCPU: metric.GoKind, counts.GCCArcs: metric.GCCKind,
}

func (a *Loaded) summaryFamily(s *metric.Snapshot) (metric.Report, error) {
	s.Facts.ProfdataKind = profdataKinds[a.Profdata.Level]
	s.Rounds.First, s.Rounds.Second = summary.Rounds(a.Profdata)
	return summary.Report(a.Profdata), nil
}

func (a *Loaded) matchFamily(s *metric.Snapshot) (report metric.Report, _ error) {
	s.Facts.ControlFlow = match.ControlFlow(a.Profdata)
	if !a.Profdata.Level.IsLLVM() {
		return a.matchOthers(s), nil
	}
	used, err := a.use()
	if err != nil {
		return report, err
	}
	report, s.Profdata = match.Report(a.Profdata, a.binary(), used)
	return report, nil
}

// matchOthers follows GCC's functions from one profile to the next. The other metrics of the
// family are LLVM's, and Go has its own for this.
func (a *Loaded) matchOthers(s *metric.Snapshot) (report metric.Report) {
	if a.gcc != nil {
		report, s.Profdata = match.Report(a.Profdata, nil, metric.Use{})
		report.Readings = slices.DeleteFunc(report.Readings, func(r metric.Reading) bool { return r.Name != metric.LostShare })
		_, evidence := a.gcc()
		gcc.MarkFaulty(report.Funcs, evidence)
	}
	return report
}

func (a *Loaded) goFamily(s *metric.Snapshot) (report metric.Report, _ error) {
	s.Facts.GoProfile = golang.Digest(a.Profdata)
	report, s.Go = golang.Report(a.Profdata, a.Go)
	return report, nil
}

func (a *Loaded) gccFamily(s *metric.Snapshot) (report metric.Report, _ error) {
	report, s.GCC = a.gcc()
	return report, nil
}

func (a *Loaded) buildFamily(s *metric.Snapshot) (metric.Report, error) {
	run, err := a.training()
	if err != nil {
		return metric.Report{}, err
	}
	s.Binary.Making, s.Facts.OptLevel = build.Describe(a.Code.File, run, a.Trace)
	s.Facts.Code = a.Code.Fingerprint()
	build.Record(a.Code.File, &s.Facts)
	s.Use, err = a.use()
	return build.Report(s.Binary.Making, s.Facts.OptLevel, s.Use), err
}

func (a *Loaded) sampleFamily(*metric.Snapshot) (metric.Report, error) {
	if a.Profile.Form == profile.Samples {
		return unavailable(metric.Sample, "the profile has only samples, and no branches to predict by"), nil
	}
	predictions := accuracy.FromProfile(a.Flow().Flow.Jumps())
	report := a.traced().Measure(predictions).SampleReport()
	if a.Flow().Sampled() {
		report.Reading(metric.SampleProbDiffError).Slack = &metric.Amount{Value: metric.SampledErrorSlack}
	}
	return report, nil
}

// unavailable reports that none of a family's metrics can be measured.
func unavailable(family metric.Family, reason string) (report metric.Report) {
	for _, def := range metric.Catalogue {
		if metric.FamilyOf(def.Name) == family {
			report.Lack(reason, def.Name)
		}
	}
	return report
}
