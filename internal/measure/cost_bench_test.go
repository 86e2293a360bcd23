package measure_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure/cost"
	"github.com/pgogate/pgogate/internal/metric"
)

// BenchmarkCostStages shows what the cost family adds to the measuring that a check does. The
// program's exact trace lies beside it, ending in .exact.preagg or .preagg.
func BenchmarkCostStages(b *testing.B) {
	path := benchProgram(b)
	exact := path + ".exact.preagg"
	if _, err := os.Stat(exact); err != nil {
		exact = path + ".preagg"
	}
	others := []metric.Family{metric.Accuracy, metric.Flow, metric.Sample}
	check := func(trace string, families ...metric.Family) func() {
		return func() {
			a, done := meter(b, api.Inputs{Binary: path, Traces: []string{trace}, Profiles: []string{path + ".sampled.preagg"}})
			defer done()
			_, err := a.Snapshot(families, audit.Needs())
			require.NoError(b, err)
		}
	}
	// On a busy machine the family's own time is steadier than the difference of two checks.
	alone := func(trace string) func() {
		var binaries load.Binaries
		b.Cleanup(binaries.Close)
		loader, err := load.NewLoader(api.Inputs{Binary: path}, &binaries)
		require.NoError(b, err)
		run, err := loader.Trace([]string{trace})
		require.NoError(b, err)
		return func() { cost.Report(loader.Code, run.Run) }
	}
	runStages(b,
		stage{"trace=exact/alone", alone(exact)},
		stage{"trace=exact/cost=no", check(exact, others...)},
		stage{"trace=exact/cost=yes", check(exact, append(others, metric.Cost)...)},
		stage{"trace=pin/alone", alone(path + ".pin")},
		stage{"trace=pin/cost=no", check(path+".pin", others...)},
		stage{"trace=pin/cost=yes", check(path+".pin", append(others, metric.Cost)...)},
	)
}
