package named_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/fdata"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/profile/named"
)

func records(t testing.TB, code *cfg.Program, lines string) profile.Records {
	f, err := fileio.FromBytes("p", []byte(lines))
	require.NoError(t, err)
	var file fdata.File
	require.NoError(t, file.Read(f))
	records, err := named.Records(code, &file)
	require.NoError(t, err)
	return records
}

// describe writes a branch as FROM>TO and a run as START-END, in offsets from the code's start.
func describe(records profile.Records) string {
	var words []string
	for _, r := range records.Traces {
		switch {
		case r.HasRun():
			words = append(words, fmt.Sprintf("%x-%x", r.To-elftest.Text, r.End-elftest.Text))
		case r.From == 0:
			words = append(words, fmt.Sprintf(">%x", r.To-elftest.Text))
		case r.To == 0:
			words = append(words, fmt.Sprintf("%x>", r.From-elftest.Text))
		default:
			words = append(words, fmt.Sprintf("%x>%x", r.From-elftest.Text, r.To-elftest.Text))
		}
	}
	for _, loss := range records.Stale {
		words = append(words, "lost "+loss.Symbol)
	}
	return strings.Join(words, " ")
}

func program(t testing.TB) *cfg.Program {
	return elftest.Program(t,
		// 0: je 6; 2: jmp e; 4: xor; 6: lock inc; 9: call g; e: nop; f: jmp *%rax; 11: ret
		elftest.Fn("f", "7404 eb0a 31c0 f0ff00 e804000000 90 ffe0 c3"),
		elftest.Fn("g", "c3"), // 12
	)
}

func TestLines(t *testing.T) {
	for name, tt := range map[string]struct{ line, want string }{
		"a taken jump":                    {"1 f 0 1 f 6", "0>6"},
		"a fall-through":                  {"1 f 4 1 f 6", "4-6"},
		"from behind a prefix":            {"1 f 7 1 f 9", "6-9"},
		"past a call":                     {"1 f 9 1 f e", "9-e"},
		"a jump after a conditional one":  {"1 f 2 1 f e", "2>e 0-2"},
		"through a block that only jumps": {"1 f 0 1 f e", "0-2 2>e"},
		"past padding":                    {"1 f 9 1 f f", "9-f"},
		"an indirect jump":                {"1 f f 1 f 4", "f>4"},
		"a call":                          {"1 f 9 1 g 0", "9>12"},
		"a call from outside":             {"0 x 0 1 g 0", ">12"},
		"a return from outside":           {"0 x 0 1 f e", ""},
		"a call of what is gone":          {"1 f 9 1 gone 0", "9> lost gone"},
		"a call through an unknown slot":  {"1 f 9 1 puts@PLT 0", "9>"},
		"a call from what is gone":        {"1 gone 9 1 g 0", ">12 lost gone"},
		"a jump to another place":         {"1 f 0 1 f 9", "lost f"},
		"a call from a plain instruction": {"1 f 4 1 g 0", ">12 lost f"},
		"beyond the function":             {"1 f 12 1 f 0", "lost f"},
		"mapped back to a block's start":  {"boltedcollection\n1 f 6 1 f e", "9-e"},
		"mapped back with jumps swapped":  {"boltedcollection\n1 f 2 1 f 6", "0>6"},
	} {
		assert.Equal(t, tt.want, describe(records(t, program(t), tt.line+" 0 5\n")), name)
	}
}

func TestCodeThatBOLTCannotReadKeepsItsCounts(t *testing.T) {
	// 0: jrcxz 3; 2: nop; 3: ret
	code := elftest.Program(t, elftest.Fn("f", "e301 90 c3"))
	p := profile.Attach(code, records(t, code, "0 x 0 1 f 0 0 10\n1 f 0 1 f 3 0 7\n1 f 0 1 f 2 0 3\n1 f 2 1 f 3 0 3\n"))
	assert.Empty(t, p.Misfits)
	assert.Equal(t, profile.Jumps{{Addr: elftest.Text, Executed: 10, Taken: 7}}, p.Flow().Jumps())
}

func TestKinship(t *testing.T) {
	const hashed = "_ZN4demo3run17h%sE"
	code := elftest.Program(t, elftest.Fn("main", "c3"), elftest.Fn("a", "c3"), elftest.Fn("b", "c3"), elftest.Fn("malloc", "c3"),
		elftest.Fn(fmt.Sprintf(hashed, "0123456789abcdef"), "c3"))
	for name, tt := range map[string]struct {
		counts  map[string]uint64
		another bool
	}{
		"the hottest was renamed":      {map[string]uint64{"old": 1e6, "a": 10, "b": 10}, false},
		"many small ones were renamed": {map[string]uint64{"a": 100, "x": 10, "y": 10, "z": 10}, false},
		"new hashes":                   {map[string]uint64{fmt.Sprintf(hashed, "fedcba9876543210"): 10}, false},
		"only main is shared":          {map[string]uint64{"main": 1e6, "x": 10}, true},
		"a library is shared":          {map[string]uint64{"malloc": 4e5, "x": 3e5, "y": 3e5, "a": 1, "b": 1}, true},
	} {
		k, err := named.KinshipOf(code.File, tt.counts)
		require.NoError(t, err)
		assert.Equal(t, tt.another, k.IsAnotherProgram(), name)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(elftest.Hex("7404 eb0a 31c0 f0ff00 e804000000 90 ffe0 c3"), uint8(2), uint8(14), true)
	f.Fuzz(func(t *testing.T, text []byte, from, to uint8, translated bool) {
		code := elftest.Program(t, elftest.Fn("f", fmt.Sprintf("%x c3", text)), elftest.Fn("g", "c3"))
		lines := fmt.Sprintf("1 f %[1]x 1 f %[2]x 0 5\n1 g 0 1 f %[2]x 0 1\n1 f %[1]x 1 g 0 0 1\n", from, to)
		if translated {
			lines += "boltedcollection\n"
		}
		p := profile.Attach(code, records(t, code, lines))
		require.Positive(t, p.Fit+p.Misfit+p.SetAside)
		p.Flow().Jumps()
	})
}
