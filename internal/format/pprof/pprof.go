// Package pprof reads the CPU profiles that Go's compiler takes, such as default.pgo.
//
// A [Sum] adds up any number of files. Its calls are those that `go tool preprofile`
// prints, and its records hold the samples on each function's own lines. It also reads the
// output of that tool, which the compiler takes too. A [Recording] is one file, to be rewritten.
package pprof

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

const recordCPU = "record a CPU profile, as from /debug/pprof/profile, runtime/pprof.StartCPUProfile or `go test -cpuprofile`"

// A Sum adds up profiles. The zero value is the sum of none.
type Sum struct {
	unit    string // of the weights
	calls   map[executable]weights
	samples map[string]map[int]uint64 // by function and line
	places  map[string]counts.Place
	stamps  []stamp

	preprocessed bool
}

// weights holds the weight of each call, whose own is 0 there.
type weights map[counts.Call]uint64

// An executable is the file that a sample was taken in.
type executable struct{ name, buildID string }

// Add reads one file.
func (s *Sum) Add(f *fileio.File) error {
	p, err := parse(f)
	if err != nil {
		return err
	}
	return s.add(f.Path, p)
}

func (s *Sum) add(path string, p *profile.Profile) error {
	column := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool {
		return t.Type == "samples" && t.Unit == "count" || t.Type == "cpu" && t.Unit == "nanoseconds"
	})
	if column < 0 {
		return fileio.Errorf(path, "found %s, want a CPU profile", describe(p)).Hint(recordCPU)
	}
	if err := check(path, p, column); err != nil {
		return err
	}
	unit := p.SampleType[column].Unit
	if s.unit == "" {
		s.start(unit)
	}
	if unit != s.unit {
		return fileio.Errorf(path, "found weights in the unit %s, which cannot be added to those in %s", fileio.Quote(unit), fileio.Quote(s.unit)).
			Hint("pass only profiles that one tool wrote")
	}
	for _, fn := range p.Function {
		s.places[fn.Name] = counts.Place{File: fn.Filename, Line: int(fn.StartLine)}
	}
	s.stamps = append(s.stamps, stampsIn(p)...)
	var stack []frame
	for _, sample := range p.Sample {
		weight := uint64(sample.Value[column])
		if weight > 0 {
			stack = innermost(stack[:0], sample)
			s.callsIn(executableOf(sample, p)).add(stack, weight)
			s.addSamples(stack, samplesIn(weight, unit, p.Period))
		}
	}
	return nil
}

func (s *Sum) start(unit string) {
	s.unit = unit
	s.calls = map[executable]weights{}
	s.samples = map[string]map[int]uint64{}
	s.places = map[string]counts.Place{}
}

// executableOf goes by a sample's outermost frame, since the innermost may lie in a shared library.
// Without a mapping there, it is the first that the profile lists.
func executableOf(sample *profile.Sample, p *profile.Profile) executable {
	var mapping *profile.Mapping
	if n := len(sample.Location); n > 0 {
		mapping = sample.Location[n-1].Mapping
	}
	if (mapping == nil || !mapping.HasFunctions) && len(p.Mapping) > 0 {
		mapping = p.Mapping[0]
	}
	if mapping == nil {
		return executable{}
	}
	return executable{mapping.File[strings.LastIndexAny(mapping.File, `/\`)+1:], mapping.BuildID}
}

func (s *Sum) callsIn(e executable) weights {
	if s.calls[e] == nil {
		s.calls[e] = weights{}
	}
	return s.calls[e]
}

func parse(f *fileio.File) (*profile.Profile, error) {
	data, err := f.Bytes()
	if err != nil {
		return nil, err
	}
	if err := checkSize(f.Path, data); err != nil {
		return nil, err
	}
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return nil, fileio.Errorf(f.Path, "cannot read a pprof profile from its %d bytes (%v)", len(data), err).
			Hint("the file is cut off or corrupt: write it again, and merge profiles with `go tool pprof -proto`, not with cat")
	}
	return p, nil
}

// describe names a profile that is not of the CPU by its types of sample.
func describe(p *profile.Profile) string {
	var types []string
	for _, t := range p.SampleType {
		switch t.Type {
		case "alloc_space", "inuse_space", "alloc_objects", "inuse_objects":
			return "a heap profile"
		case "contentions", "delay":
			return "a mutex or block profile"
		case "goroutine", "threadcreate":
			return "a " + t.Type + " profile"
		}
		types = append(types, t.Type+"/"+t.Unit)
	}
	return fmt.Sprint("a profile of ", fileio.Quote(strings.Join(types, " ")))
}

// mostInlined bounds the work for one sample. Real depths stay under 30.
const mostInlined = 256

// check refuses a profile that can be of no use to the compiler.
func check(path string, p *profile.Profile, column int) error {
	var total uint64
	for _, sample := range p.Sample {
		if sample.Value[column] < 0 {
			return fileio.Errorf(path, "found a sample of %d, want none below 0", sample.Value[column]).Hint("this is the difference of two profiles; pass one of them")
		}
		if len(sample.Location) > 0 {
			total = counts.Add(total, uint64(sample.Value[column]))
		}
	}
	isDeep := func(l *profile.Location) bool { return len(l.Line) > mostInlined }
	hasStart := func(fn *profile.Function) bool { return fn.StartLine != 0 }
	switch {
	case total == 0:
		return fileio.Errorf(path, "found a CPU profile without samples, want that of a busy program").Hint("record it again, under load")
	case total >= 1<<63:
		return fileio.Errorf(path, "found samples that add up to 2^63 or more, which no run can reach").Hint("the file is corrupt: write it again")
	case slices.ContainsFunc(p.Location, isDeep):
		return fileio.Errorf(path, "found an address with more than %d inlined functions, which no compiler makes", mostInlined).Hint("the file is corrupt: write it again")
	case !slices.ContainsFunc(p.Function, hasStart):
		return fileio.Errorf(path, "found no function with the line that it starts on, which the compiler needs").
			Hint("record it from a program built with Go 1.20 or later, and keep start_line when converting it")
	}
	return nil
}

// samplesIn turns a weight into a number of samples.
func samplesIn(weight uint64, unit string, period int64) uint64 {
	const usualPeriod = 10_000_000 // Go samples 100 times a second
	if unit == "count" {
		return weight
	}
	if period <= 1 {
		period = usualPeriod
	}
	return max(1, weight/uint64(period))
}

// A frame is a line of a function, real or inlined, at an address.
type frame struct {
	name        string
	addr        uint64
	start, line int
}

// innermost appends the frames of a sample that the compiler looks at, innermost first:
// those of two locations.
func innermost(stack []frame, sample *profile.Sample) []frame {
	for _, location := range sample.Location[:min(2, len(sample.Location))] {
		if len(location.Line) == 0 {
			stack = append(stack, frame{addr: location.Address})
		}
		for _, line := range location.Line {
			f := frame{addr: location.Address}
			if line.Function != nil {
				f = frame{line.Function.Name, location.Address, int(line.Function.StartLine), int(line.Line)}
			}
			stack = append(stack, f)
		}
	}
	return stack
}

// add adds a weight to each pair of neighbouring frames, once.
func (w weights) add(stack []frame, weight uint64) {
	for i := 1; i < len(stack); i++ {
		caller, callee := stack[i], stack[i-1]
		if caller != callee && !hasPair(stack[:i], callee, caller) {
			call := counts.Call{Caller: caller.name, Callee: callee.name, Offset: caller.line - caller.start}
			w[call] = counts.Add(w[call], weight)
		}
	}
}

func hasPair(stack []frame, callee, caller frame) bool {
	for i := 1; i < len(stack); i++ {
		if stack[i].line == caller.line && stack[i] == caller && stack[i-1] == callee {
			return true
		}
	}
	return false
}

// addSamples adds samples to the function that was at work.
func (s *Sum) addSamples(stack []frame, n uint64) {
	if len(stack) > 1 && stack[0].name == counts.Preemption {
		stack = stack[1:]
	}
	if len(stack) == 0 {
		return
	}
	leaf := stack[0]
	name := cmp.Or(leaf.name, "[unknown]")
	if s.samples[name] == nil {
		s.samples[name] = map[int]uint64{}
	}
	s.samples[name][leaf.line] = counts.Add(s.samples[name][leaf.line], n)
}

// Profile returns the sum.
func (s *Sum) Profile() *counts.Profile {
	p := &counts.Profile{Header: counts.Header{Level: counts.GoCPU}}
	p.CallGraph = s.callGraph()
	for _, name := range slices.Sorted(maps.Keys(s.samples)) {
		record := counts.Record{Name: []byte(name), Sampled: true}
		for _, line := range slices.Sorted(maps.Keys(s.samples[name])) {
			record.Counts = append(record.Counts, s.samples[name][line])
		}
		p.Records = append(p.Records, record)
	}
	return p
}

func (s *Sum) callGraph() counts.CallGraph {
	g := counts.CallGraph{Places: s.places, Preprocessed: s.preprocessed}
	all := weights{}
	byName := func(a, b executable) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.buildID, b.buildID))
	}
	for _, e := range slices.SortedFunc(maps.Keys(s.calls), byName) {
		for call, weight := range s.calls[e] {
			all[call] = counts.Add(all[call], weight)
		}
		if len(s.calls) > 1 {
			g.Programs = append(g.Programs, counts.Program{Name: e.name, Calls: s.calls[e].sorted()})
		}
	}
	g.Calls = all.sorted()
	g.Digest = digest(g.Calls)
	if stamp, ok := stampFor(g.Digest, s.stamps); ok {
		g.Digest = stamp.recorded
	}
	return g
}

// sorted returns the calls in the compiler's order.
func (w weights) sorted() (calls []counts.Call) {
	for call, weight := range w {
		call.Weight = weight
		calls = append(calls, call)
	}
	slices.SortFunc(calls, func(a, b counts.Call) int {
		if a.Weight != b.Weight {
			return cmp.Compare(b.Weight, a.Weight)
		}
		return cmp.Or(cmp.Compare(a.Caller, b.Caller), cmp.Compare(a.Callee, b.Callee), cmp.Compare(a.Offset, b.Offset))
	})
	return calls
}
