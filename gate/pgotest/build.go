package pgotest

import (
	"fmt"
	"os/exec"
	"strings"
)

// buildProgram builds the main package in dir for Linux.
func buildProgram(dir, arch string, flags []string, output string) error {
	goTool := goCommand{dir: dir, env: []string{"GOOS=linux", "GOARCH=" + arch}}
	watchBuildVariables()
	err := watchSource(goTool, flags, ".")
	if err == nil {
		args := append([]string{"build", "-buildvcs=false", "-o", output}, flags...)
		_, err = goTool.run(append(args, ".")...)
	}
	if err != nil {
		return fmt.Errorf("cannot build %s for linux/%s: %w", printable(dir), printable(arch), err)
	}
	return nil
}

// A goCommand runs go in a folder, with some more variables.
type goCommand struct {
	dir string
	env []string
}

// run returns what go wrote to standard output, even if it failed. The error holds the rest.
func (g goCommand) run(args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = g.dir
	cmd.Env = append(cmd.Environ(), g.env...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = fmt.Errorf("%w\n%s", err, printableLines(stderr.String()))
	}
	return output, err
}

func printableLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = printable(strings.TrimSpace(line))
	}
	return strings.Join(lines, "\n")
}

// A module is what go list says of a module. One that lies in a folder of the user's has no version.
type module struct {
	Path, Version, Dir, GoMod string
	Replace                   *module
}
