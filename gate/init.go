package gate

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/verdict"
)

// A Policy is a choice of slacks and limits for a new golden.
type Policy string

// The policies.
const (
	// Strict suits a build that retrains its profile: any change beyond noise fails.
	Strict Policy = "strict"
	// Aging suits a checked-in profile, of which ordinary edits lose a little. It
	// watches with limits, so that only the loss summed over many changes fails.
	Aging Policy = "aging"
)

// Init measures the inputs and writes a new golden file at path. It never replaces a
// file: the error then matches [fs.ErrExist]. The empty policy is Strict.
func Init(path string, in Inputs, policy Policy) (result *Result, err error) {
	if policy != "" && policy != Strict && policy != Aging {
		return nil, fmt.Errorf("the policy is %s, want %s or %s", fileio.Quote(string(policy)), Strict, Aging)
	}
	if _, err := os.Lstat(path); err == nil {
		return nil, fmt.Errorf("%s: %w; to accept new values, run `pgogate check --update` on it", path, fs.ErrExist)
	}
	err = measuring(in, func(r *run) error {
		if err := r.loaded.RequireGoodRuns(); err != nil {
			return err
		}
		result = r.measured()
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
func (r *run) newGolden(path string, policy Policy) []byte {
	file := golden.File{Settings: Inputs(r.loaded.Inputs).relativeTo(path)}
	return rewrite(file, verdict.NewBaseline(r.snapshot, policy == Aging))
}
