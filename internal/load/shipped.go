package load

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/objfile"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/text"
)

// A Shipped is a program or library for one architecture.
type Shipped struct {
	Path string
	// Arch is set only for a part of a universal Mach-O file.
	Arch string
}

// FindShipped returns the binaries at a path. A file stands for itself, whatever it holds. A folder stands for the
// linked programs and libraries below it, each once however many links lead to it.
func FindShipped(path string) ([]Shipped, error) {
	if !fileio.IsFolder(path) {
		if found := shippedIn(path); found != nil {
			return found, nil
		}
		return []Shipped{{Path: path}}, nil
	}
	files, _, err := fileio.FindAll(path)
	if err != nil {
		return nil, err
	}
	var all []Shipped
	seen := map[string]bool{}
	// A library goes by its own name, and not by that of a link to it.
	links := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !isLink(file) })
	for _, file := range append(slices.DeleteFunc(slices.Clone(files), isLink), links...) {
		target, _ := filepath.EvalSymlinks(file) // a broken link leads to no binary
		target, _ = filepath.Abs(target)
		if !seen[target] {
			seen[target] = true
			all = append(all, shippedIn(file)...)
		}
	}
	if all == nil {
		return nil, fileio.Errorf(path, "found no program or library among the %s in this folder, want ELF, Mach-O or PE files", text.Plural(len(files), "file")).
			Hint("if they are in an archive or a package, unpack it first")
	}
	return all, nil
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&os.ModeSymlink != 0
}

// shippedIn returns the binaries in a regular file. It passes over object files, debug files and libraries
// without code. A binary that cannot be read is returned, so that its error is not lost.
func shippedIn(path string) (found []Shipped) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	whole := []Shipped{{Path: path}}
	f, err := fileio.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return whole
	} else if err != nil {
		return nil
	}
	defer f.Close()
	switch {
	case f.Kind == fileio.ELF && !lacksLinkedCode(path):
		return whole
	case f.Kind != fileio.MachO && f.Kind != fileio.PE, isJavaClass(f.Head()):
		return nil
	}
	images, err := objfile.Read(f)
	if err != nil {
		return whole
	}
	for _, image := range images {
		if image.Unlinked || !slices.ContainsFunc(image.Sections, holdsCode) {
			continue
		}
		if len(images) == 1 {
			return whole
		}
		found = append(found, Shipped{path, image.Arch})
	}
	return found
}

func holdsCode(s elf.SectionHeader) bool {
	return s.Flags&elf.SHF_EXECINSTR != 0 && s.Type != elf.SHT_NOBITS && s.Size > 0
}

// lacksLinkedCode reports whether an ELF file is sound, and no program or library with code.
func lacksLinkedCode(path string) (lacks bool) {
	_ = fileio.CatchPanic(func() error { // opening it in earnest reports any damage
		file, err := elf.Open(path)
		if err != nil {
			return err
		}
		hasCode := slices.ContainsFunc(file.Sections, func(s *elf.Section) bool { return holdsCode(s.SectionHeader) })
		lacks = file.Type != elf.ET_EXEC && file.Type != elf.ET_DYN || len(file.Sections) > 0 && !hasCode
		return file.Close()
	})
	return lacks
}

// isJavaClass tells a class file from a universal one, which has the same magic number. Where that
// counts its architectures, a class file has its version, which is 45 or more.
func isJavaClass(head []byte) bool {
	return len(head) >= 8 && binary.BigEndian.Uint32(head) == 0xcafebabe && binary.BigEndian.Uint32(head[4:]) >= 45
}
