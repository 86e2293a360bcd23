package pprof_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	runtimepprof "runtime/pprof"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/pprof"
)

const tally = "../../../testscript/testdata/tally/"

func read(files ...[]byte) (*counts.Profile, error) {
	var sum pprof.Sum
	for _, data := range files {
		f, err := fileio.FromBytes("x.pprof", data)
		if err != nil {
			return nil, err
		}
		if f.Kind != fileio.Pprof {
			return nil, f.Unexpected("a pprof profile")
		}
		if err := sum.Add(f); err != nil {
			return nil, err
		}
	}
	return sum.Profile(), nil
}

// build makes a profile of stacks, innermost first, each with a value of 1. Blanks divide
// locations, and "<" the functions within one. Function f starts on line 10, and "f+2" is line 12.
func build(stacks ...string) *profile.Profile {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}}
	locations := map[string]*profile.Location{}
	for _, stack := range stacks {
		sample := &profile.Sample{Value: []int64{1}}
		for word := range strings.FieldsSeq(stack) {
			if locations[word] == nil {
				locations[word] = addLocation(p, word)
			}
			sample.Location = append(sample.Location, locations[word])
		}
		p.Sample = append(p.Sample, sample)
	}
	return p
}

func addLocation(p *profile.Profile, word string) *profile.Location {
	id := uint64(len(p.Location) + 1)
	location := &profile.Location{ID: id, Address: id}
	for frame := range strings.SplitSeq(word, "<") {
		name, offset, _ := strings.Cut(frame, "+")
		fn := &profile.Function{ID: uint64(len(p.Function) + 1), Name: name, StartLine: 10}
		p.Function = append(p.Function, fn)
		location.Line = append(location.Line, profile.Line{Function: fn, Line: 10 + int64(offset[0]-'0')})
	}
	p.Location = append(p.Location, location)
	return location
}

func encode(t testing.TB, p *profile.Profile) []byte {
	var data bytes.Buffer
	require.NoError(t, p.WriteUncompressed(&data))
	return data.Bytes()
}

func TestCallsAndSamples(t *testing.T) {
	data := encode(t, build("a+0<b+1 c+2 d+3", "a+1 c+2", "c+2 c+2", counts.Preemption+"+0 a+1"))
	p, err := read(data, data)
	require.NoError(t, err)
	assert.Equal(t, []counts.Call{
		{Caller: "a", Callee: counts.Preemption, Offset: 1, Weight: 2},
		{Caller: "b", Callee: "a", Offset: 1, Weight: 2},
		{Caller: "c", Callee: "a", Offset: 2, Weight: 2},
		{Caller: "c", Callee: "b", Offset: 2, Weight: 2},
	}, p.Calls, "only two locations count, and one frame does not call itself")
	assert.Equal(t, []counts.Record{
		{Name: []byte("a"), Counts: []uint64{2, 4}, Sampled: true},
		{Name: []byte("c"), Counts: []uint64{2}, Sampled: true},
	}, p.Records, "a preempted function keeps its sample")
}

func TestNanosecondsBecomeSamples(t *testing.T) {
	timed := build("a+0 b+1")
	timed.SampleType[0] = &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	timed.Period = 1000
	timed.Sample[0].Value[0] = 7000
	p, err := read(encode(t, timed))
	require.NoError(t, err)
	assert.Equal(t, []uint64{7}, p.Records[0].Counts)
	assert.Equal(t, uint64(7000), p.Calls[0].Weight)

	_, err = read(encode(t, timed), encode(t, build("a+0")))
	assert.ErrorContains(t, err, `found weights in the unit "count", which cannot be added to those in "nanoseconds"`)
}

func TestHotCallsIncludeTheOneThatPassesTheThreshold(t *testing.T) {
	graph := counts.CallGraph{Calls: []counts.Call{{Weight: 900}, {Weight: 90}, {Weight: 6}, {Weight: 4}}}
	assert.Len(t, graph.Hot(), 3)
}

func TestCallsEqualPreprofiles(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil || testing.Short() {
		t.Skip("needs the go command, and a few seconds")
	}
	for _, path := range []string{tally + "default.pgo", tally + "refreshed.pprof", filepath.Join(strings.TrimSpace(string(root)), "src/cmd/compile/default.pgo")} {
		want, err := exec.Command("go", "tool", "preprofile", "-i", path).Output()
		require.NoError(t, err)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		p, err := read(data)
		require.NoError(t, err)
		got := bytes.NewBufferString("GO PREPROFILE V1\n")
		for _, call := range p.Calls {
			fmt.Fprintf(got, "%s\n%s\n%d %d\n", call.Caller, call.Callee, call.Offset, call.Weight)
		}
		assert.True(t, bytes.Equal(want, got.Bytes()), path)
	}
}

func TestOtherProfilesAreNamed(t *testing.T) {
	for name, want := range map[string]string{
		"heap": "a heap profile", "allocs": "a heap profile", "mutex": "a mutex or block profile", "block": "a mutex or block profile",
		"goroutine": "a goroutine profile", "threadcreate": "a threadcreate profile",
	} {
		var data bytes.Buffer
		require.NoError(t, runtimepprof.Lookup(name).WriteTo(&data, 0))
		_, err := read(data.Bytes())
		assert.ErrorContains(t, err, "x.pprof: found "+want+", want a CPU profile; record")
	}
	var text bytes.Buffer
	require.NoError(t, runtimepprof.Lookup("heap").WriteTo(&text, 1))
	_, err := read(text.Bytes())
	assert.ErrorContains(t, err, "found a Go profile as text")
}

func TestErrors(t *testing.T) {
	for want, damage := range map[string]func(*profile.Profile){
		"found a CPU profile without samples":     func(p *profile.Profile) { p.Sample = nil },
		"found a sample of -1, want none below 0": func(p *profile.Profile) { p.Sample[0].Value[0] = -1 },
		"add up to 2^63 or more":                  func(p *profile.Profile) { p.Sample[0].Value[0] = 1<<63 - 1 },
		"found no function with the line that":    func(p *profile.Profile) { p.Function[0].StartLine = 0 },
		`found a profile of "wall/count"`:         func(p *profile.Profile) { p.SampleType[0].Type = "wall" },
		"cannot read a pprof profile":             func(p *profile.Profile) { p.Location = nil },
	} {
		p := build("a+0", "a+0")
		damage(p)
		_, err := read(encode(t, p))
		assert.ErrorContains(t, err, want)
	}
	whole := encode(t, build("a+0 b+1"))
	_, err := read(whole[:len(whole)-3])
	assert.ErrorContains(t, err, "the file is cut off or corrupt")
}

func TestAHugeProfileIsRefusedBeforeItIsParsed(t *testing.T) {
	const sample = "\x12\x07\x0a\x01\x01\x12\x02\x01\x01"
	for samples, want := range map[int]string{2_000_000: "names, want at most 2000000", 8_000_000: "of 68 MiB, want at most 64"} {
		_, err := read(append(encode(t, build("a+0")), strings.Repeat(sample, samples)...))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzAdd(f *testing.F) {
	f.Add(encode(f, build("a+0<b+1 c+2 d+3", "a+1 c+2", counts.Preemption+"+0 a+1")))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := read(data)
		if err != nil {
			require.ErrorAs(t, err, new(*fileio.Error))
			return
		}
		require.NotEmpty(t, p.Records)
		require.LessOrEqual(t, len(p.Hot()), len(p.Calls))
	})
}
