package pprof_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/pprof"
)

func readPreprocessed(t *testing.T, text string) (*counts.Profile, error) {
	f, err := fileio.FromBytes("cpu.pre", []byte(text))
	require.NoError(t, err)
	require.Equal(t, fileio.Preprofile, f.Kind)
	var sum pprof.Sum
	if err := sum.AddPreprocessed(f); err != nil {
		return nil, err
	}
	return sum.Profile(), nil
}

func TestPreprocessed(t *testing.T) {
	const clean = "GO PREPROFILE V1\nmain.main\nmain.mix\n3 1000\nmain.mix\n\n-1 7\n"
	for name, text := range map[string]string{
		"clean":            clean,
		"from Windows":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"no last newline":  strings.TrimSpace(clean),
		"blank at the end": clean + "\n\n",
	} {
		p, err := readPreprocessed(t, text)
		require.NoError(t, err, name)
		assert.Equal(t, []counts.Call{
			{Caller: "main.main", Callee: "main.mix", Offset: 3, Weight: 1000},
			{Caller: "main.mix", Offset: -1, Weight: 7},
		}, p.Calls, name)
		assert.True(t, p.IsCall(p.Calls[0]), name)
		assert.False(t, p.IsCall(p.Calls[1]), name)
	}
}

func TestPreprocessedErrors(t *testing.T) {
	for text, want := range map[string]string{
		"2\na\nb\n1 1\n":            `cpu.pre:1: found the header "GO PREPROFILE V2"`,
		"1\n":                       "found a profile without calls",
		"1\na\nb\n":                 "cpu.pre:3: found the end of the file within a call",
		"1\na\nb\n1 -1\n":           `cpu.pre:4: found "1 -1", want an offset and a weight`,
		"1\na\nb\n1 1\na\nb\n1 2\n": "cpu.pre:5: found a second entry",
	} {
		_, err := readPreprocessed(t, "GO PREPROFILE V"+text)
		assert.ErrorContains(t, err, want)
	}
}
