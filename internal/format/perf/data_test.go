package perf_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/format/perf"
	"github.com/pgogate/pgogate/internal/format/perf/perftest"
)

// The fixture pack is position-independent, with code from 0x1e00 that starts at file offset 0xe00.
const (
	pid     = 100
	base    = 0x55d0c0de0000
	library = perftest.Library
	kernel  = perftest.Kernel
)

func openFixture(t testing.TB, name string) *elfbin.File {
	t.Helper()
	file, err := elfbin.Open(fixturetest.Path(t, name), "")
	require.NoError(t, err)
	t.Cleanup(file.Close)
	return file
}

func read(f *fileio.File, file *elfbin.File) (*perf.Recording, error) {
	defer f.Close()
	if f.Kind == fileio.PerfData {
		return perf.ReadData(f, func() *elfbin.File { return file })
	}
	return perf.ReadScript(f, func() *elfbin.File { return file })
}

func readStream(data []byte, file *elfbin.File) (*perf.Recording, error) {
	f, err := fileio.FromBytes("p", data)
	if err != nil {
		return nil, err
	}
	return read(f, file)
}

func readFile(t testing.TB, data []byte, file *elfbin.File) (*perf.Recording, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "p")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return readPath(t, path, file)
}

func readPath(t testing.TB, path string, file *elfbin.File) (*perf.Recording, error) {
	t.Helper()
	f, err := fileio.Open(perf.FileOf(path))
	require.NoError(t, err)
	return read(f, file)
}

// eachWay reads a recording in both modes, as a regular file and as a stream.
func eachWay(t *testing.T, r *perftest.Recording, file *elfbin.File, check func(way string, got *perf.Recording, err error)) {
	t.Helper()
	for mode, data := range map[string][]byte{"file mode": r.File(), "pipe mode": r.Pipe()} {
		got, err := readFile(t, data, file)
		check(mode, got, err)
		got, err = readStream(data, file)
		check(mode+", streamed", got, err)
	}
}

// describe spells the records that touch the binary as "FROM TO END COUNT", and the samples as "ADDRESS COUNT".
func describe(r *perf.Recording) []string {
	counts := map[string]uint64{}
	for _, t := range r.Records {
		if t.IsOwn() {
			counts[fmt.Sprintf("%x %x %x", t.From, t.To, int64(t.End))] += t.Count
		}
	}
	for _, s := range r.Samples {
		counts[fmt.Sprintf("%x", s.Addr)] += s.Count
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		lines = append(lines, fmt.Sprint(key, " ", counts[key]))
	}
	return lines
}

// loop is a stack of two branches of a binary that was loaded at an address.
func loop(at uint64) []uint64 { return []uint64{at + 0x2030, at + 0x2000, at + 0x2010, at + 0x2020} }

func loops(count int) []string {
	return []string{fmt.Sprint("2010 2020 2030 ", count), fmt.Sprint("2030 2000 -1 ", count)}
}

func TestRecords(t *testing.T) {
	pack := openFixture(t, "pack")
	other := []byte("another build-id")
	// Each case starts with the binary loaded in one process.
	for name, c := range map[string]struct {
		record func(*perftest.Recording)
		want   []string
	}{
		"one stack": {func(r *perftest.Recording) { r.Stack(pid, loop(base)...) }, loops(1)},
		"an empty stack": {func(r *perftest.Recording) {
			r.Stack(pid)
			r.Stack(pid, loop(base)...)
		}, loops(1)},
		"through a library": {func(r *perftest.Recording) {
			r.Stack(pid, base+0x2030, base+0x2000, library+8, base+0x2020, library, library+4, base+0x2010, library)
		}, []string{"0 2020 2030 1", "2010 0 0 1", "2030 2000 -1 1"}},
		"an interrupt and unfilled registers": {func(r *perftest.Recording) {
			r.Stack(pid, base+0x2030, base+0x2000, kernel, base+0x2024, base+0x2024, kernel, base+0x2010, base+0x2020, 0, 0)
		}, loops(1)},
		"an interrupt as BRBE shows it": {func(r *perftest.Recording) {
			r.Stack(pid, base+0x2030, base+0x2000, 0, base+0x2024, base+0x2024, 0, base+0x2010, base+0x2020)
		}, loops(1)},
		"two load addresses": {func(r *perftest.Recording) {
			r.Load(200, pack, "/opt/pack", 2*base)
			r.Stack(pid, loop(base)...)
			r.Stack(200, loop(2*base)...)
		}, loops(2)},
		"a stranger at the same address": {func(r *perftest.Recording) {
			r.Load(200, pack, "/opt/stranger", base)
			r.Stack(200, loop(base)...)
			r.Stack(pid, loop(base)...)
		}, loops(1)},
		"a child, until it runs another program": {func(r *perftest.Recording) {
			r.Fork(200, pid)
			r.Stack(200, loop(base)...)
			r.Exec(200)
			r.Stack(200, loop(base)...)
			r.Stack(pid, loop(base)...)
		}, loops(2)},
		"until another file takes its place": {func(r *perftest.Recording) {
			r.Stack(pid, loop(base)...)
			r.Map(pid, base+0x2000, 0x1000, 0, "/opt/plugin.so", nil)
			r.Stack(pid, loop(base)...)
		}, loops(1)},
		"remapped onto huge pages": {func(r *perftest.Recording) {
			r.Map(pid, base, 2<<20, base, "//anon", nil)
			r.Stack(pid, loop(base)...)
			r.Map(pid, base+0x2000, 0x1000, 0, "/anon_hugepage (deleted)", nil)
			r.Stack(pid, loop(base)...)
		}, loops(2)},
		"generated code elsewhere": {func(r *perftest.Recording) {
			r.Map(pid, 2*base, 2<<20, 0, "//anon", nil)
			r.Stack(pid, loop(2*base)...)
			r.Stack(pid, loop(base)...)
		}, loops(1)},
		"a branch on a wrong path": {func(r *perftest.Recording) {
			const wrongPath, rightPath = 1 << 24, 3 << 24
			r.Sample(0, pid, base+0x2000, 3, base+0x2030, base+0x2000, rightPath, base+0x2024, base+0x2100, wrongPath, base+0x2010, base+0x2020, 0)
		}, loops(1)},
		"a sample that is written before its mapping": {func(r *perftest.Recording) {
			r.Time = 20
			r.Stack(200, loop(base)...)
			r.EndRound()
			r.Time = 10
			r.Load(200, pack, "/opt/pack", base)
			r.EndRound()
		}, loops(1)},
		"by build-id, under another name and beside another build": {func(r *perftest.Recording) {
			r.BuildID("/opt/pack", other)
			r.Map(200, base+0x1000, 0x3000, 0, "/srv/new name", pack.BuildID)
			r.Stack(pid, loop(base)...)
			r.Stack(200, loop(base)...)
		}, loops(1)},
		"replaced on disk while it ran": {func(r *perftest.Recording) {
			r.Load(200, pack, "/opt/pack (deleted)", base)
			r.Stack(200, loop(base)...)
		}, loops(1)},
		"two kinds of core, and an event without stacks": {func(r *perftest.Recording) {
			const hardwareIndex = 1 << 17
			r.Events = append(r.Events, perftest.Event{SampleType: perftest.Stacks, BranchType: perftest.AnyBranch | hardwareIndex},
				perftest.Event{SampleType: perftest.Plain})
			r.Stack(pid, loop(base)...)
			r.Sample(1, pid, base+0x2000, 2, 31, base+0x2030, base+0x2000, 0, base+0x2010, base+0x2020, 0)
			r.Sample(2, pid, base+0x2000)
		}, loops(2)},
		"a group's values, a call chain and raw data before the stack": {func(r *perftest.Recording) {
			r.Events[0].SampleType |= 1<<4 | 1<<5 | 1<<8 | 1<<10
			r.Events[0].ReadFormat = 1<<0 | 1<<2 | 1<<3
			const period = 1000
			r.Sample(0, pid, base+0x2000, slices.Concat([]uint64{period}, []uint64{2, 99, 7, 1, 8, 2}, []uint64{1, base}, []uint64{12, 0},
				[]uint64{2, base + 0x2030, base + 0x2000, 0, base + 0x2010, base + 0x2020, 0})...)
		}, loops(1)},
		"data that follows its record": {func(r *perftest.Recording) {
			r.Records = append(r.Records, append(perftest.Record(66, 0, perftest.Words(5)), "tracing!"...))
			r.Stack(pid, loop(base)...)
		}, loops(1)},
		"compressed, with records across pieces": {func(r *perftest.Recording) {
			for range 50 {
				r.Stack(pid, loop(base)...)
			}
			r.Compress(81, 40)
			r.EndRound()
		}, loops(50)},
		"compressed as newer versions do": {func(r *perftest.Recording) {
			r.Stack(pid, loop(base)...)
			r.Compress(83, 21)
		}, loops(1)},
		"plain samples": {func(r *perftest.Recording) {
			r.Events[0] = perftest.Event{SampleType: perftest.Plain}
			for _, ip := range []uint64{base + 0x2000, library, base + 0x2000, kernel, base + 0x2004} {
				r.Sample(0, pid, ip)
			}
		}, []string{"2000 2", "2004 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := perftest.New()
			r.Load(pid, pack, "/opt/pack", base)
			c.record(r)
			eachWay(t, r, pack, func(way string, got *perf.Recording, err error) {
				require.NoError(t, err, way)
				assert.Equal(t, c.want, describe(got), way)
			})
		})
	}
}

func TestTheTableOfBuildIDsFindsARenamedBinary(t *testing.T) {
	for name, at := range map[string]uint64{"pack": base, "libpack.so": library} {
		file := openFixture(t, name)
		r := perftest.New()
		r.Load(pid, file, "/opt/renamed", at)
		r.BuildID("/opt/renamed", file.BuildID)
		r.Stack(pid, loop(at)...)
		eachWay(t, r, file, func(way string, got *perf.Recording, err error) {
			require.NoError(t, err, way)
			assert.Equal(t, loops(1), describe(got), way)
		})
	}
}

func TestCoverageAndMarks(t *testing.T) {
	pack := openFixture(t, "pack")
	r := perftest.New()
	r.Load(pid, pack, "/opt/pack", base)
	const mispredicted = 1
	r.Sample(0, pid, base+0x2000, 4, base+0x2030, base+0x2000, mispredicted, base+0x2030, base+0x2000, 0,
		base+0x2014, base+0x2028, 0, base+0x2008, base+0x2010, 0)
	r.Stack(pid, library+8, library+16, library, library+4)
	r.Lose(2)
	eachWay(t, r, pack, func(way string, got *perf.Recording, err error) {
		require.NoError(t, err, way)
		assert.Equal(t, perf.Coverage{Taken: 2, InBinary: 1, Lost: 2}, got.Coverage, way)
		assert.ElementsMatch(t, []branch.Record{
			{From: 0x2030, To: 0x2000, End: branch.None, Count: 1, Mispredicted: 1, InStack: branch.Newest},
			{From: 0x2030, To: 0x2000, End: 0x2030, Count: 1, InStack: branch.Repeated},
			{From: 0x2014, To: 0x2028, End: 0x2030, Count: 1},
			{From: 0x2008, To: 0x2010, End: 0x2014, Count: 1, InStack: branch.Oldest},
			{Count: 1, Foreign: branch.From | branch.To | branch.End},
		}, got.Records, way)
	})
}

func TestDirectory(t *testing.T) {
	pack := openFixture(t, "pack")
	dir := t.TempDir()
	write := func(name string, data []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	r := perftest.New()
	r.Directory = true
	r.Exec(pid)
	write("data", r.File())
	r.Records = nil
	r.Load(pid, pack, "/opt/pack", base)
	write("data.2", slices.Concat(r.Records...))
	r.Records = nil
	r.Stack(pid, loop(base)...)
	r.Compress(81, 1000)
	write("data.0", slices.Concat(r.Records...))

	_, err := readPath(t, dir, pack)
	require.ErrorContains(t, err, "data.1: cannot open this part")

	write("data.1", nil)
	got, err := readPath(t, dir, pack)
	require.NoError(t, err)
	assert.Equal(t, loops(1), describe(got))
}

func TestRefusals(t *testing.T) {
	pack := openFixture(t, "pack")
	trace := func(kind uint64) func(*perftest.Recording) {
		return func(r *perftest.Recording) {
			r.Events[0] = perftest.Event{SampleType: perftest.Plain}
			r.Add(70, 0, perftest.Words(kind))
		}
	}
	filtered := func(branchType uint64) func(*perftest.Recording) {
		return func(r *perftest.Recording) {
			r.Events[0].BranchType = branchType
			r.Stack(pid, loop(base)...)
		}
	}
	for _, c := range []struct {
		path   string
		record func(*perftest.Recording)
		want   string
	}{
		{"", func(*perftest.Recording) {}, "found no samples"},
		{"", func(r *perftest.Recording) { r.Stack(pid) }, "branch stacks are all empty"},
		{"", func(r *perftest.Recording) { r.Stack(pid, loop(base)[:2]...) }, "only one branch in each stack"},
		{"", func(r *perftest.Recording) { r.Stack(pid, loop(library)...) }, "found no branch of"},
		{"", func(r *perftest.Recording) { r.Sample(0, pid, base, 1000) }, "too short for its fields"},
		{"", func(r *perftest.Recording) { r.Records = append(r.Records, make([]byte, 8)) }, "a record of 0 bytes"},
		{"", func(r *perftest.Recording) { r.Records = append(r.Records, []byte("[ perf record: Woken up ]")) }, "keep standard error out"},
		{"", func(r *perftest.Recording) { r.Architecture = "aarch64" }, `of the kind "aarch64", want x86_64`},
		{"", trace(1), "an Intel PT trace, want branch stacks or plain samples; turn it into branch stacks with `perf inject"},
		{"", trace(4), "perf2bolt --spe"},
		{"", filtered(1 << 11), "--call-graph lbr"},
		{"", filtered(1 << 4), "only some kinds of branch"},
		{"", func(r *perftest.Recording) {
			r.BuildID("/opt/pack", []byte{0xab, 0xcd})
			r.Stack(pid, loop(base)...)
		}, fmt.Sprintf("another build: it has /opt/pack with build-id abcd, and %s has %x", pack.Path, pack.BuildID)},
		{"/opt/server", func(r *perftest.Recording) {
			for _, at := range []uint64{base, base, base, kernel} {
				r.Stack(pid, loop(at)...)
			}
		}, "the most sampled files are /opt/server (75%) and the kernel (25%)"},
	} {
		r := perftest.New()
		r.Load(pid, pack, cmp.Or(c.path, "/opt/pack"), base)
		c.record(r)
		eachWay(t, r, pack, func(way string, _ *perf.Recording, err error) { assert.ErrorContains(t, err, c.want, way) })
	}
}

func smallRecording(file *elfbin.File) *perftest.Recording {
	r := perftest.New()
	r.BuildID("/opt/pack", file.BuildID)
	r.Exec(pid)
	r.Load(pid, file, "/opt/pack", base)
	r.Fork(200, pid)
	r.Stack(200, loop(base)...)
	r.Lose(1)
	r.EndRound()
	return r
}

func TestUnfinishedFilesAreRefused(t *testing.T) {
	pack := openFixture(t, "pack")
	data := smallRecording(pack).File()
	for size := len(data) - 1; size >= len("PERFILE2"); size -= 13 {
		_, err := readFile(t, data[:size], pack)
		assert.ErrorContains(t, err, "cut off", "%d bytes", size)
		_, err = readStream(data[:size], pack)
		assert.ErrorContains(t, err, "cut off", "%d bytes, streamed", size)
	}
	binary.LittleEndian.PutUint64(data[48:], 0)
	_, err := readFile(t, data, pack)
	assert.ErrorContains(t, err, "perf was killed")
}

// requireSound checks what holds for any input.
func requireSound(t *testing.T, got *perf.Recording, err error) {
	t.Helper()
	if err != nil {
		require.ErrorAs(t, err, new(*fileio.Error))
		return
	}
	require.LessOrEqual(t, got.InBinary, got.Taken)
	require.LessOrEqual(t, got.Own, got.Total)
}

func FuzzReadData(f *testing.F) {
	pack := openFixture(f, "pack")
	r := smallRecording(pack)
	f.Add(r.File())
	f.Add(r.Pipe())
	r.Compress(83, 64)
	f.Add(r.Pipe())
	path := filepath.Join(f.TempDir(), "p")
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := readStream(data, pack)
		requireSound(t, got, err)
		require.NoError(t, os.WriteFile(path, data, 0o600))
		if file, err := fileio.Open(path); err == nil {
			got, err = read(file, pack)
			requireSound(t, got, err)
		}
	})
}

// BenchmarkReadData reads 50,000 stacks that hold about 250,000 distinct records, as a large program's do.
func BenchmarkReadData(b *testing.B) {
	const stacks, depth, places = 50_000, 32, 64
	pack := openFixture(b, "pack")
	random := rand.New(rand.NewPCG(1, 0))
	r := perftest.New()
	r.Load(pid, pack, "/opt/pack", base)
	addrs := make([]uint64, 2*depth)
	for n := range stacks {
		for i := range addrs {
			addrs[i] = base + 0x2000 + random.Uint64N(places)
		}
		r.Stack(pid, addrs...)
		if n%1000 == 0 {
			r.EndRound()
		}
	}
	data := r.File()
	path := filepath.Join(b.TempDir(), "p")
	require.NoError(b, os.WriteFile(path, data, 0o600))
	for name, once := range map[string]func() (*perf.Recording, error){
		"file":   func() (*perf.Recording, error) { return readPath(b, path, pack) },
		"stream": func() (*perf.Recording, error) { return readStream(data, pack) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				_, err := once()
				require.NoError(b, err)
			}
		})
	}
}
