package engine

import (
	"fmt"
	"os/exec"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
)

// requireOneSubject returns an error if goldens name different files for an input that the override
// replaces. The new file can stand for only one of those, and an update would write its figures into all.
func requireOneSubject(goldens []*goldenFile, override api.Inputs) error {
	for _, replaced := range settingsOf(override) {
		var first *goldenFile
		for _, g := range goldens {
			switch {
			case g == nil || len(g.files(replaced.Key)) == 0:
			case first == nil:
				first = g
			case !slices.Equal(g.files(replaced.Key), first.files(replaced.Key)):
				return fmt.Errorf("found --%s for both %s and %s, whose %[1]s lines name different files; check only the golden that the flag is meant for",
					replaced.Key, first.path, g.path)
			}
		}
	}
	return nil
}

// giveCommand hands a command, which may be nil, to the one golden that it can be meant for: the only
// one, or the only product's. Each golden has a workload of its own, so one command cannot stand for two.
func giveCommand(goldens []*goldenFile, command *exec.Cmd) error {
	if command == nil {
		return nil
	}
	takers := slices.DeleteFunc(slices.Clone(goldens), func(g *goldenFile) bool { return g == nil || len(goldens) > 1 && !g.isProduct() })
	switch {
	case len(takers) == 1:
		takers[0].inputs.Command = command
	case len(takers) > 1:
		return fmt.Errorf("found one command for both %s and %s; check each with the command that it was made with", takers[0].path, takers[1].path)
	case len(goldens) > 0 && !slices.Contains(goldens, nil): // one that did not parse has its own error
		return fmt.Errorf("found a command and %d goldens, none of which was made with one; check only the golden that it is meant for", len(goldens))
	}
	return nil
}

// files returns where the golden's own lines of one kind lead.
func (g *goldenFile) files(key golden.Key) (paths []string) {
	for _, s := range g.Settings {
		if s.Key == key && isPath(s) {
			paths = append(paths, fileio.RealPath(resolved(g.path, s)))
		}
	}
	return paths
}
