package tracer

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/tracer/supervise"
)

// A choice says which binaries are counted.
type choice struct {
	// named are the paths that the user gave, and required those of them that must run.
	// If none is required, the last that is executed is the one that was meant.
	named, required []string
	selects         func(path string) bool
	binaries        map[string]*binary // by absolute path, with nil for those that are not counted
}

func choose(cmd *exec.Cmd, options Options) (*choice, error) {
	c := &choice{named: options.Binaries, required: options.Binaries, selects: options.Select, binaries: map[string]*binary{}}
	if len(c.named) == 0 && c.selects == nil {
		c.named = append([]string{Program(cmd)}, launched(cmd)...)
		if len(c.named) == 1 {
			c.required = c.named
		}
	}
	for _, path := range c.required {
		if err := checkBinary(path); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// launched returns the programs that the command's arguments name, if its own program
// is one of the system's tools, as env, timeout, taskset and nice are.
func launched(cmd *exec.Cmd) (programs []string) {
	isOwnFolder := func(folder string) bool { return sameFile(folder, filepath.Dir(cmd.Path)) }
	if !filepath.IsAbs(cmd.Path) || !slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), isOwnFolder) {
		return nil
	}
	for _, arg := range cmd.Args[min(1, len(cmd.Args)):] {
		if strings.ContainsRune(arg, '/') {
			arg = fromFolder(cmd, arg)
		}
		if path, err := exec.LookPath(arg); err == nil && isRegular(path) && checkBinary(path) == nil {
			programs = append(programs, path)
		}
	}
	return programs
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// checkBinary catches the commonest mistake, which is to name a script.
func checkBinary(path string) error {
	f, err := fileio.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	switch {
	case strings.HasPrefix(string(f.Head()), "#!"):
		return fileio.Errorf(path, "found a script, want an x86-64 ELF binary").Hint("name the program to trace with --binary")
	case f.Kind != fileio.ELF:
		return f.Unexpected("an x86-64 ELF binary")
	}
	return nil
}

// sameFile reports whether a path that the user gave leads to the file at an absolute path, or did until that was deleted.
func sameFile(given, absolute string) bool {
	a, _ := os.Stat(given)
	b, _ := os.Stat(absolute)
	path, _ := filepath.Abs(given)
	return path == absolute || os.SameFile(a, b)
}

// asGiven returns the user's name for a file, if there is one.
func (c *choice) asGiven(absolute string) string {
	if b := c.binaries[absolute]; b != nil {
		return b.path
	}
	return absolute
}

// counts is [supervise.Options.Counts].
func (c *choice) counts(absolute string) bool {
	b, known := c.binaries[absolute]
	if known {
		return b != nil
	}
	if i := slices.IndexFunc(c.named, func(given string) bool { return sameFile(given, absolute) }); i >= 0 {
		b = openBinary(c.named[i], absolute)
	} else if c.selects != nil && c.selects(absolute) {
		b = openBinary(absolute, absolute)
	}
	c.binaries[absolute] = b
	return b != nil
}

// settle returns the binaries whose counts are wanted.
func (c *choice) settle(run *supervise.Run) (binaries []*binary, err error) {
	for _, counted := range run.Binaries {
		b := c.binaries[counted.Path]
		b.Binary = counted
		binaries = append(binaries, b)
	}
	find := func(given string) int {
		return slices.IndexFunc(binaries, func(b *binary) bool { return b.path == given || sameFile(given, b.path) })
	}
	for _, given := range c.required {
		if find(given) < 0 {
			return nil, neverRan(given, run.Warnings)
		}
	}
	if len(c.required) > 0 || c.selects != nil {
		return binaries, nil
	}
	for _, given := range slices.Backward(c.named) {
		if i := find(given); i >= 0 && binaries[i].Executed {
			return binaries[i : i+1], nil
		}
	}
	return nil, cmp.Or(checkBinary(c.named[0]), neverRan(c.named[0], run.Warnings))
}

// neverRan gives the warnings too, since they may say that the tracer did not see all processes.
func neverRan(path string, warnings []string) error {
	const advice = "check that the command uses this very file, and not a copy"
	return fmt.Errorf("tracing %s: no process ran or loaded it; %s", path, strings.Join(append(slices.Clip(warnings), advice), "; "))
}

func (c *choice) close() {
	for _, b := range c.binaries {
		if b != nil {
			b.close()
		}
	}
}
