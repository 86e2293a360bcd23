package product

import (
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
)

// pairDebugFiles returns each binary's debug file, or an empty path if it has none among those given.
// Given is a debug file or a folder of them, and may be empty. It is an error if nothing there fits any binary.
func pairDebugFiles(binaries []Binary, given string) ([]string, error) {
	paired := make([]string, len(binaries))
	switch {
	case given == "":
		return paired, nil
	case len(binaries) == 1 && !fileio.IsFolder(given):
		return []string{given}, nil // loading it says best what is wrong with it
	}
	candidates, _, err := fileio.FindAll(given)
	if err != nil {
		return nil, err
	}
	for i, b := range binaries {
		if at := slices.IndexFunc(candidates, b.wasSplitInto); at >= 0 {
			paired[i] = candidates[at]
		}
	}
	if slices.Max(paired) == "" {
		return nil, fileio.Errorf(given, "found no debug file of a binary that the command ran").Hint("pass those that were split from this build")
	}
	return paired, nil
}

// wasSplitInto reports whether a file holds the binary's symbols. A stripped copy of the binary has its build ID too.
func (b Binary) wasSplitInto(debugFile string) bool {
	f, err := elfbin.Open(b.File, debugFile)
	if err != nil {
		return false
	}
	defer f.Close()
	return !f.Stripped()
}
