package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"maps"
	"path"
	"strings"

	"github.com/pgogate/pgogate/internal/parallel"
)

// A Definition is a function as DWARF places it in the source, whether it has code or was only inlined.
type Definition struct {
	Name string
	// Symbol is empty where DWARF gives no linkage name, as for C, and for C++ with internal linkage.
	Symbol   string
	External bool
	Inlined  bool // somewhere
	// File is spelled as in the line table, where it may or may not be relative to the compiler's folder.
	File string
	Line int
	// Code holds an address in each copy that has code of its own.
	Code []uint64
}

// UnitDefinitions are the functions that are defined in one compilation unit.
type UnitDefinitions struct {
	Name, Dir string // as in [Origin]
	IsC       bool
	// Definitions is empty if the entries lie in a .dwo file.
	Definitions []*Definition
}

// Definitions reads all of the DWARF, and returns its units in the order of [Info.Origins].
func (info *Info) Definitions() []UnitDefinitions {
	readers := make([]definitionReader, len(info.units))
	parallel.For(len(readers), func(i int) {
		info.try(func() error { return readers[i].read(info, info.units[i]) })
	})
	// With LTO, a copy lies in another unit than its definition.
	units := make([]UnitDefinitions, len(readers))
	byOffset := map[dwarf.Offset]*Definition{}
	for i := range readers {
		units[i] = readers[i].UnitDefinitions
		maps.Copy(byOffset, readers[i].byOffset)
	}
	for i := range readers {
		for _, c := range readers[i].copies {
			if d := byOffset[c.of]; d != nil {
				d.Code = append(d.Code, c.addr)
			}
		}
	}
	return units
}

type definitionReader struct {
	UnitDefinitions
	data     *dwarf.Data
	files    []*dwarf.LineFile
	byOffset map[dwarf.Offset]*Definition // declarations too
	// completes holds the entry that each definition takes its other attributes from.
	completes map[*Definition]dwarf.Offset
	copies    []codeCopy
}

type codeCopy struct {
	of   dwarf.Offset
	addr uint64
}

func (r *definitionReader) read(info *Info, u *unit) error {
	*r = definitionReader{data: info.data, byOffset: map[dwarf.Offset]*Definition{}, completes: map[*Definition]dwarf.Offset{}}
	r.Name, _ = u.entry.Val(dwarf.AttrName).(string)
	r.Dir, _ = u.entry.Val(dwarf.AttrCompDir).(string)
	r.IsC = isC(u.entry)
	lines, err := r.data.LineReader(u.entry)
	if err != nil {
		return err
	}
	if lines != nil {
		r.files = lines.Files()
	}
	entries := r.data.Reader()
	err = info.skim(u, func(s sketch) {
		if s.tag == dwarf.TagSubprogram {
			r.add(info.entryAt(entries, s.offset))
		}
	})
	r.complete()
	return err
}

func (r *definitionReader) add(e *dwarf.Entry) {
	inline, _ := e.Val(dwarf.AttrInline).(int64)
	d := &Definition{External: e.Val(dwarf.AttrExternal) != nil, Inlined: inline&1 != 0}
	d.Name, _ = e.Val(dwarf.AttrName).(string)
	d.Symbol, _ = e.Val(dwarf.AttrLinkageName).(string)
	line, _ := e.Val(dwarf.AttrDeclLine).(int64)
	d.Line = int(line)
	if i, ok := e.Val(dwarf.AttrDeclFile).(int64); ok && i >= 0 && i < int64(len(r.files)) && r.files[i] != nil {
		d.File = r.fileName(r.files[i].Name)
	}
	// A copy is a definition only if it has a symbol of its own, as a constructor's variants do.
	origin, isCopy := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
	defined := origin
	if !isCopy || d.Symbol != "" {
		defined = e.Offset
		r.byOffset[defined] = d
		if other, ok := cmp.Or(e.Val(dwarf.AttrSpecification), e.Val(dwarf.AttrAbstractOrigin)).(dwarf.Offset); ok {
			r.completes[d] = other
		}
		if e.Val(dwarf.AttrDeclaration) == nil {
			r.Definitions = append(r.Definitions, d)
		}
	}
	ranges, _ := r.data.Ranges(e) // a copy without them has no address to give
	if len(ranges) > 0 && ranges[0][0] > 1 {
		r.copies = append(r.copies, codeCopy{defined, ranges[0][0]})
	}
}

// fileName undoes debug/dwarf's joining of the compiler's folder to an absolute name.
func (r *definitionReader) fileName(name string) string {
	if strings.HasPrefix(r.Name, "/") && name == path.Join(r.Dir, r.Name) {
		return r.Name
	}
	return name
}

// complete gives each definition what only its declaration says.
func (r *definitionReader) complete() {
	const maxHops = 4 // compilers need two; damaged entries can form a cycle
	for _, d := range r.Definitions {
		other := d
		for range maxHops {
			offset, ok := r.completes[other]
			other = r.byOffset[offset]
			if !ok || other == nil {
				break
			}
			d.Name = cmp.Or(d.Name, other.Name)
			d.Symbol = cmp.Or(d.Symbol, other.Symbol)
			d.File = cmp.Or(d.File, other.File)
			d.Line = cmp.Or(d.Line, other.Line)
			d.Inlined = d.Inlined || other.Inlined
			d.External = d.External || other.External
		}
	}
}
