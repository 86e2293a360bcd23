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

// goldensOf returns the goldens of a check without flags, which judges them by their own inputs or by a command.
func goldensOf(ts *testscript.TestScript, args []string) (paths []string) {
	if dash := slices.Index(args, "--"); dash >= 0 {
		args = args[:dash]
	}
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
func (s *scenario) update(ts *testscript.TestScript, args []string) {
	paths := goldensOf(ts, args)
	defer s.protect(paths)
	for _, path := range paths {
		name, inArchive := s.member(path)
		if acceptance() == gate.AcceptNothing || s.settled[path] || inArchive && !s.unchanged(name, path) {
			continue
		}
		updated, written := updateAsStep(ts, path, args)
		if !written {
			continue
		}
		ts.Logf("updated %s", path)
		if inArchive {
			// At the end, since testscript then writes its own updates over the archive.
			ts.Defer(func() {
				if err := s.replace(name, updated); err != nil {
					s.env.T().Fatal(err)
				}
			})
		}
	}
}

var updateFlags = map[gate.Acceptance]string{
	gate.AcceptAll: "--update", gate.AcceptImprovements: "--update=improved", gate.AcceptNoise: "--update=noise", gate.AcceptFindings: "--update=findings",
}

// updateAsStep updates one golden of a step, and returns its content if that changed. The step's
// command needs the script's folder and environment, so the program is run as the step will run it.
func updateAsStep(ts *testscript.TestScript, path string, step []string) (content []byte, changed bool) {
	args := []string{"check", updateFlags[acceptance()], path}
	if dash := slices.Index(step, "--"); dash >= 0 {
		args = append(args, step[dash:]...)
	}
	program, err := programUnderTest()
	ts.Check(err)
	before, _ := os.ReadFile(path)
	_ = ts.Exec(program[0], slices.Concat(program[1:], args)...)
	content, err = os.ReadFile(path)
	return content, err == nil && !bytes.Equal(before, content)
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
