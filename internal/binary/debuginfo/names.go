package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"iter"
)

// functionName returns a function's linkage name or, failing that, its plain one.
func (info *Info) functionName(r *dwarf.Reader, function *dwarf.Entry) (name string) {
	const attrMIPSLinkageName = dwarf.Attr(0x2007)
	for e := range info.descriptions(r, function) {
		if linkage, ok := cmp.Or(e.Val(dwarf.AttrLinkageName), e.Val(attrMIPSLinkageName)).(string); ok {
			return linkage
		}
		if plain, ok := e.Val(dwarf.AttrName).(string); ok {
			name = plain
		}
	}
	return name
}

// startLine returns the line where a function's definition starts, or 0.
func (info *Info) startLine(r *dwarf.Reader, function *dwarf.Entry) int {
	for e := range info.descriptions(r, function) {
		if line, ok := e.Val(dwarf.AttrDeclLine).(int64); ok {
			return int(line)
		}
	}
	return 0
}

// descriptions yields an entry, and then its abstract origin and its declaration.
func (info *Info) descriptions(r *dwarf.Reader, first *dwarf.Entry) iter.Seq[*dwarf.Entry] {
	const maxHops = 8 // compilers need two; damaged entries can form a cycle
	return func(yield func(*dwarf.Entry) bool) {
		e := first
		for range maxHops {
			next, more := cmp.Or(e.Val(dwarf.AttrAbstractOrigin), e.Val(dwarf.AttrSpecification)).(dwarf.Offset)
			if !yield(e) || !more {
				return
			}
			e = info.entryAt(r, next)
		}
	}
}

// entryAt reads an entry in full. One that cannot be read is empty, and [Info.Err] says why.
func (info *Info) entryAt(r *dwarf.Reader, offset dwarf.Offset) (e *dwarf.Entry) {
	info.try(func() (err error) {
		r.Seek(offset)
		e, err = r.Next()
		return err
	})
	if e == nil {
		return new(dwarf.Entry)
	}
	return e
}
