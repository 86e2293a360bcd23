package gatetest

import (
	"bytes"
	"flag"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
)

// goldensOf returns the goldens of a check without flags, which judges them by their own inputs.
func goldensOf(ts *testscript.TestScript, args []string) (paths []string) {
	if len(args) == 0 || args[0] != "check" || slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		return nil
	}
	for _, arg := range args[1:] {
		found, _, _ := fileio.Find(ts.MkAbs(arg), golden.Extension) // the step itself reports errors
		paths = append(paths, found...)
	}
	return paths
}

// protect keeps goldens from being updated in the rest of the scenario.
func (s *scenario) protect(paths []string) {
	for _, path := range paths {
		s.settled[path] = true
	}
}

// update rewrites the goldens that a step is about to check, if an update was asked
// for and they are the scenario's own. Errors are left for the step itself to report.
func (s *scenario) update(ts *testscript.TestScript, paths []string) {
	defer s.protect(paths)
	for _, path := range paths {
		name, inArchive := s.member(path)
		if acceptance() == gate.AcceptNothing || s.settled[path] || inArchive && !s.unchanged(name, path) {
			continue
		}
		updated, err := gate.Update(path, gate.Options{Accept: acceptance()})
		if err != nil || !updated.Written {
			continue
		}
		ts.Logf("updated %s", path)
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

// acceptance looks the update flag up while the test runs. Defining it here would
// clash with the test's own.
func acceptance() gate.Acceptance {
	switch f, variable := flag.Lookup("update"), os.Getenv("PGOGATE_UPDATE"); {
	case variable == "improved":
		return gate.AcceptImprovements
	case variable == "noise":
		return gate.AcceptNoise
	case variable == "findings":
		return gate.AcceptFindings
	case variable == "1" || variable == "true" || f != nil && f.Value.String() == "true":
		return gate.AcceptAll
	}
	return gate.AcceptNothing
}
