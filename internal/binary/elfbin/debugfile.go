package elfbin

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/pgogate/pgogate/internal/fileio"
)

// systemDebugDir is where distributions install debug files.
const systemDebugDir = "/usr/lib/debug"

// attachDebugFile opens the separate debug file, if one is named or can be found. One
// that is only found is optional: if it is unreadable or of another build, it is not used.
func (f *File) attachDebugFile(path string) error {
	if f.image != nil {
		return f.attachImageDebugFile(path)
	}
	if path != "" {
		return f.useDebugFile(path, func(*File) bool { return true })
	}
	name, checksum := f.debugLink()
	intact := func(d *File) bool { return len(f.BuildID) > 0 || crc32.ChecksumIEEE(d.data) == checksum }
	for _, path := range f.debugFileCandidates(name) {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := f.useDebugFile(path, intact); err == nil {
			break
		}
	}
	return nil
}

// debugLink returns the file name and checksum in .gnu_debuglink. The name is empty without one.
func (f *File) debugLink() (name string, checksum uint32) {
	link, _ := f.Data(f.Section(".gnu_debuglink")) // a damaged link names no file
	before, _, ok := bytes.Cut(link, []byte{0})
	if !ok || len(link) < 4 || !filepath.IsLocal(string(before)) {
		return "", 0
	}
	return string(before), f.header.ByteOrder.Uint32(link[len(link)-4:])
}

// debugFileCandidates lists where a debug file may lie: by the linked name, and then by
// build-id. What lies beside the binary comes before the system's.
func (f *File) debugFileCandidates(linked string) []string {
	var paths []string
	dir := filepath.Dir(f.Path)
	roots := []string{dir, filepath.Join(dir, ".debug")}
	if linked != "" {
		for _, root := range roots {
			paths = append(paths, filepath.Join(root, linked))
		}
		if absolute, err := filepath.Abs(dir); err == nil {
			paths = append(paths, filepath.Join(systemDebugDir, absolute, linked))
		}
	}
	complete := !f.Stripped() && f.debugSection("info") != nil
	if id := hex.EncodeToString(f.BuildID); len(id) > 2 && !complete {
		// An unpacked package has usr/lib/debug near usr/bin and usr/lib.
		roots = append(roots, filepath.Join(dir, "..", "lib", "debug"), systemDebugDir)
		for _, root := range roots {
			paths = append(paths, filepath.Join(root, ".build-id", id[:2], id[2:]+".debug"))
		}
	}
	return paths
}

func (f *File) useDebugFile(path string, intact func(*File) bool) error {
	source, err := fileio.Open(path)
	if err != nil {
		return err
	}
	d, err := readHeaders(source, true)
	if err != nil {
		return err
	}
	// llvm-objcopy overwrites the build-id of BOLT's output. The place and size of its new code still tell.
	lostID := len(d.BuildID) == 0 && d.Bolted() && f.Bolted()
	if !bytes.Equal(d.BuildID, f.BuildID) && !lostID || !f.sameText(d) || !intact(d) {
		d.Close()
		return f.otherBuild(path, d.BuildID)
	}
	f.debug = d
	return nil
}

func (f *File) otherBuild(debugFile string, id []byte) error {
	return fileio.Errorf(debugFile, "found the debug file of another build (build-id %x), want that of %s (build-id %x)", id, f.Path, f.BuildID).
		Hint("pass the debug file that was split from this binary")
}

// sameText reports whether a debug file describes a .text like this file's.
func (f *File) sameText(debug *File) bool {
	ours := f.Section(".text")
	if ours == nil {
		return true
	}
	theirs := debug.Section(".text")
	return theirs != nil && ours.Addr == theirs.Addr && ours.Size == theirs.Size
}

// withoutSegments reads an ELF file as if its header counted no program headers.
type withoutSegments []byte

func (data withoutSegments) ReadAt(p []byte, offset int64) (int, error) {
	const countAt32, countAt64 = 44, 56
	n, err := bytes.NewReader(data).ReadAt(p, offset)
	countAt := int64(countAt32)
	if len(data) > elf.EI_CLASS && elf.Class(data[elf.EI_CLASS]) == elf.ELFCLASS64 {
		countAt = countAt64
	}
	for at := max(countAt, offset); at < min(countAt+2, offset+int64(n)); at++ {
		p[at-offset] = 0
	}
	return n, err
}
