package golden_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func Example() {
	file, err := golden.Parse("server.golden", []byte(`pgogate golden v1
binary  build/server
flow.cfg_gap    0.0001  0.005   0.02  # agreed with the release team
flow.call_gap   0       watch
`))
	if err != nil {
		panic(err)
	}
	file.Rules[0].Baseline = 0.012
	file.Settings = append(file.Settings, golden.Setting{Key: golden.Ignore, Value: "log_*"})
	fmt.Printf("%s", file.Bytes())
	// Output:
	// pgogate golden v1
	// binary  build/server
	// ignore    log_*
	// flow.cfg_gap    0.012   0.005   0.02  # agreed with the release team
	// flow.call_gap   0       watch
}

const sample = `# ours
pgogate golden v1

binary   my build/café server   # blanks need no quotes
trace	"a #1.pin"

  a.x	1e-3   2%     # tight
a.y  5  watch  7.0
fact compiler clang 22.1.8
function a share=0.5 "operator new(int)"
function a share=0.25 hash=ff main
`

func parse(t require.TestingT, text string) *golden.File {
	f, err := golden.Parse("g", []byte(text))
	require.NoError(t, err)
	return f
}

func TestParse(t *testing.T) {
	f := parse(t, sample)
	assert.Equal(t, []golden.Setting{{golden.Binary, "my build/café server", 4}, {golden.Trace, "a #1.pin", 5}}, f.Settings)
	limit := 7.0
	assert.Equal(t, []golden.Rule{
		{"a.x", 0.001, golden.Slack{Amount: 2, Percent: true}, nil, 7},
		{"a.y", 5, golden.Slack{Watch: true}, &limit, 8},
	}, f.Rules)
	assert.Equal(t, []golden.Fact{{"compiler", "clang 22.1.8", 9}}, f.Facts)
	assert.Equal(t, []golden.Function{
		{"a", "operator new(int)", []golden.Field{{"share", "0.5"}}, 10},
		{"a", "main", []golden.Field{{"share", "0.25"}, {"hash", "ff"}}, 11},
	}, f.Functions)
}

func TestEditsKeepTheRestAsItWasSaved(t *testing.T) {
	edited := strings.NewReplacer(
		"a.y  5  watch", "a.y  6.25  watch",
		"clang 22.1.8", "GCC 12",
		`function a share=0.5 "operator new(int)"`+"\n", "",
		"hash=ff main\n", "hash=ff main\nfunction a share=1 zip\n",
	).Replace(sample)
	for name, save := range map[string]func(string) string{
		"plain":            func(s string) string { return s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	} {
		f := parse(t, save(sample))
		assert.Equal(t, save(sample), string(f.Bytes()), name)

		f.Rules[1].Baseline, f.Facts[0].Value = 6.25, "GCC 12"
		f.Functions = append(f.Functions[1:], golden.Function{Family: "a", Name: "zip", Fields: []golden.Field{{"share", "1"}}})
		assert.Equal(t, save(edited), string(f.Bytes()), name)
	}
}

func TestEveryEncodingIsWrittenAsPlainUTF8(t *testing.T) {
	text := strings.ReplaceAll(sample+"# café\n", "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	require.NoError(t, w.Close())

	for name, saved := range map[string]string{"byte-order mark": "\ufeff" + text, "UTF-16": utf16, "gzip": packed.String()} {
		assert.Equal(t, text, string(parse(t, saved).Bytes()), name)
	}
}

func TestErrors(t *testing.T) {
	const header = "pgogate golden v1\n"
	for text, want := range map[string]string{
		"":                                    "g: found an empty file, want a golden file",
		header + strings.Repeat("#", 16<<20):  "g: found more than 16 MiB",
		"hello\n":                             `g:1: found "hello", want "pgogate golden v1" first`,
		"pgogate golden v3\n":                 "g:1: found golden format v3, want v2 at most; a newer pgogate wrote this file",
		header + header:                       "g:2: found the header again, after line 1",
		header + "<<<<<<< HEAD\n":             `g:2: found the merge-conflict marker "<<<<<<< HEAD"; keep either side`,
		"<<<<<<< HEAD\n" + header:             "g:1: found the merge-conflict marker",
		header + "binray x\n":                 `g:2: found "binray x", want a metric, or a line that starts with binary`,
		header + "binary\n":                   "want a value after binary",
		header + "binary a\nbinary b\n":       "g:3: found binary again, after line 2",
		header + "trace \"open\n":             "want text in closed quotes",
		header + "a.b 1\n":                    `want "METRIC BASELINE SLACK [LIMIT]"`,
		header + "a.b 1 2\na.b 1 2\n":         `g:3: found "a.b" again, after line 2`,
		header + "a.b 0,5 1\n":                `the baseline is "0,5", want a number`,
		header + "a.b NaN 1\n":                `the baseline is "NaN"`,
		header + "a.b 1 -1\n":                 `the slack is "-1", want a number, a percentage or watch`,
		header + "a.b 1 Inf\n":                `the slack is "Inf"`,
		header + "a.b 1 1 5%\n":               `the limit is "5%"`,
		header + "function a share=0.\n":      `want "function FAMILY FIELD=VALUE... NAME"`,
		header + "function a f\nfunction a f": `g:3: found function "f" of "a" again`,
	} {
		_, err := golden.Parse("g", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

// entries returns what a file says, without where it says it.
func entries(f *golden.File) golden.File {
	c := golden.File{Settings: slices.Clone(f.Settings), Rules: slices.Clone(f.Rules), Facts: slices.Clone(f.Facts), Functions: slices.Clone(f.Functions)}
	for i := range c.Settings {
		c.Settings[i].Line = 0
	}
	for i := range c.Rules {
		c.Rules[i].Line = 0
	}
	for i := range c.Facts {
		c.Facts[i].Line = 0
	}
	for i := range c.Functions {
		c.Functions[i].Line = 0
	}
	return c
}

func TestWriteThenReadIsTheIdentity(t *testing.T) {
	fixturetest.Property(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringN(1, -1, -1), rapid.StringMatching(`[ #"=\\a\t\n]{1,6}`))
		amount := rapid.Float64Range(0, 1e19)
		want := golden.File{
			Settings:  []golden.Setting{{Key: golden.Trace, Value: text.Draw(t, "path")}},
			Rules:     []golden.Rule{{Metric: "a.b", Baseline: amount.Draw(t, "baseline"), Slack: golden.Slack{Amount: amount.Draw(t, "slack")}, Limit: rapid.Ptr(amount, true).Draw(t, "limit")}},
			Facts:     []golden.Fact{{Name: "n", Value: text.Draw(t, "fact")}},
			Functions: []golden.Function{{Family: "a", Name: text.Draw(t, "function"), Fields: []golden.Field{{"share", "1"}}}},
		}
		require.Equal(t, want, entries(parse(t, string(want.Bytes()))))
	})
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(string(fixturetest.Bytes(f, "pack-profile.golden")))
	f.Fuzz(func(t *testing.T, text string) {
		file, err := golden.Parse("g", []byte(text))
		if err != nil {
			return
		}
		if strings.HasPrefix(text, "pgogate") {
			require.Equal(t, text, string(file.Bytes()))
		}
		for i := range file.Rules {
			file.Rules[i].Baseline++
		}
		file.Facts = append(file.Facts, golden.Fact{Name: fmt.Sprint("new", len(text)), Value: "a b"})
		require.Equal(t, entries(file), entries(parse(t, string(file.Bytes()))))
	})
}
