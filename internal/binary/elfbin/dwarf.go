package elfbin

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"sync"

	"github.com/pgogate/pgogate/internal/fileio"
)

// debugInfo lists the compilation units. Each is read when first asked about.
type debugInfo struct {
	file  *File
	data  *dwarf.Data // nil without DWARF
	units []*unit
	spans []span

	entries, abbreviations, lines []byte // the sections .debug_info, .debug_abbrev and .debug_line

	mutex   sync.Mutex
	problem string // why some of it could not be read
}

type unit struct {
	unitHeader
	entry *dwarf.Entry
	load  func() *unitSource
}

// DWARFError returns an error if the file has debug information that could not be read, and
// nil if it has none. Units are read on demand: ask after [File.Source] or [File.Origins].
func (f *File) DWARFError() error {
	info := f.dwarf()
	info.mutex.Lock()
	defer info.mutex.Unlock()
	if info.problem == "" {
		return nil
	}
	return fileio.Errorf(info.file.Path, "cannot read its debug information (%s)", info.problem).
		Hint("`llvm-dwarfdump --verify` says whether it is damaged; if it is, build or copy the file again")
}

// try runs one step of reading, and records its failure. Of several it keeps the
// first in the alphabet, which does not depend on the order of parallel work.
func (info *debugInfo) try(read func() error) {
	err := fileio.CatchPanic(read)
	if err == nil {
		return
	}
	problem := err.Error()
	var e *fileio.Error
	if errors.As(err, &e) {
		problem = e.Message
	}
	info.mutex.Lock()
	defer info.mutex.Unlock()
	if info.problem == "" || problem < info.problem {
		info.problem = problem
	}
}

// debugSection returns the section .debug_NAME, or its compressed form .zdebug_NAME, or nil.
func (f *File) debugSection(name string) *Section {
	return cmp.Or(f.Section(".debug_"+name), f.Section(".zdebug_"+name))
}

// dwarfFile returns the file that holds the DWARF.
func (f *File) dwarfFile() *File {
	if f.debug.debugSection("info") != nil {
		return f.debug
	}
	return f
}

func (f *File) readDWARF() *debugInfo {
	info := &debugInfo{file: f}
	if s := f.debugSection("info"); s != nil && s.Size > 0 {
		info.try(info.readUnits)
		sortSpans(info.spans)
	}
	return info
}

func (info *debugInfo) readUnits() error {
	sections := map[string][]byte{}
	for _, name := range []string{"info", "abbrev", "line", "ranges", "str", "addr", "line_str", "str_offsets", "rnglists"} {
		data, err := info.file.Data(info.file.debugSection(name))
		if err != nil {
			return err
		}
		sections[name] = data
	}
	data, err := dwarf.New(sections["abbrev"], nil, nil, sections["info"], sections["line"], nil, sections["ranges"], sections["str"])
	if err != nil {
		return err
	}
	info.data = data
	for _, name := range []string{"addr", "line_str", "rnglists"} {
		_ = data.AddSection(".debug_"+name, sections[name]) // fails for no section of DWARF 5
	}
	info.entries = sections["info"]
	info.abbreviations = sections["abbrev"]
	info.lines = sections["line"]
	headers := readUnitHeaders(info.entries)

	// To learn where a unit's string offsets start, debug/dwarf reads the unit's first entry
	// as if they started at 0. In DWARF64 that takes the section's header for an offset, and
	// fails. So it first learns the starts from a section of zeros.
	if offsets := sections["str_offsets"]; offsets != nil {
		_ = data.AddSection(".debug_str_offsets", make([]byte, len(offsets)))
		_ = info.eachUnit(len(headers), func(*dwarf.Entry) {}) // the walk below meets the same error
		_ = data.AddSection(".debug_str_offsets", offsets)
	}
	return info.eachUnit(len(headers), func(entry *dwarf.Entry) {
		info.spans = info.appendSpans(info.spans, entry, len(info.units))
		load := sync.OnceValue(func() *unitSource { return info.readUnit(entry) })
		info.units = append(info.units, &unit{headers[len(info.units)], entry, load})
	})
}

// eachUnit visits the first entry of each of count units.
func (info *debugInfo) eachUnit(count int, visit func(*dwarf.Entry)) error {
	r := info.data.Reader()
	for i := range count {
		if i > 0 {
			r.SkipChildren() // a seek, but after the last unit it would be a walk
		}
		entry, err := r.Next()
		if entry == nil || err != nil {
			return err
		}
		visit(entry)
	}
	return nil
}

// appendSpans adds the code that an entry covers. The linker leaves discarded code at address 0 or 1.
func (info *debugInfo) appendSpans(spans []span, entry *dwarf.Entry, owner int) []span {
	var ranges [][2]uint64
	info.try(func() (err error) {
		ranges, err = info.data.Ranges(entry)
		return err
	})
	for _, r := range ranges {
		if r[0] > 1 && r[0] < r[1] {
			spans = append(spans, span{r[0], r[1], owner})
		}
	}
	return spans
}

func (info *debugInfo) unitAt(addr uint64) *unit {
	if i := ownerAt(info.spans, addr); i >= 0 {
		return info.units[i]
	}
	return nil
}
