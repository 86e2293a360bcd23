package engine

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/verdict"
)

// Init measures the inputs and writes a new golden file at path. It never replaces a file.
func Init(path string, in api.Inputs, policy api.Policy) (result *api.Result, err error) {
	if policy != "" && policy != api.Strict && policy != api.Aging {
		return nil, fmt.Errorf("the policy is %s, want %s or %s", fileio.Quote(string(policy)), api.Strict, api.Aging)
	}
	if _, err := os.Lstat(path); err == nil {
		return nil, fmt.Errorf("%s: %w; to accept new values, run `pgogate check --update` on it", path, fs.ErrExist)
	}
	if err := cmp.Or(load.RequireCounts(in), requireDistinct(path, relativeTo(path, in))); err != nil {
		return nil, err
	}
	families := func(m *measure.Meter) []metric.Family { return verdict.NewFamilies(m.Possible()) }
	err = withRun(in, families, func(r *run) error {
		if err := r.meter.RequireGoodRuns(); err != nil {
			return err
		}
		result = r.measured()
		missed, err := r.missedByTraining()
		if err != nil {
			return err
		}
		result.Warnings = append(result.Warnings, missed...)
		result.Golden = path
		result.Written = true
		result.Proposed = r.newGolden(path, policy)
		return atomicfile.Create(path, atomicfile.Bytes(result.Proposed))
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// newGolden returns the content of a golden at path that holds the run's values.
func (r *run) newGolden(path string, policy api.Policy) []byte {
	file := golden.File{Settings: relativeTo(path, r.meter.Inputs)}
	return verdict.NewBaseline(r.now, policy == api.Aging).Rewrite(file)
}
