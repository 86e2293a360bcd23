package measure

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/layout"
	"github.com/pgogate/pgogate/internal/bolt/quality"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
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
	"github.com/pgogate/pgogate/internal/snapshot"
)

// A family computes the metrics whose names start with its own.
type family struct {
	name  metric.Family
	needs []need
	// measure returns the family's readings, and sets its facts and evidence in the snapshot.
	// Families run side by side, so no two may set the same field.
	measure func(*Meter, *snapshot.Snapshot) (snapshot.Report, error)
}

var families = []family{
	// These two come first, since they can take long and have steps that use one core.
	{metric.Build, []need{needBinary}, (*Meter).buildFamily},
	{metric.Bolt, []need{needProfile}, (*Meter).boltFamily},
	{metric.Cost, []need{needTrace}, (*Meter).costFamily},
	{metric.Accuracy, []need{needTrace}, (*Meter).accuracyFamily},
	{metric.Flow, []need{needProfile}, (*Meter).flowFamily},
	{metric.Summary, []need{needProfdata}, (*Meter).summaryFamily},
	{metric.Match, []need{needProfdata}, (*Meter).matchFamily},
	{metric.Go, []need{needGoProfile}, (*Meter).goFamily},
	{metric.GCC, []need{needGCCProfile}, (*Meter).gccFamily},
	{metric.Sample, []need{needTrace, needProfile}, (*Meter).sampleFamily},
	// This one comes last, since it holds up a worker until BOLT's view is made.
	{metric.Layout, []need{needProfile}, (*Meter).layoutFamily},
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

// lacking returns an input that a family needs and that is not there, if there is one.
func (m *Meter) lacking(f family) (need, bool) {
	has := map[need]bool{
		needBinary:     m.Code != nil,
		needTrace:      m.Run.Jumps != nil,
		needProfile:    m.Profile != nil,
		needProfdata:   m.Profdata != nil,
		needGoProfile:  m.Profdata != nil && m.Profdata.Level == counts.GoCPU,
		needGCCProfile: m.GCC != nil,
	}
	for _, n := range f.needs {
		if !has[n] {
			return n, true
		}
	}
	return "", false
}

// Possible returns the families that the inputs allow.
func (m *Meter) Possible() (possible []metric.Family) {
	for _, f := range families {
		if _, lacks := m.lacking(f); !lacks {
			possible = append(possible, f.name)
		}
	}
	return possible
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

func (m *Meter) costFamily(*snapshot.Snapshot) (snapshot.Report, error) {
	return cost.Report(m.Code, m.Run), nil
}

func (m *Meter) accuracyFamily(s *snapshot.Snapshot) (snapshot.Report, error) {
	result, err := m.Accuracy()
	if err != nil {
		return snapshot.Report{}, err
	}
	s.Facts.ExecutedJumps = float64(result.Executed)
	return result.Report(), nil
}

func (m *Meter) flowFamily(s *snapshot.Snapshot) (snapshot.Report, error) {
	result := m.Flow()
	s.Profile.Sampled = result.Sampled()
	s.Profile.Samples = result.Samples()
	report := result.Report()
	flow.AddCoverage(&report, m.Branches.Coverage)
	return report, nil
}

func (m *Meter) boltFamily(*snapshot.Snapshot) (snapshot.Report, error) {
	return m.throughBolt(metric.Bolt, func(p *bolt.Profile) snapshot.Report { return quality.Measure(p).Report() }), nil
}

func (m *Meter) layoutFamily(*snapshot.Snapshot) (snapshot.Report, error) {
	return m.throughBolt(metric.Layout, func(p *bolt.Profile) snapshot.Report { return layout.Measure(p).Report() }), nil
}

// throughBolt reports on BOLT's view of the profile. Where there is none, the other families still work.
func (m *Meter) throughBolt(family metric.Family, report func(*bolt.Profile) snapshot.Report) snapshot.Report {
	p, err := m.bolt()
	if err != nil {
		return unavailable(family, err.Error())
	}
	return report(p)
}

// profdataKinds are the levels as a golden records them.
var profdataKinds = map[counts.Level]string{
	counts.FrontEnd: snapshot.FrontEndKind, counts.IR: snapshot.IRKind, counts.Samples: snapshot.SampleKind,
	counts.GoCPU: snapshot.GoKind, counts.GCCArcs: snapshot.GCCKind,
}

func (m *Meter) summaryFamily(s *snapshot.Snapshot) (snapshot.Report, error) {
	s.Facts.ProfdataKind = profdataKinds[m.Profdata.Level]
	s.Rounds.First, s.Rounds.Second = summary.Rounds(m.Profdata)
	return summary.Report(m.Profdata), nil
}

func (m *Meter) matchFamily(s *snapshot.Snapshot) (report snapshot.Report, _ error) {
	s.Facts.ControlFlow = match.ControlFlow(m.Profdata)
	if !m.Profdata.Level.IsLLVM() {
		return m.matchOthers(s), nil
	}
	used, err := m.use()
	if err != nil {
		return report, err
	}
	report, s.Profdata = match.Report(m.Profdata, m.Binary(), used)
	return report, nil
}

// matchOthers follows GCC's functions from one profile to the next. The other metrics of the
// family are LLVM's, and Go has its own for this.
func (m *Meter) matchOthers(s *snapshot.Snapshot) (report snapshot.Report) {
	if m.GCC != nil {
		report, s.Profdata = match.Report(m.Profdata, nil, snapshot.Use{})
		report.Readings = slices.DeleteFunc(report.Readings, func(r snapshot.Reading) bool { return r.Name != metric.LostShare })
		_, evidence := m.gcc()
		gcc.MarkFaulty(report.Funcs, evidence)
	}
	return report
}

func (m *Meter) goFamily(s *snapshot.Snapshot) (report snapshot.Report, _ error) {
	s.Facts.GoProfile = m.Profdata.Digest
	report, s.Go = golang.Report(m.Profdata, m.Go)
	if paths := m.Inputs.Profdata; len(paths) == 1 && !m.Profdata.Preprocessed && paths[0] != fileio.Stdin && !fileio.IsFolder(paths[0]) {
		s.Go.Path = paths[0]
	}
	return report, nil
}

func (m *Meter) gccFamily(s *snapshot.Snapshot) (report snapshot.Report, _ error) {
	report, s.GCC = m.gcc()
	return report, nil
}

func (m *Meter) buildFamily(s *snapshot.Snapshot) (snapshot.Report, error) {
	run, err := m.training()
	if err != nil {
		return snapshot.Report{}, err
	}
	s.Binary.Making, s.Facts.OptLevel = build.Describe(build.Inputs{Binary: m.Code.File, Run: run, Profdata: m.Profdata, Trace: m.Run.Jumps})
	s.Facts.Code = m.Code.Fingerprint()
	build.Record(m.Code.File, &s.Facts)
	s.Use, err = m.use()
	return build.Report(s.Binary.Making, s.Use), err
}

func (m *Meter) sampleFamily(*snapshot.Snapshot) (snapshot.Report, error) {
	if m.Profile.Form == profile.Samples {
		return unavailable(metric.Sample, "the profile has only samples, and no branches to predict by"), nil
	}
	predictions := accuracy.FromProfile(m.Flow().Flow.Jumps())
	return m.traced().Measure(predictions).SampleReport(), nil
}

// unavailable reports that none of a family's metrics can be measured.
func unavailable(family metric.Family, reason string) (report snapshot.Report) {
	for _, def := range metric.Catalogue {
		if metric.FamilyOf(def.Name) == family {
			report.Lack(reason, def.Name)
		}
	}
	return report
}
