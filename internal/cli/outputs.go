package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// An output is a file to write results to.
type output struct {
	name string // of the format
	path string
}

// parseOutputs reads the values of --output, whose formats lookup must know.
func parseOutputs[F report.Format | report.DiffFormat](flags []string, lookup func(string) (F, error)) ([]output, error) {
	var outputs []output
	for _, flag := range flags {
		name, path, _ := strings.Cut(flag, "=")
		switch path {
		case "":
			return nil, fmt.Errorf("found --output %s, want FORMAT=FILE, as in json=report.json", flag)
		case "-":
			return nil, fmt.Errorf("found --output %s, want a file; for standard output, use --format %s", flag, name)
		}
		if _, err := lookup(name); err != nil {
			return nil, err
		}
		outputs = append(outputs, output{name, path})
	}
	return outputs, nil
}

// isTree reports whether the output is a folder that takes a file for each golden.
func (o output) isTree() bool { return o.name == "golden" && os.IsPathSeparator(o.path[len(o.path)-1]) }

// inTree returns the place of a golden's copy. The folder mirrors the repository, so
// that it can be unpacked over a checkout.
func (o output) inTree(repo report.Repository, original string) string {
	path, inside := repo.Path(original)
	if !inside {
		path, _ = filepath.Abs(original)
		path = path[len(filepath.VolumeName(path)):]
	}
	return filepath.Join(o.path, path)
}

// spare returns an error if an output would replace one of the inputs, another output, or any
// other file that is no report.
func spare(inputs []string, outputs []output) error {
	var paths []string
	var errs []error
	for _, o := range outputs {
		switch {
		case o.isTree():
			errs = append(errs, o.spareInTree(inputs))
			continue
		case o.name == "golden": // writeGolden looks closer, once it knows what it is to write
			errs = append(errs, atomicfile.Replaceable(o.path, fileio.Golden))
		default:
			errs = append(errs, atomicfile.Replaceable(o.path))
		}
		paths = append(paths, o.path)
	}
	return cmp.Or(atomicfile.Distinct(paths, inputs), cmp.Or(errs...))
}

// readBy returns what a command may read: its standard input, and any file that its arguments name.
func readBy(args []string) []string {
	files := []string{fileio.Stdin}
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=")
		for _, path := range []string{arg, value} {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files = append(files, path)
			}
		}
	}
	return files
}

// spareInTree returns an error if the copy of an input would land on an input.
func (o output) spareInTree(inputs []string) error {
	repo := report.FindRepository()
	taken := map[string]string{}
	for _, input := range inputs {
		path, _ := repo.Path(input)
		taken[path] = input
	}
	for _, input := range inputs {
		if path, _ := repo.Path(o.inTree(repo, input)); taken[path] != "" {
			return fmt.Errorf("%s: the output would overwrite the input %s; choose another folder", o.path, taken[path])
		}
	}
	return nil
}

func (o output) write(format report.Format, results []*api.Result) error {
	switch {
	case o.name == "golden" && !slices.ContainsFunc(results, func(r *api.Result) bool { return r.Proposed != nil }):
		return fmt.Errorf("did not write %s, since nothing could be measured", o.path)
	case o.isTree():
		return o.writeTree(results)
	case o.name == "golden":
		return writeGolden(o.path, results...)
	}
	return atomicfile.Write(o.path, func(w io.Writer) error { return format(w, results) })
}

func (o output) writeTree(results []*api.Result) error {
	var errs []error
	repo := report.FindRepository()
	for _, r := range results {
		if r.Proposed == nil {
			continue
		}
		if r.Golden == "" {
			return fmt.Errorf("did not write %s: a measurement has no golden to name the file after; give a file", o.path)
		}
		path := o.inTree(repo, r.Golden)
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		if err == nil {
			err = writeGolden(path, r)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// writeGolden writes the goldens that results propose. Of goldens it replaces only a copy that an
// earlier run may have left, which is known by naming the same files.
func writeGolden(path string, results ...*api.Result) error {
	if err := atomicfile.Replaceable(path); err != nil && (len(results) != 1 || !isCopy(path, results[0])) {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error { return report.Golden(w, results) })
}

func isCopy(path string, r *api.Result) bool {
	was, oldErr := golden.Read(path)
	is, newErr := golden.Parse(path, r.Proposed)
	sameSetting := func(a, b golden.Setting) bool { return a.Key == b.Key && a.Value == b.Value }
	if oldErr != nil || newErr != nil || !slices.EqualFunc(was.Settings, is.Settings, sameSetting) {
		return false
	}
	// The goldens of two workloads of one product name the same binaries, so a copy must also have the golden's name.
	sameBinary := func(a, b golden.Part) bool { return snapshot.Unversioned(a.Path) == snapshot.Unversioned(b.Path) }
	sameName := len(is.Parts) == 0 || filepath.Base(path) == filepath.Base(r.Golden)
	return sameName && slices.EqualFunc(was.Parts, is.Parts, sameBinary) || bytes.Equal(was.Bytes(), r.Proposed)
}
