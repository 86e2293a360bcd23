package perf

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/text"
)

// A mappedFile is a file that some process has mapped.
type mappedFile struct {
	fileKey
	// candidate says that the file may be the binary, so that its records are counted.
	candidate bool
	branches  *sumTable
	pending   []sum      // not yet handed to the adder
	wide      branch.Set // the branches whose addresses do not fit a sum
	plain     branch.Set // the samples without stacks
	samples   uint64
}

func newMappedFile(key fileKey) *mappedFile {
	return &mappedFile{fileKey: key, branches: &sumTable{}}
}

type fileKey struct {
	path    string
	buildID string // as its mappings state it; mostly they do not
}

// files finds the binary among the mapped files: by build-id, or else by name.
type files struct {
	binary *elfbin.File
	names  []string // what the binary may be called
	list   []*mappedFile
	kernel *mappedFile // in the list, for its samples alone
	byKey  map[fileKey]*mappedFile
	// buildIDs is the recording's table of build-ids, by path.
	buildIDs map[string][]string
	// undecided says that the table is still to come and no file has matched yet.
	// Until then, any file may turn out to be the binary under another name.
	undecided bool
}

func newFiles(binary *elfbin.File, buildIDs map[string][]string, tableToCome bool) *files {
	fs := &files{binary: binary, byKey: map[fileKey]*mappedFile{}, buildIDs: buildIDs}
	fs.kernel = newMappedFile(fileKey{path: "the kernel"})
	fs.list = []*mappedFile{fs.kernel}
	fs.undecided = tableToCome && len(binary.BuildID) > 0
	fs.names = []string{filepath.Base(binary.Path)}
	if target, err := filepath.EvalSymlinks(binary.Path); err == nil { // the kernel knows libfoo.so as libfoo.so.1.2
		fs.names = append(fs.names, filepath.Base(target))
	}
	return fs
}

// get returns the file of a mapping.
func (fs *files) get(key fileKey) *mappedFile {
	if f, ok := fs.byKey[key]; ok {
		return f
	}
	f := newMappedFile(key)
	switch {
	case fs.hasItsBuildID(f), fs.isNamesake(f):
		fs.decide()
		f.candidate = true
	case fs.undecided:
		f.candidate = len(fs.idsOf(f)) == 0 && !isAnonymous(key.path)
	}
	fs.byKey[key] = f
	fs.list = append(fs.list, f)
	return f
}

// decide stops counting for the files that only might have been the binary.
func (fs *files) decide() {
	if !fs.undecided {
		return
	}
	fs.undecided = false
	for _, f := range fs.list {
		if !fs.hasItsBuildID(f) {
			samples := f.samples
			*f = *newMappedFile(f.fileKey)
			f.samples = samples
		}
	}
}

// isAnonymous reports whether a mapping is of memory, and not of a file that a linker wrote.
func isAnonymous(path string) bool {
	starts := []string{"//", "[", "/anon_hugepage", "/memfd:", "/dev/hugepages/"}
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(path, start) })
}

func (fs *files) idsOf(f *mappedFile) []string {
	if f.buildID != "" {
		return []string{f.buildID}
	}
	return fs.buildIDs[f.path]
}

// longestBuildID is as much of a build-id as perf keeps. It pads a shorter one with zeros.
const longestBuildID = 20

func (fs *files) hasItsBuildID(f *mappedFile) bool {
	own := trimID(string(fs.binary.BuildID))
	return own != "" && slices.ContainsFunc(fs.idsOf(f), func(id string) bool { return trimID(id) == own })
}

func trimID(id string) string { return strings.TrimRight(id[:min(len(id), longestBuildID)], "\x00") }

func (fs *files) hasItsName(f *mappedFile) bool {
	return slices.Contains(fs.names, path.Base(strings.TrimSuffix(f.path, " (deleted)")))
}

// isNamesake reports whether a file has the binary's name, and no build-id that could tell more.
func (fs *files) isNamesake(f *mappedFile) bool { return fs.hasItsName(f) && len(fs.idsOf(f)) == 0 }

func (fs *files) filter(keep func(*mappedFile) bool) []*mappedFile {
	return slices.DeleteFunc(slices.Clone(fs.list), func(f *mappedFile) bool { return !keep(f) })
}

// matching returns the files that are the binary.
func (fs *files) matching() []*mappedFile {
	if same := fs.filter(fs.hasItsBuildID); len(same) > 0 {
		return same
	}
	return fs.filter(fs.isNamesake)
}

// mostSampled words the files that have the most of all samples, or returns "" if none has any.
func (fs *files) mostSampled(total uint64) string {
	sampled := fs.filter(func(f *mappedFile) bool { return f.samples > 0 })
	slices.SortStableFunc(sampled, func(a, b *mappedFile) int { return cmp.Compare(b.samples, a.samples) })
	words := make([]string, len(sampled))
	for i, f := range sampled {
		words[i] = fmt.Sprintf("%s (%s)", text.Printable(f.path), text.Percent(float64(f.samples)/float64(total)))
	}
	return text.List(words)
}
