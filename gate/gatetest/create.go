package gatetest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/text"
)

// createIfMissing deals with a golden that is not there yet, if the test supplies the inputs
// for one, and reports whether it did. An update creates it. Otherwise the test fails.
func (s settings) createIfMissing(t *testing.T, path string) bool {
	t.Helper()
	_, err := os.Lstat(path)
	if !errors.Is(err, fs.ErrNotExist) || s.Override.Command == nil && load.RequireCounts(s.Override) != nil {
		return false
	}
	if s.Accept != gate.AcceptAll && s.Accept != gate.AcceptFindings {
		// For several packages, go test shows nothing of a test that passes unless it has -v.
		t.Errorf("%s: no such golden; to create it, run:\n  %s -v", text.Printable(path), text.Printable(updateCommand(t, false)))
		return true
	}
	result, err := create(path, s.Override, tempRoot(t))
	if err != nil {
		fail(t, err)
		return true
	}
	watchBinaries(result)
	warnings, _ := report.Notes(result)
	announce(t, "created "+path, warnings)
	// Nobody reads the log of a test that passes, and this golden would pass the fault for ever.
	if s.Override.Command != nil && result.PipelineFault {
		t.Errorf("created %s from a faulty build, as the warnings say. Mend that and update it, or commit it to gate what is left.", text.Printable(path))
	}
	if audit, err := gate.Audit(s.Override, gate.AuditOptions{}); err == nil && audit.Verdict == gate.Regression {
		var said strings.Builder
		report.Audit(&said, audit)
		t.Errorf("created %s from a faulty build. Mend that and update it, or commit it to gate what is left.\n%s", text.Printable(path), &said)
	}
	return true
}

// create writes a golden, which names those of the inputs that outlast the test.
func create(path string, in gate.Inputs, temporary string) (*gate.Result, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	result, err := gate.Init(path, in, gate.Strict)
	if err != nil {
		return nil, err
	}
	file, err := golden.Parse(path, result.Proposed)
	if err != nil {
		return nil, err
	}
	folder := fileio.RealPath(filepath.Dir(path))
	file.Settings = slices.DeleteFunc(file.Settings, func(s golden.Setting) bool {
		if !filepath.IsAbs(s.Value) {
			s.Value = filepath.Join(folder, s.Value)
		}
		owner := folderBelow(temporary, fileio.RealPath(s.Value))
		return s.Key != golden.Base && s.Key != golden.OKStatus && owner != "" && owner != folderBelow(temporary, folder)
	})
	return result, atomicfile.Write(path, atomicfile.Bytes(file.Bytes()))
}

// tempRoot returns the folder in which each test has its temporary one.
func tempRoot(t *testing.T) string { return fileio.RealPath(filepath.Dir(filepath.Dir(t.TempDir()))) }

// folderBelow returns the first element of a path within root, and nothing for one outside it.
func folderBelow(root, path string) string {
	inside, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(inside) {
		return ""
	}
	first, _, _ := strings.Cut(inside, string(filepath.Separator))
	return first
}
