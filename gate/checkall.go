package gate

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/measure"
)

// CheckAll checks golden files, and every *.golden below folders. It returns a result
// for each in that order, with the verdict [Error] for one that could not be judged.
// Those of paths that lead to no golden come last. Goldens that share a binary load it once.
func CheckAll(paths []string, options Options) []*Result {
	var files []string
	var failed []*Result
	seen := map[string]bool{}
	for _, path := range paths {
		found, _, err := fileio.Find(path, golden.Extension)
		if err == nil && len(found) == 0 {
			err = fileio.Errorf(path, "found no *.golden file in this folder or below").Hint("write one with `pgogate init`")
		}
		if err != nil {
			failed = append(failed, &Result{Golden: path, Verdict: Error, Err: err})
		}
		for _, file := range found {
			if clean := filepath.Clean(file); !seen[clean] {
				seen[clean] = true
				files = append(files, file)
			}
		}
	}
	return append(checkFiles(files, options), failed...)
}

// checkFiles checks goldens in the order of their binaries, and returns the results in their own.
func checkFiles(paths []string, options Options) []*Result {
	results, goldens := make([]*Result, len(paths)), make([]*goldenFile, len(paths))
	var order []int
	for i, path := range paths {
		var err error
		if goldens[i], err = openGolden(path, options.Override); err != nil {
			results[i] = &Result{Golden: path, Verdict: Error, Err: err}
		} else {
			order = append(order, i)
		}
	}
	if err := options.checkOutputs(paths, goldens); err != nil {
		return []*Result{{Verdict: Error, Err: err}}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(goldens[a].inputs.Binary, goldens[b].inputs.Binary) })

	var binaries measure.Binaries
	defer binaries.Close()
	for done, i := range order {
		if options.Progress != nil {
			options.Progress(paths[i], done, len(order))
		}
		err := fileio.Guard(func() (err error) {
			results[i], err = goldens[i].check(options, &binaries)
			return err
		})
		if err != nil {
			results[i] = &Result{Golden: paths[i], Inputs: goldens[i].inputs, Verdict: Error, Err: err}
		}
	}
	return results
}
