package gatetest

import (
	"bytes"
	"os"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/atomicfile"
)

// update rewrites the goldens that a step is about to check, if they are the
// scenario's own. Errors are left for the step itself to report.
func (s *scenario) update(ts *testscript.TestScript, paths []string, accept gate.Acceptance) {
	absolute := make([]string, len(paths))
	for i, path := range paths {
		absolute[i] = ts.MkAbs(path)
	}
	for _, r := range gate.CheckAll(absolute, gate.Options{}) {
		name, inArchive := s.member(r.Golden)
		if s.updated[r.Golden] || inArchive && !s.unchanged(name, r.Golden) {
			continue
		}
		s.updated[r.Golden] = true
		updated, err := gate.Update(r.Golden, gate.Options{Accept: accept})
		if err != nil || !updated.Written {
			continue
		}
		ts.Logf("updated %s", r.Golden)
		if inArchive {
			// At the end, since testscript then writes its own updates over the archive.
			ts.Defer(func() {
				if err := s.replace(name, updated.Proposed); err != nil {
					s.env.T().Fatal(err)
				}
			})
		}
	}
}

// find returns the archive and the index of its member of that name, or -1.
func (s *scenario) find(name string) (*txtar.Archive, int, error) {
	archive, err := txtar.ParseFile(s.file)
	if err != nil {
		return nil, -1, err
	}
	return archive, slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == name }), nil
}

// unchanged reports whether the file at path is still the archive's member of that name.
func (s *scenario) unchanged(name, path string) bool {
	archive, i, _ := s.find(name)
	content, err := os.ReadFile(path)
	return err == nil && i >= 0 && bytes.Equal(content, archive.Files[i].Data)
}

func (s *scenario) replace(name string, content []byte) error {
	archive, i, err := s.find(name)
	if i < 0 {
		return err
	}
	archive.Files[i].Data = content
	return atomicfile.Write(s.file, atomicfile.Bytes(txtar.Format(archive)))
}
