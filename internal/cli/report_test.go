package cli

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/csv"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/fixtures"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/report/actions"
)

func TestColorNeedsATerminalAndConsent(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil || runtime.GOOS != "linux" {
		t.Skip("needs a pseudo-terminal")
	}
	defer func() { _ = terminal.Close() }()
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	assert.True(t, wantsColor(terminal))
	assert.False(t, wantsColor(new(bytes.Buffer)))
	t.Setenv("NO_COLOR", "1")
	assert.False(t, wantsColor(terminal))
}

// withSymbol returns a 64-bit fixture in which a function has another name. The string
// table moves to the end of the file, where it can grow.
func withSymbol(t *testing.T, fixture, old, name string) []byte {
	data := fixturetest.Bytes(t, fixture)
	f, err := elf.NewFile(bytes.NewReader(data))
	require.NoError(t, err)
	symbols, err := f.Symbols()
	require.NoError(t, err)
	table := f.Section(".symtab")
	names, err := f.Sections[table.Link].Data()
	require.NoError(t, err)

	le := binary.LittleEndian
	index := 1 + slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == old })
	le.PutUint32(data[table.Offset+uint64(index)*elf.Sym64Size:], uint32(len(names)))
	names = append(names, name+"\x00"...)
	header := data[le.Uint64(data[0x28:])+uint64(table.Link)*64:]
	le.PutUint64(header[0x18:], uint64(len(data)))
	le.PutUint64(header[0x20:], uint64(len(names)))
	return append(data, names...)
}

func TestHostileSymbolStaysTextInEveryOutput(t *testing.T) {
	const start = "=EVIL<script>|`\x1b\n::error::%0A##[error]\"\\"
	stale := withSymbol(t, "pack-stale", "find_match", start+strings.Repeat("x", 40_000))
	t.Chdir(t.TempDir())
	t.Setenv(actions.Switch, "0")
	require.NoError(t, fixtures.Unpack(".", "pack.golden", "pack-stale.pin"))
	require.NoError(t, os.WriteFile("stale", stale, 0o666))
	run := func(want int, args ...string) string {
		var out bytes.Buffer
		require.Equal(t, want, Run(args, &out, &out), "%q", &out)
		return out.String()
	}

	outputs := map[string]string{}
	inputs := []string{"--binary", "stale", "--trace", "pack-stale.pin"}
	for _, format := range report.Names() {
		if format == "golden" {
			continue // it is the golden as it stands, since no plain update accepts this build
		}
		run(exitRegression, append([]string{"check", "pack.golden", "--output", format + "=report"}, inputs...)...)
		report, err := os.ReadFile("report")
		require.NoError(t, err)
		outputs[format] = string(report)
	}
	outputs["log"] = run(exitRegression, append([]string{"check", "pack.golden"}, inputs...)...)
	outputs["golden"] = run(exitDone, append([]string{"measure", "--format", "golden"}, inputs...)...)
	outputs["explain"] = run(exitDone, append([]string{"explain", start + "…"}, inputs...)...)
	outputs["dot"] = run(exitDone, append([]string{"explain", start + "…", "--format=dot"}, inputs...)...)
	run(exitDone, "accuracy", "stale", "pack-stale.pin", "--csv-name", "report")
	table, err := os.ReadFile("report")
	require.NoError(t, err)
	outputs["csv"] = string(table)

	for name, output := range outputs {
		t.Run(name, func(t *testing.T) {
			for harm, found := range map[string]bool{
				"lost the name":       !strings.Contains(output, "EVIL") && name != "bench", // which names no function
				"an escape code":      strings.Contains(output, "\x1b"),
				"a command":           strings.Contains(output, "\n::error::") || strings.Contains(output, "##["),
				"a line break":        name == "github" && strings.Contains(output, "::%0A"),
				"a tag":               strings.Contains(output, "EVIL<script>") && slices.Contains([]string{"markdown", "junit", "html"}, name),
				"all 40 KB of a name": name != "json" && strings.Contains(output, strings.Repeat("x", 40_000)),
			} {
				assert.False(t, found, harm)
			}
		})
	}
	assert.Contains(t, outputs["dot"], `error]\"\\x`)
	rows, err := csv.NewReader(bytes.NewReader(table)).ReadAll()
	require.NoError(t, err)
	assert.False(t, slices.ContainsFunc(slices.Concat(rows...), func(cell string) bool { return strings.HasPrefix(cell, "=") }))
}
