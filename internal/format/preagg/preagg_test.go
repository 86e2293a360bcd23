package preagg

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func buildID() []byte { return []byte{0x0a, 0xbc, 0xde, 0xf0, 0x12, 0x34, 0x56, 0x70} }

func read(texts ...string) (*branch.Set, error) {
	var p branch.Set
	for _, text := range texts {
		f, err := fileio.FromBytes("p", []byte(text))
		if err == nil {
			_, err = Read(f, &p, buildID)
			f.Close()
		}
		if err != nil {
			return nil, err
		}
	}
	return &p, nil
}

func TestRecords(t *testing.T) {
	for line, want := range map[string]branch.Record{
		"B 10 20 3 1":                  {From: 0x10, To: 0x20, End: branch.None, Count: 3, Mispredicted: 1},
		"T 0x1A 0X2b 3C 4":             {From: 0x1a, To: 0x2b, End: 0x3c, Count: 4},
		"R 10 20 30 4":                 {From: 0x10, To: 0x20, End: 0x30, Count: 4, Return: true},
		"B 10 20 3":                    {From: 0x10, To: 0x20, End: branch.None, Count: 3},
		"T 10 20 30 4 2":               {From: 0x10, To: 0x20, End: 0x30, Count: 4, Mispredicted: 2},
		"R 10 20 30 4 2":               {From: 0x10, To: 0x20, End: 0x30, Count: 4, Mispredicted: 2, Return: true},
		"F 20 30 4":                    {From: branch.None, To: 0x20, End: 0x30, Count: 4},
		"f 20 30 4":                    {From: branch.FromOutside, To: 0x20, End: 0x30, Count: 4},
		"r 20 30 4":                    {From: branch.FromReturn, To: 0x20, End: 0x30, Count: 4},
		"T -2 20 -1 4":                 {From: branch.FromOutside, To: 0x20, End: branch.None, Count: 4},
		"T X:10 20 ffffffffffffffff 4": {From: 0x10, To: 0x20, End: branch.None, Count: 4, Foreign: branch.From},
		"T 10 dead:20 dead:30 4":       {From: 0x10, To: 0x20, End: 0x30, Count: 4, Foreign: branch.To | branch.End},

		// The binary's own build-id, as tools pad and cut it.
		"T 0abcdef012345670:10 0xABCDEF012345670:20 0abcdef012345670000000000000000000000000:30 4": {From: 0x10, To: 0x20, End: 0x30, Count: 4},
		"F 0abcdef0123:20 00000abcdef012345670:0x30 4":                                             {From: branch.None, To: 0x20, End: 0x30, Count: 4},
	} {
		p, err := read(line)
		require.NoError(t, err, line)
		assert.Equal(t, []branch.Record{want}, p.Records, line)
	}
}

func TestFilesAddUp(t *testing.T) {
	p, err := read("E cycles\nB 1 2 3 1\nS 10 1\nS X:10 5\n", "E cycles\nB 1 2 4 1\nS 10 2\nB beef:1 2 1 0\n")
	require.NoError(t, err)
	assert.Equal(t, []branch.Record{{From: 1, To: 2, End: branch.None, Count: 7, Mispredicted: 2}, {From: 1, To: 2, End: branch.None, Count: 1, Foreign: branch.From}}, p.Records)
	assert.Equal(t, []branch.Sample{{Addr: 0x10, Count: 3}}, p.Samples)
	assert.Equal(t, []string{"cycles"}, p.Events)
	assert.Equal(t, "beef", p.OtherBuildID)
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"B 1 2 3 0\nB 1 2":                  `p:2: found "B 1 2", want "B FROM TO COUNT [MISPREDICTED]"; the line may be cut off`,
		"F 1 2 3F 1 2 3":                    `want "F START END COUNT"`,
		"Q 1 2":                             "want a record that starts with B, T",
		"F 1 2 -3":                          `count is "-3", want a whole number from 0 to 2^64-1`,
		"F 1 2\x00 3":                       `address is "2\x00"`,
		"F libc:1 2 3":                      `prefix "libc", want X or a build-id`,
		"S 1 18446744073709551615\nF 1 2 1": "p:2: the counts add up to more than 2^64-1",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want)
	}
}

func requireRoundTrip(t require.TestingT, p *branch.Set) {
	var out bytes.Buffer
	require.NoError(t, Write(&out, p))
	again, err := read(out.String())
	require.NoError(t, err)
	require.Equal(t, append([]branch.Record{}, p.Records...), append([]branch.Record{}, again.Records...))
	require.Equal(t, p.Samples, again.Samples)
}

func TestWriteThenReadIsTheIdentity(t *testing.T) {
	fixturetest.Property(t, func(t *rapid.T) {
		const address = ` (X:)?[0-9a-f]{1,2}`
		line := rapid.StringMatching(`([TR](` + address + `){3}( [0-9])?|[Ffr](` + address + `){2}|B(` + address + `){2}( [0-9])?|S` + address + `) [0-9]{1,9}\n`)
		p, err := read(strings.Join(rapid.SliceOf(line).Draw(t, "lines"), ""))
		require.NoError(t, err)
		requireRoundTrip(t, p)
	})
}

func records(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "T %x %x %x 7\n", 0x400000+i*16, 0x500000+i*8, 0x500040+i*8)
	}
	return b.String()
}

func FuzzRead(f *testing.F) {
	f.Add("E cycles\nB 1 X:2 3 1\nT -1 2 -1 4\nR 0 2 3 4\nr 1 2 3\nS 0abcdef012345670:1 2\n")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := read(text); err == nil {
			requireRoundTrip(t, p)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const n = 100_000
	text := records(n)
	for b.Loop() {
		_, _ = read(text)
	}
	b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "records/s")
}
