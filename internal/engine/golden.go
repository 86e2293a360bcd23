package engine

import (
	"bytes"
	"cmp"
	"errors"
	"os"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
)

// A goldenFile is a golden whose entries have been given their meaning.
type goldenFile struct {
	*golden.File
	path     string
	inputs   api.Inputs
	baseline *baseline.Baseline
}

// openGolden reads a golden. If it parses but makes no sense, it comes with the error.
func openGolden(path string, override api.Inputs) (*goldenFile, error) {
	file, err := golden.Read(path)
	if err != nil {
		return nil, err
	}
	g := &goldenFile{File: file, path: path, inputs: inputsOf(path, file.Settings, override)}
	g.baseline, err = baseline.Read(path, file)
	return g, cmp.Or(err, requireDistinct(path, file.Settings))
}

func (g *goldenFile) isProduct() bool { return len(g.Parts) > 0 }

// binaries returns where the paths of a product's parts lead.
func (g *goldenFile) binaries() (paths []string) {
	for _, part := range g.Parts {
		paths = append(paths, resolved(g.path, golden.Setting{Key: golden.Binary, Value: part.Path}))
	}
	return paths
}

var errEdited = errors.New("the golden has changed since it was read")

// replace writes the golden, if it still holds what was read.
func (g *goldenFile) replace(content []byte) error {
	if info, err := os.Stat(g.path); g.path == fileio.Stdin || err == nil && !info.Mode().IsRegular() {
		return fileio.Errorf(g.path, "cannot be updated in place").Hint("use --format golden to print the updated file")
	}
	if now, err := golden.Read(g.path); err != nil || !bytes.Equal(now.Bytes(), g.Bytes()) {
		return errEdited
	}
	return atomicfile.Write(g.path, atomicfile.Bytes(content))
}
