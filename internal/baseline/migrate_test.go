package baseline_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

func TestMigrate(t *testing.T) {
	const (
		fall     = "match.training_fall 0 0.2\n"
		released = "summary.total_count 1000 20%\nsummary.second_round_count 500 20%\nsummary.functions_run 40 30%\n"
	)
	shared := func(b *baseline.Baseline) {
		b.Funcs = map[metric.Family][]snapshot.Row{metric.Match: {{Key: "main", Share: 0.5, Missing: 1}}}
	}
	current := func(b *baseline.Baseline) { b.Facts.ControlFlow = "0" }
	for name, tt := range map[string]struct {
		rules  string
		adjust func(*baseline.Baseline)
		want   string
	}{
		"as it was written": {released + fall, nil, "summary.total_count 1000 95%\nsummary.second_round_share 0.5 20%\nsummary.functions_run 40 30%\n" + fall},
		"a shared profile":  {released + fall, shared, "summary.total_count 1000 95%\nsummary.second_round_share 0.5 20%\nsummary.functions_run 40 watch\n" + fall},
		"nothing covers it": {released, nil, released},
		"an edited slack":   {"summary.total_count 1000 10%\n" + fall, nil, "summary.total_count 1000 10%\n" + fall},
		"a limit":           {"summary.total_count 1000 20% 900\n" + fall, nil, "summary.total_count 1000 20% 900\n" + fall},
		"a current golden":  {released + fall, current, released + fall},
	} {
		const header = "pgogate golden v1\n"
		file, err := golden.Parse("g", []byte(header+tt.rules))
		require.NoError(t, err)
		b := &baseline.Baseline{Rules: file.Rules}
		if tt.adjust != nil {
			tt.adjust(b)
		}
		b.Migrate()
		require.NoError(t, b.Validate(), name)
		assert.Equal(t, header+tt.rules, string(file.Bytes()), "%s: the file changes only by an update", name)
		file.Rules = b.Rules
		assert.Equal(t, header+tt.want, string(file.Bytes()), name)
	}
}

func TestAGoldenOfABinaryThatNamesNoArchitectureIsOfX86(t *testing.T) {
	for facts, want := range map[string]string{
		"fact compiler clang 22.1.8\n":                            "x86",
		"fact compiler clang 22.1.8\nfact architecture aarch64\n": "aarch64",
		"fact profdata-kind ir\n":                                 "",
	} {
		file, err := golden.Parse("g", []byte("pgogate golden v1\nsummary.total_count 1000 95%\n"+facts))
		require.NoError(t, err)
		b, err := baseline.Read("g", file)
		require.NoError(t, err)
		assert.Equal(t, want, b.Facts.Architecture, facts)
	}
}
