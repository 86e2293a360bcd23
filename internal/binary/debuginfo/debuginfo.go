// Package debuginfo answers questions about a program's source from its DWARF. It takes the
// bytes of the debug sections, and knows nothing of the object format that held them.
//
// [Read] only lists the compilation units, since a large program has gigabytes of DWARF and
// most questions need little of it:
//
//   - [Info.Units], [Info.OriginAt] and [Info.SourceChecksum] use the head of each unit.
//   - [Info.Stack] and [Info.LineOffsets] read the unit that holds an address, once.
//   - [Info.Origins] and [Info.Definitions] go through all of the DWARF.
//
// Damaged DWARF must not stop a check, which can do without source lines. So these calls return
// what could be read, and [Info.Err] says afterwards whether something was missing.
package debuginfo

import (
	"debug/dwarf"
	"errors"
	"sync"

	"github.com/pgogate/pgogate/internal/fileio"
)

// Info is the debug information of one file. It is safe for concurrent use.
type Info struct {
	path  string      // names the file in errors
	data  *dwarf.Data // nil without DWARF
	units []*unit
	spans []span // of the units

	entries, abbreviations, lines []byte // the sections .debug_info, .debug_abbrev and .debug_line

	heads   func() []Unit
	origins func() []Origin

	mutex   sync.Mutex
	problem string // why some of it could not be read
}

type unit struct {
	unitHeader
	entry *dwarf.Entry
	load  func() *unitSource
}

// Sections returns the uncompressed content of a debug section, or nil if the file has none.
// The name is without the object format's prefix: "info" for ELF's .debug_info and Mach-O's __debug_info.
type Sections func(name string) ([]byte, error)

// Read lists the compilation units of the file at path. The sections' bytes must outlive the
// result. A file without DWARF has no units.
func Read(path string, sections Sections) *Info {
	info := &Info{path: path}
	info.heads = sync.OnceValue(info.readHeads)
	info.origins = sync.OnceValue(info.readOrigins)
	info.try(func() error { return info.listUnits(sections) })
	sortSpans(info.spans)
	return info
}

// Err returns an error if the file has debug information that could not be read, and
// nil if it has none. Units are read on demand: ask after [Info.Stack] or [Info.Origins].
func (info *Info) Err() error {
	info.mutex.Lock()
	defer info.mutex.Unlock()
	if info.problem == "" {
		return nil
	}
	return fileio.Errorf(info.path, "cannot read its debug information (%s)", info.problem).
		Hint("`llvm-dwarfdump --verify` says whether it is damaged; if it is, build or copy the file again")
}

// try runs one step of reading, and records its failure for [Info.Err]. Units are read in
// parallel, so which one fails first differs from run to run. To give the same message every
// time, it keeps the problem that comes first in the alphabet.
func (info *Info) try(read func() error) {
	err := fileio.CatchPanic(read)
	if err == nil {
		return
	}
	problem := err.Error()
	if e, ok := errors.AsType[*fileio.Error](err); ok {
		problem = e.Message
	}
	info.mutex.Lock()
	defer info.mutex.Unlock()
	if info.problem == "" || problem < info.problem {
		info.problem = problem
	}
}

func (info *Info) listUnits(section Sections) error {
	sections := map[string][]byte{}
	for _, name := range []string{"info", "abbrev", "line", "ranges", "str", "addr", "line_str", "str_offsets", "rnglists"} {
		data, err := section(name)
		if err != nil {
			return err
		}
		if name == "info" && len(data) == 0 {
			return nil // there is no DWARF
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
func (info *Info) eachUnit(count int, visit func(*dwarf.Entry)) error {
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

// appendSpans adds the code that an entry covers. When the linker discards a function, its DWARF
// stays, with the address 0 or 1. Such a range could cover real code, so it is left out.
func (info *Info) appendSpans(spans []span, entry *dwarf.Entry, owner int) []span {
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

func (info *Info) unitAt(addr uint64) *unit {
	if i := ownerAt(info.spans, addr); i >= 0 {
		return info.units[i]
	}
	return nil
}
