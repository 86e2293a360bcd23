package elfbin

import (
	"bytes"
	"debug/elf"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/input"
)

func (f *File) buildID() []byte {
	const ntGNUBuildID = 3
	for _, s := range f.Sections {
		if s.Type != elf.SHT_NOTE {
			continue
		}
		padded := func(n uint32) uint64 { return (uint64(n) + 3) &^ 3 }
		for c := input.NewCursor(f.Path, "", slice(f.data, s.Offset, s.FileSize)); c.Left() > 0; {
			nameSize, size, kind := c.U32(), c.U32(), c.U32()
			name, content := c.Bytes(padded(nameSize)), c.Bytes(padded(size))
			if kind == ntGNUBuildID && string(name) == "GNU\x00" && c.Err() == nil {
				return bytes.Clone(content[:size])
			}
		}
	}
	return nil
}

// Bolted reports whether llvm-bolt wrote the file.
func (f *File) Bolted() bool { return f.Section(".note.bolt_info") != nil }

// Compilers names the compilers whose objects were linked, as in "clang 22.1.8". GCC
// builds every system's start-up code, so it is named only if it is alone.
func (f *File) Compilers() string {
	comment, _ := f.Data(f.Section(".comment")) // a damaged comment just names none
	var names []string
	for _, pattern := range []string{`(clang|rustc) version (\d[\d.]*)`, `(GCC): \([^\x00]*?\) (\d[\d.]*)`} {
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(comment), -1) {
			names = append(names, m[1]+" "+m[2])
		}
		if names != nil {
			break
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// attachDebugFile opens the separate debug file, if one is named or linked. A
// linked one is optional: if it is missing or of another build, it is not used.
func (f *File) attachDebugFile(path string) error {
	if path != "" {
		return f.useDebugFile(path, func(*File) bool { return true })
	}
	link, _ := f.Data(f.Section(".gnu_debuglink"))
	name, _, ok := bytes.Cut(link, []byte{0})
	if !ok || len(link) < 4 || !filepath.IsLocal(string(name)) {
		return nil
	}
	intact := func(d *File) bool {
		return len(f.BuildID) > 0 || crc32.ChecksumIEEE(d.data) == f.header.ByteOrder.Uint32(link[len(link)-4:])
	}
	for _, dir := range []string{".", ".debug"} {
		path := filepath.Join(filepath.Dir(f.Path), dir, string(name))
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && f.useDebugFile(path, intact) == nil {
			break
		}
	}
	return nil
}

func (f *File) useDebugFile(path string, intact func(*File) bool) error {
	source, err := input.Open(path)
	if err != nil {
		return err
	}
	d, err := readHeaders(source)
	if err != nil {
		return err
	}
	ours, theirs := f.Section(".text"), d.Section(".text")
	sameText := ours == nil || theirs != nil && ours.Addr == theirs.Addr && ours.Size == theirs.Size
	if !bytes.Equal(d.BuildID, f.BuildID) || !sameText || !intact(d) {
		d.Close()
		return input.Errorf(path, "found the debug file of another build (build-id %x), want that of %s (build-id %x)", d.BuildID, f.Path, f.BuildID).
			Hint("pass the debug file that was split from this binary")
	}
	f.debug = d
	return nil
}
