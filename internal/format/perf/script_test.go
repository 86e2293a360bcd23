package perf_test

import (
	"encoding/hex"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/fileio"
)

const (
	mapping = "PERF_RECORD_MMAP2 100/100: [0x55d0c0de1000(0x3000) @ 0 00:6a 2006825049 1625258238]: r-xp /opt/my apps/pack\n"
	stack   = "0x55d0c0de2030/0x55d0c0de2000/P/-/-/1/  0x55d0c0de2010/0x55d0c0de2020/M/-/-/22/COND/-\n"
)

var scripts = map[string]struct {
	text string
	want []string
}{
	"pid and stack":    {mapping + "  100 " + stack, loops(1)},
	"ip and stack":     {mapping + "     55d0c0de2000 " + stack, loops(1)},
	"an empty stack":   {mapping + "  100 \n  100 " + stack + "  100\n", loops(1)},
	"the older record": {"PERF_RECORD_MMAP 100/100: [0x55d0c0de1000(0x3000) @ 0]: x /opt/pack\n100 " + stack, loops(1)},
	"every column": {
		"# captured on: today\nB 2 100/100 [003] 12.000001: " + mapping + "B 2 100/101 [003] 12.000002: 5000 cycles:u: 55d0c0de2000 main+0x4 (/opt/pack) " + stack,
		loops(1),
	},
	"files after the addresses": {
		mapping + "100 0x55d0c0de2030(/opt/my apps/pack)/0x55d0c0de2000(/opt/my apps/pack)/P/-/-/0 0x55d0c0de2010(/a)/0x55d0c0de2020(/a)/P/-/-/0\n",
		loops(1),
	},
	"a wrong path": {
		mapping + "100 0x55d0c0de2004/0x55d0c0de2100/P/-/-/0/COND/SPEC_WRONG_PATH " + strings.Replace(stack, "COND/-", "COND/SPEC_CORRECT_PATH", 1), loops(1),
	},
	"a call chain": {mapping + "  100 \n\t    55d0c0de2000\n\t            1f04\n " + stack, loops(1)},
	"a repeat count and bare entries": {
		mapping + "3\n 0x55d0c0de2030/0x55d0c0de2000 0x55d0c0de2010/0x55d0c0de2020\n " + stack, loops(4),
	},
	"a stranger, a child and an exec": {
		mapping + strings.NewReplacer("100/100", "200/200", "pack", "other").Replace(mapping) + "200 " + stack +
			"PERF_RECORD_FORK(300:300):(100:100)\n300 " + stack +
			"PERF_RECORD_COMM exec: other:300/300\nPERF_RECORD_MMAP 300/300: [0x55d0c0de1000(0x3000) @ 0]: x /opt/other\n300 " + stack,
		loops(1),
	},
	"by build-id": {
		"PERF_RECORD_MMAP2 100/100: [0x55d0c0de1000(0x3000) @ 0 <BUILD-ID>]: r-xp /opt/renamed\n100 " + stack, loops(1),
	},
	"plain samples": {
		mapping + "pack 100 12.000002: 250000 cpu-clock:u:  55d0c0de2000 main+0x4 (/opt/pack)\n  100 cpu-clock:u: 55d0c0de2004\n  100 cpu-clock:u: 7f00\n",
		[]string{"2000 1", "2004 1"},
	},
	"a banner and a comment": {"Using the wrapper for perf.\n" + mapping + "// 0x1/0x2 is no branch\n" + stack, loops(1)},
	"no mappings":            {"100 0x2030/0x2000/P/-/-/0 0x2010/0x2020/P/-/-/0\n", loops(1)},
}

func TestScripts(t *testing.T) {
	pack := openFixture(t, "pack")
	for name, c := range scripts {
		text := strings.Replace(c.text, "BUILD-ID", hex.EncodeToString(pack.BuildID), 1)
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			f, err := fileio.FromBytes("p", []byte(saved))
			require.NoError(t, err)
			require.Equal(t, fileio.PerfScript, f.Kind, name)
			got, err := read(f, pack)
			require.NoError(t, err, name)
			assert.Equal(t, c.want, describe(got), name)
			assert.Equal(t, name == "no mappings", got.Unmapped, name)
		}
	}
}

func TestBadScripts(t *testing.T) {
	pack := openFixture(t, "pack")
	for _, c := range []struct{ text, want string }{
		{"pack 100 12.000002: 250000 cycles: 55d0c0de2000 main+0x4 (/opt/pack)\n", "print it with `perf script -F pid,brstack"},
		{mapping + "100 main+0x30/main+0x0/P/-/-/1\n", "p:2: found branches by symbol"},
		{mapping + "100 " + stack[:50] + "\n", `p:2: found "0x55d0c0de" among the branches`},
		{mapping + "Processed 5 events and lost 1 chunks!\n", "p:2: found \"Processed"},
		{mapping[:40] + "\n", "p:1: found \"PERF_RECORD_MMAP2"},
		{mapping + "pack 100 12.000002: cycles:\n\t2000 main\n", "add -G"},
		{mapping + "18446744073709551615\n" + stack, "p:3: the counts add up to more"},
		{strings.Replace(mapping, "00:6a 2006825049 1625258238", "<abcd>", 1) + "100 " + stack, "with build-id abcd"},
	} {
		_, err := readStream([]byte(c.text), pack)
		assert.ErrorContains(t, err, c.want)
	}
}

// TestAgainstPerf holds the two readers against each other, on what the real perf records and prints.
func TestAgainstPerf(t *testing.T) {
	pack := openFixture(t, "pack")
	for _, flags := range []string{"", "-z", "--threads", "--buildid-mmap", "-g"} {
		t.Run(flags, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "perf.data")
			args := append([]string{"record", "-N", "-e", "cpu-clock:u", "-F", "10000", "-o", path}, strings.Fields(flags)...)
			if out, err := exec.Command("perf", append(args, pack.Path, "text", "3")...).CombinedOutput(); err != nil {
				t.Skipf("perf cannot record here: %v\n%s", err, out)
			}
			text, err := exec.Command("perf", "script", "-i", path, "-G", "-F", "pid,event,ip", "--show-mmap-events", "--show-task-events").Output()
			require.NoError(t, err)
			printed, err := readStream(text, pack)
			require.NoError(t, err)
			recorded, err := readPath(t, path, pack)
			require.NoError(t, err)
			assert.Equal(t, describe(printed), describe(recorded))
			assert.Equal(t, printed.Taken, recorded.Taken)
			assert.Equal(t, []string{"cpu-clock:u:"}, recorded.Events)
		})
	}
}

func FuzzReadScript(f *testing.F) {
	pack := openFixture(f, "pack")
	for _, c := range scripts {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := readStream(text, pack)
		requireSound(t, got, err)
	})
}
