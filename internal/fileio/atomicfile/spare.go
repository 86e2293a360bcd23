package atomicfile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/internal/fileio"
)

// Distinct returns an error if an output is the same file as an input or as
// another output, under whatever name, or is an ELF file, which may be an input that
// a debug link names. The input "-" is the file behind standard input. Empty names are ignored.
func Distinct(outputs, inputs []string) error {
	for i, out := range outputs {
		for _, in := range inputs {
			if in == fileio.Stdin && isStream(out, os.Stdin) {
				return fmt.Errorf("%s: the output would overwrite standard input; choose another name", out)
			}
			if sameFile(out, in) {
				return fmt.Errorf("%s: the output would overwrite the input %s; choose another name", out, in)
			}
		}
		if kindOf(out) == fileio.ELF {
			return Replaceable(out)
		}
		for _, other := range outputs[:i] {
			if sameFile(out, other) {
				return fmt.Errorf("%s: two outputs go to this file; give each its own", out)
			}
		}
	}
	return nil
}

// Replaceable returns an error if path holds something that pgogate recognises, such as a golden or
// a profile, and that is of none of the output's own kinds. No earlier run can have left that there.
func Replaceable(path string, own ...fileio.Kind) error {
	if kind := kindOf(path); kind != fileio.Unknown && kind != fileio.Empty && !slices.Contains(own, kind) {
		return fmt.Errorf("%s: the output would overwrite %s; choose another name, or remove the file", path, kind)
	}
	return nil
}

// kindOf recognises the file that a write would replace. A pipe is not looked into, since reading
// empties it, and nor is the log that the output is redirected to, since that is only added to.
func kindOf(path string) fileio.Kind {
	if regular(path) == nil || isStream(path, os.Stdout) || isStream(path, os.Stderr) {
		return fileio.Empty
	}
	absolute, _ := filepath.Abs(path) // so that a file named "-" is not taken for standard input
	f, err := fileio.Open(absolute)
	if err != nil {
		return fileio.Unknown
	}
	defer f.Close()
	return f.Kind
}

// regular describes the file at path, and is nil for a missing one, a folder, a pipe or a device.
func regular(path string) fs.FileInfo {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return info
	}
	return nil
}

// isStream reports whether path is the regular file behind a standard stream.
func isStream(path string, stream *os.File) bool {
	info, _ := stream.Stat() // a closed one is the same as no file
	return os.SameFile(info, regular(path))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	absA, _ := filepath.Abs(resolve(a))
	absB, _ := filepath.Abs(resolve(b))
	return a != "" && b != "" && absA == absB
}
