package gate_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func traced(t testing.TB, build string) gate.Inputs {
	return gate.Inputs{Binary: fixturetest.Path(t, build), Traces: []string{fixturetest.Path(t, build+".pin")}}
}

func write(t testing.TB, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func newGolden(t testing.TB, in gate.Inputs) string {
	path := filepath.Join(t.TempDir(), "g.golden")
	_, err := gate.Init(path, in, gate.Strict)
	require.NoError(t, err)
	return path
}

func values(t require.TestingT, in gate.Inputs) map[string]float64 {
	result, err := gate.Measure(in, gate.Options{})
	require.NoError(t, err)
	all := map[string]float64{}
	for _, m := range result.Metrics {
		if m.Status != gate.Unavailable {
			all[m.Name] = m.Value
		}
	}
	return all
}

// Users have goldens like testdata/v1.golden. Never update it: it must open, whole, for good.
func TestVersion1GoldenStillOpens(t *testing.T) {
	const path = "testdata/v1.golden"
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := golden.Parse(path, content)
	require.NoError(t, err)
	assert.Equal(t, content, file.Bytes())

	result, err := gate.Check(path, gate.Options{})
	require.NoError(t, err)
	assert.Equal(t, gate.Pass, result.Verdict)
	for _, rule := range file.Rules {
		_, measured := result.Metric(rule.Metric)
		assert.True(t, measured, rule.Metric)
	}

	// Its hot functions are still understood.
	file.Rules = slices.DeleteFunc(file.Rules, func(r golden.Rule) bool { return !strings.HasPrefix(r.Metric, "accuracy.") })
	file.Settings = nil
	result, err = gate.Check(write(t, "g", file.Bytes()), gate.Options{Override: traced(t, "pack-onebad")})
	require.NoError(t, err)
	require.Len(t, result.Failures(), 1)
	assert.Equal(t, "looks_random", result.Failures()[0].Blame[0].Function)
}

func TestUpdateThenCheckPasses(t *testing.T) {
	build := rapid.SampledFrom([]string{"pack", "pack-better", "pack-faster", "pack-nopgo", "pack-onebad", "pack-renamed", "pack-stale", "pack-32", "calc"})
	fixturetest.Property(t, func(rt *rapid.T) {
		path := newGolden(t, traced(t, build.Draw(rt, "first")))
		file, err := golden.Read(path)
		require.NoError(rt, err)
		for i := range file.Rules {
			file.Rules[i].Slack.Amount *= rapid.SampledFrom([]float64{0, 1, 5}).Draw(rt, "slack")
		}
		require.NoError(rt, os.WriteFile(path, file.Bytes(), 0o600))

		options := gate.Options{Override: traced(t, build.Draw(rt, "second"))}
		_, err = gate.Update(path, gate.Options{Override: options.Override, Accept: gate.AcceptFindings})
		require.NoError(rt, err)
		result, err := gate.Check(path, options)
		require.NoError(rt, err)
		require.Empty(rt, result.Failures())
		again, err := gate.Update(path, options)
		require.NoError(rt, err)
		require.False(rt, again.Written, "a second update changes nothing")
	})
}

func TestSmallStepsAddUp(t *testing.T) {
	binary := write(t, "prog", elftest.Image{Funcs: []elftest.FuncSpec{elftest.Fn("f", "7400 c3")}}.Bytes())
	taking := func(n int) gate.Inputs {
		trace := fmt.Sprintf("Executable Address: 0x401000 - 0x402000\n0x401000 => branch count: 10000 => taken count: %d\n", n)
		return gate.Inputs{Binary: binary, Traces: []string{write(t, "t.pin", []byte(trace))}}
	}
	path := newGolden(t, taking(1000))
	for _, taken := range []int{1010, 1020} { // the slack is 2%
		result, err := gate.Update(path, gate.Options{Override: taking(taken)})
		require.NoError(t, err)
		assert.False(t, result.Written)
	}
	result, err := gate.Check(path, gate.Options{Override: taking(1021)})
	require.NoError(t, err)
	assert.Equal(t, gate.Regression, result.Verdict)
}

func TestOrderAndSplittingChangeNothing(t *testing.T) {
	binary := fixturetest.Path(t, "calc-gcc")
	whole := []string{fixturetest.Path(t, "calc-gcc.sampled.preagg")}
	want := values(t, gate.Inputs{Binary: binary, Traces: whole, Profiles: whole})
	lines := slices.Collect(bytes.Lines(fixturetest.Bytes(t, "calc-gcc.sampled.preagg")))
	fixturetest.Property(t, func(rt *rapid.T) {
		shuffled, cut := rapid.Permutation(lines).Draw(rt, "order"), rapid.IntRange(1, len(lines)-1).Draw(rt, "cut")
		parts := []string{write(t, "a", bytes.Join(shuffled[:cut], nil)), write(t, "b", bytes.Join(shuffled[cut:], nil))}
		require.Equal(rt, want, values(rt, gate.Inputs{Binary: binary, Traces: parts, Profiles: parts}))
	})
}

func TestCoreCountChangesNothing(t *testing.T) {
	in := traced(t, "calc")
	in.Profiles = []string{fixturetest.Path(t, "calc.sampled.preagg")}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := values(t, in)
	runtime.GOMAXPROCS(8)
	assert.Equal(t, one, values(t, in))
}

func TestAddressesOfEveryKind(t *testing.T) {
	const kernel = 0xffffffff81000000
	binary := write(t, "vmlinux", elftest.Image{Addr: kernel, Funcs: []elftest.FuncSpec{elftest.Fn("spin", "90 75fd c3")}}.Bytes())
	profileAt := func(addr uint64) []string {
		return []string{write(t, "p", fmt.Appendf(nil, "T X:0 %[1]x %[2]x 1\nT %[2]x %[1]x %[2]x 98\nT %[2]x %[1]x %[3]x 1\nB %[3]x X:0 1 0\n", addr, addr+1, addr+3))}
	}
	for base, addr := range map[string]uint64{"": kernel, "0xffffffff9a200000": 0xffffffff9a200000, "offsets": 120} {
		in := gate.Inputs{Binary: binary, Traces: profileAt(addr), Profiles: profileAt(addr), Base: base}
		got := values(t, in)
		assert.Equal(t, []float64{1, 0, 0.99}, []float64{got["flow.matched_share"], got["flow.call_gap"], got["accuracy.taken_share"]}, base)
		if in.Base = ""; base != "" {
			_, err := gate.Measure(in, gate.Options{})
			assert.ErrorContains(t, err, "add --base "+base)
		}
	}
}

func TestUndecodableCodeIsSetAsideAndReported(t *testing.T) {
	binary := write(t, "prog", elftest.Image{Funcs: []elftest.FuncSpec{elftest.Fn("good", "c3"), elftest.Fn("mixed", "c3 06 06")}}.Bytes())
	result, err := gate.Measure(gate.Inputs{Binary: binary, Profiles: []string{write(t, "p", []byte("B 401000 X:0 30000 0\nB 401001 X:0 10000 0\n"))}}, gate.Options{})
	require.NoError(t, err)
	assert.Contains(t, result.Warnings, "25% of the profile's counts are set aside, in code that does not decode: mixed")

	_, err = gate.Measure(gate.Inputs{Binary: binary, Profiles: []string{write(t, "p", []byte("B 401001 X:0 1 0\n"))}}, gate.Options{})
	assert.ErrorContains(t, err, "do not decode (in mixed, the bytes 06 06 at 0x401002 are no instruction)")
}

func TestReadsFromAPipe(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/fd")
	}
	pipe := func(name string) string {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		t.Cleanup(func() { _ = r.Close() })
		content := fixturetest.Bytes(t, name)
		go func() {
			_, _ = w.Write(content)
			_ = w.Close()
		}()
		return fmt.Sprint("/dev/fd/", r.Fd())
	}
	assert.Equal(t, values(t, traced(t, "pack")), values(t, gate.Inputs{Binary: pipe("pack"), Traces: []string{pipe("pack.pin")}}))
}

func TestGoldenInALinkedFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	in := traced(t, "pack")
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("deep/er/goldens", 0o700))
	require.NoError(t, os.Symlink("deep/er/goldens", "link"))
	_, err := gate.Init("link/g.golden", in, gate.Strict)
	require.NoError(t, err)
	require.NoError(t, os.Mkdir("outer", 0o700))
	require.NoError(t, os.Symlink("../deep", "outer/inner"))
	require.NoError(t, os.Symlink("../outer", "deep/loop"))
	require.NoError(t, os.Symlink("deep/er/goldens/g.golden", "linked.golden"))
	results := gate.CheckAll([]string{"link", "deep", "outer", "linked.golden"}, gate.Options{})
	assert.Len(t, results, 4)
	for _, r := range results {
		assert.NoError(t, r.Err, r.Golden)
	}
}

func TestUpdateKeepsAnEditMadeMeanwhile(t *testing.T) {
	path := newGolden(t, traced(t, "pack"))
	edit := func(string, int, int) {
		content, _ := os.ReadFile(path)
		require.NoError(t, os.WriteFile(path, append(content, "# mine\n"...), 0o600))
	}
	_, err := gate.Update(path, gate.Options{Override: traced(t, "pack-stale"), Accept: gate.AcceptFindings, Progress: edit})
	require.NoError(t, err)
	content, _ := os.ReadFile(path)
	assert.Regexp(t, `(?s)match_percent +0.942228 .*# mine`, string(content))
}

func TestUpdateMeasuresTheInputsOfAnEditMadeMeanwhile(t *testing.T) {
	path := newGolden(t, traced(t, "pack-better"))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	naming := func(build string) []byte { return bytes.ReplaceAll(content, []byte("pack-better"), []byte(build)) }
	require.NoError(t, os.WriteFile(path, naming("pack-unplaced"), 0o600))

	edit := func(string, int, int) { require.NoError(t, os.WriteFile(path, naming("pack"), 0o600)) }
	_, err = gate.Update(path, gate.Options{Progress: edit})
	require.NoError(t, err)
	content, err = os.ReadFile(path)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)pack.pin\n.*match_percent +0.984444 `, string(content))
}

func TestSmallerWorkloadExcusesNoRegression(t *testing.T) {
	for build, want := range map[string]string{"pack-unplaced": "accuracy.taken_share", "pack-onebad": "accuracy.worst_function_rise"} {
		in := traced(t, build)
		in.Traces[0] = write(t, "t", regexp.MustCompile(`count: \d+`).ReplaceAllFunc(fixturetest.Bytes(t, build+".pin"), func(count []byte) []byte {
			n, _ := strconv.Atoi(string(count[len("count: "):]))
			return fmt.Append(nil, "count: ", n*6/10)
		}))
		result, err := gate.Check(fixturetest.Path(t, "pack.golden"), gate.Options{Override: in})
		require.NoError(t, err)
		require.Len(t, result.Failures(), 1, build)
		assert.Equal(t, want, result.Failures()[0].Name)
	}
}

func TestUpdatesAtOnceLeaveOneOfThem(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses to replace a file that is being read")
	}
	path := newGolden(t, traced(t, "pack"))
	builds := []gate.Inputs{traced(t, "pack-nopgo"), traced(t, "pack-better"), traced(t, "pack-stale")}
	written := make([]string, len(builds))
	var updates sync.WaitGroup
	for i, in := range builds {
		updates.Go(func() {
			if result, err := gate.Update(path, gate.Options{Override: in}); assert.NoError(t, err) {
				written[i] = string(result.Proposed)
			}
		})
	}
	updates.Wait()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, written, string(content))
}

func TestErrorsCanBeToldApart(t *testing.T) {
	path := newGolden(t, traced(t, "pack"))
	_, err := gate.Check(path, gate.Options{Override: gate.Inputs{Binary: "unbuilt"}})
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = gate.Init(path, traced(t, "pack"), gate.Strict)
	assert.ErrorIs(t, err, fs.ErrExist)
}
