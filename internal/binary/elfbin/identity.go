package elfbin

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"hash/crc32"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
)

func (f *File) buildID() []byte {
	const ntGNUBuildID = 3
	for _, s := range f.Sections {
		if s.Type != elf.SHT_NOTE {
			continue
		}
		padded := func(n uint32) uint64 { return (uint64(n) + 3) &^ 3 }
		for c := fileio.NewCursor(f.Path, "", slice(f.data, s.Offset, s.FileSize)); c.Left() > 0; {
			nameSize, size, kind := c.U32(), c.U32(), c.U32()
			name, content := c.Bytes(padded(nameSize)), c.Bytes(padded(size))
			if kind == ntGNUBuildID && string(name) == "GNU\x00" && c.Err() == nil {
				return bytes.Clone(content[:size])
			}
		}
	}
	return nil
}

// Bolted reports whether llvm-bolt wrote the file. Stripping may remove its note, but not the
// sections that it renamed or added.
func (f *File) Bolted() bool {
	return f.findSection(func(s *Section) bool { return s.Name == ".note.bolt_info" || strings.HasPrefix(s.Name, ".bolt.") }) != nil
}

// BoltCommand returns the command line of the llvm-bolt that wrote the file. It is empty if none is recorded.
func (f *File) BoltCommand() []string {
	note := f.Remarks(".note.bolt_info")
	_, command, _ := strings.Cut(string(note), "command line:")
	return strings.Fields(strings.TrimRight(command, "\x00"))
}

// Fingerprint stands for the file's code and branch probabilities: two files with the same
// one hold the same bytes there. It is empty for a large file without a build-id.
func (f *File) Fingerprint() string {
	// Reading more than this would double the time and memory of a check.
	const mostBytes = 16 << 20
	var sections []*Section
	var size uint64
	for i := range f.Sections {
		if s := &f.Sections[i]; s.IsCode() || s.Type == shtBBAddrMap || s.Name == ".branch_probabilities" {
			sections = append(sections, s)
			size += s.FileSize
		}
	}
	if size > mostBytes {
		return hex.EncodeToString(f.BuildID)
	}
	sum := crc32.NewIEEE()
	for _, s := range sections {
		sum.Write(slice(f.data, s.Offset, s.FileSize))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Remarks returns a section that packaging may have left only in the debug file. A damaged one is empty.
func (f *File) Remarks(name string) []byte {
	data, _ := f.Data(f.Section(name))
	if len(data) == 0 {
		data, _ = f.debug.Data(f.debug.Section(name))
	}
	return data
}
