package engine

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
)

// settingsOf returns the inputs as a golden's lines. A key is also the name of its flag.
func settingsOf(in api.Inputs) (settings []golden.Setting) {
	add := func(key golden.Key, values ...string) {
		for _, value := range values {
			if value != "" {
				settings = append(settings, golden.Setting{Key: key, Value: value})
			}
		}
	}
	add(golden.Binary, binariesOf(in)...)
	add(golden.DebugFile, in.DebugFile)
	add(golden.Base, in.Base)
	add(golden.Trace, in.Traces...)
	add(golden.Profile, in.Profiles...)
	add(golden.Profdata, in.Profdata...)
	for _, status := range in.OKStatus {
		add(golden.OKStatus, strconv.Itoa(status))
	}
	return settings
}

func set(in *api.Inputs, key golden.Key, value string) {
	switch key {
	case golden.Binary:
		if in.Binary == "" {
			in.Binary = value
		} else {
			in.Binaries = append(in.Binaries, value)
		}
	case golden.DebugFile:
		in.DebugFile = value
	case golden.Base:
		in.Base = value
	case golden.Trace:
		in.Traces = append(in.Traces, value)
	case golden.Profile:
		in.Profiles = append(in.Profiles, value)
	case golden.Profdata:
		in.Profdata = append(in.Profdata, value)
	case golden.OKStatus:
		status, _ := strconv.Atoi(value) // the parser has checked it
		in.OKStatus = append(in.OKStatus, status)
	}
}

func flagsOf(in api.Inputs) (words []string) {
	for _, s := range settingsOf(in) {
		words = append(words, "--"+string(s.Key), s.Value)
	}
	return words
}

// inputsOf returns the files that the golden at path names, less those that override replaces. It has no command.
func inputsOf(path string, settings []golden.Setting, override api.Inputs) api.Inputs {
	var in api.Inputs
	replaced := map[golden.Key]bool{}
	for _, s := range settingsOf(override) {
		replaced[s.Key] = true
		set(&in, s.Key, s.Value)
	}
	for _, s := range settings {
		if !replaced[s.Key] {
			set(&in, s.Key, resolved(path, s))
		}
	}
	return in
}

// resolved returns the value of a line of the golden at path. A relative path then starts at the working directory.
func resolved(path string, s golden.Setting) string {
	if isPath(s) && !filepath.IsAbs(s.Value) {
		return locate(path, filepath.FromSlash(s.Value))
	}
	return s.Value
}

func isPath(s golden.Setting) bool {
	return s.Key != golden.Base && s.Key != golden.Ignore && s.Key != golden.OKStatus && s.Value != fileio.Stdin
}

// locate returns where a path in a golden leads. If the golden is a link, that is from
// beside the link or, failing that, from beside its target.
func locate(golden, path string) string {
	near := join(filepath.Dir(golden), path)
	if _, missing := os.Lstat(near); missing != nil {
		if target, err := filepath.EvalSymlinks(golden); err == nil && target != filepath.Clean(golden) {
			return join(filepath.Dir(target), path)
		}
	}
	return near
}

// join is filepath.Join, but ".." leaves the real folder even if dir is a link to it.
func join(dir, path string) string {
	if target, err := filepath.EvalSymlinks(dir); err == nil && strings.HasPrefix(filepath.Clean(path), "..") {
		dir = target
	}
	return filepath.Join(dir, path)
}

// relativeTo returns the inputs as the lines of a golden at path.
func relativeTo(path string, in api.Inputs) []golden.Setting {
	settings := settingsOf(in)
	for i, s := range settings {
		if isPath(s) && !strings.HasPrefix(s.Value, "/dev/") {
			settings[i].Value = relativePath(path, s.Value)
		}
	}
	return settings
}

// relativePath returns a file's path as a golden holds it.
func relativePath(golden, file string) string {
	folder := folderOf(golden)
	realFolder, _ := filepath.EvalSymlinks(folder)
	file = filepath.Join(folderOf(file), filepath.Base(file))
	if below, err := filepath.Rel(folder, file); err == nil && filepath.IsLocal(below) {
		file = below
	} else if beside, err := filepath.Rel(realFolder, file); err == nil {
		file = beside // as join will read it
	}
	return filepath.ToSlash(file)
}

// folderOf returns the absolute folder of a file. The links that lead to the working
// directory are resolved, and those within path are kept: a link such as
// build/latest is meant to be followed anew on each run.
func folderOf(path string) string {
	wd, _ := filepath.Abs(".")
	if inside, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(inside) {
		path = inside
	}
	if filepath.IsAbs(path) {
		return filepath.Dir(path)
	}
	return filepath.Join(fileio.RealPath(wd), filepath.Dir(path))
}
