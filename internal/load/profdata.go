package load

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/load/objects"
	"github.com/pgogate/pgogate/internal/text"
)

const (
	untrained       = "check that the instrumented program ran, and ended without a crash or _exit"
	compilerProfile = "a compiler's profile: LLVM's (.profdata, .profraw, text or samples), Go's (default.pgo) or GCC's (.gcda)"
)

// A profdataSum adds up the files of one toolchain.
type profdataSum struct {
	format.Counters
	empty []string
}

// readProfdata reads the files and folders that hold a compiler's profile.
func readProfdata(paths []string) (*profdataSum, error) {
	files, err := profdataFiles(paths)
	if err != nil {
		return nil, err
	}
	sum := new(profdataSum)
	if err := each(files, sum.add); err != nil {
		return nil, err
	}
	if sum.First == "" {
		return nil, emptyProfdata(label(files))
	}
	return sum, nil
}

func emptyProfdata(path string) error {
	return fileio.Errorf(path, "found %s, want %s", fileio.Empty, compilerProfile).Hint("check that the run which writes it finished")
}

// Profdata reads one file that is already open, without a binary.
func Profdata(f *fileio.File) (*counts.Profile, error) {
	if f.Kind == fileio.Empty {
		return nil, emptyProfdata(f.Path)
	}
	var sum profdataSum
	if err := sum.add(f); err != nil {
		return nil, err
	}
	var a Loaded
	err := a.setProfdata(&sum)
	return a.Profdata, err
}

func (s *profdataSum) add(f *fileio.File) error {
	switch {
	case f.Kind == fileio.Empty:
		s.empty = append(s.empty, f.Path)
		return nil
	case format.Holds(f) != format.Counts:
		return f.Unexpected(compilerProfile)
	}
	return s.Add(f)
}

// profdataFiles puts in place of each folder the profiles below it.
func profdataFiles(paths []string) (files []string, err error) {
	for _, path := range paths {
		if !fileio.IsFolder(path) {
			files = append(files, path)
			continue
		}
		all, _, err := fileio.FindAll(path)
		if err != nil {
			return nil, err
		}
		profiles := profilesAmong(all)
		if len(profiles) == 0 {
			return nil, fileio.Errorf(path, "found no profile among the %s in this folder, want .gcda, .profraw or pprof files", text.Plural(len(all), "file")).Hint(untrained)
		}
		files = append(files, profiles...)
	}
	return files, nil
}

// profilesAmong picks a folder's profiles. What a training run wrote is known by name, so that a
// damaged file is not passed over, and a merged one beside it does not count twice. Without any
// of those, the content decides.
func profilesAmong(paths []string) []string {
	sorted := slices.Sorted(slices.Values(paths))
	written := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		// A compressed copy beside its original would count twice.
		plain := fileio.PlainName(path)
		_, isCopy := slices.BinarySearch(sorted, plain)
		return filepath.Ext(plain) != ".gcda" && filepath.Ext(plain) != ".profraw" || plain != path && isCopy
	})
	if len(written) > 0 {
		return written
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return true
		}
		f, err := fileio.Open(path)
		if err != nil {
			return false // reading it reports the error
		}
		defer f.Close()
		return format.Holds(f) != format.Counts
	})
}

// setProfdata takes the sum over, once the binary is open.
func (a *Loaded) setProfdata(s *profdataSum) (err error) {
	if s.Gcda != nil {
		a.GCC = objects.Resolve(s.Gcda, a.Binary())
		a.Profdata = a.GCC.Counts()
	} else {
		a.Profdata = s.Profile()
	}
	if len(a.Profdata.Records) == 0 {
		return fileio.Errorf(s.First, "found no functions, want the profile of a training run").Hint(untrained)
	}
	if len(s.empty) > 0 {
		a.ProfdataWarnings = []string{fmt.Sprintf("skipped %s, as a process leaves when it crashes or calls _exit: %s", text.Plural(len(s.empty), "empty file"), text.List(s.empty))}
	}
	switch {
	case a.Code == nil:
	case a.Profdata.Level == counts.GoCPU:
		a.Go, err = gobin.Read(a.Code.File)
	default:
		err = a.requireItsCompiler(s.First)
	}
	return err
}

// requireItsCompiler refuses a profile that none of the binary's compilers can have read. Where
// only the binary's comment suggests that, it warns: a compiler can be told to leave none.
func (a *Loaded) requireItsCompiler(path string) error {
	binary := a.Code.File
	compilers := binary.Compilers()
	onlyGo := binary.IsGo() && len(binary.Remarks(".comment")) == 0 && len(binary.Frames) == 0
	var other, sure bool
	if a.GCC != nil {
		other = !binary.HasGCCCode() && (binary.HasLLVMCode() || onlyGo)
		sure = onlyGo || binary.DescribesLLVMCode()
	} else {
		other = !binary.HasLLVMCode() && compilers != ""
		sure = binary.IsGo() || binary.HasGCCCode()
	}
	if !other {
		return nil
	}
	err := fileio.Errorf(path, "found %s, which the compiler of %s cannot have read: it was built by %s", a.Profdata.Level, binary.Path, cmp.Or(compilers, "clang")).
		Hint("pass the profile that its build was given")
	if sure {
		return err
	}
	a.ProfdataWarnings = append(a.ProfdataWarnings, err.Error())
	return nil
}

// Binary returns the binary, or nil if there is none.
func (a *Loaded) Binary() *elfbin.File {
	if a.Code == nil {
		return nil
	}
	return a.Code.File
}

// RequireTraining returns an error if there is profdata, and no count in it. Loading
// allows that, since a golden can fail such a profile and say what was lost.
func (a *Loaded) RequireTraining() error {
	counted := func(r counts.Record) bool {
		return slices.ContainsFunc(r.Counts, func(n uint64) bool { return n > 0 })
	}
	if a.Profdata == nil || slices.ContainsFunc(a.Profdata.Records, counted) {
		return nil
	}
	return fileio.Errorf(a.Inputs.Profdata[0], "found no count above 0, want the profile of a training run").Hint(untrained)
}
