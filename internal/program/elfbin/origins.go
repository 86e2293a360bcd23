package elfbin

import (
	"cmp"
	"debug/dwarf"

	"github.com/pgogate/pgogate/internal/parallel"
)

// An Origin is a compilation unit, with the functions that DWARF says were
// compiled in it, whether they became code of their own or were only inlined.
type Origin struct {
	Name  string // the source file, as the compiler was given it, after any prefix map
	Dir   string // where the compiler ran
	Funcs []string
	// Complete is false if Funcs cannot be trusted to hold every inlined function
	// under its symbol's name: the unit is damaged, lies in a .dwo file, or has
	// only line tables, which leave out mangled names.
	Complete bool
}

// Origins lists the compilation units. It reads all of the DWARF.
func (f *File) Origins() []Origin {
	info := f.dwarf()
	origins := make([]Origin, len(info.units))
	parallel.For(len(origins), func(i int) {
		info.try(func() error { return info.readOrigin(info.units[i].entry, &origins[i]) })
	})
	return origins
}

// OriginAt returns the index among Origins of the unit that holds the code at addr, or -1.
func (f *File) OriginAt(addr uint64) int { return ownerAt(f.dwarf().spans, addr) }

func (info *debugInfo) readOrigin(unit *dwarf.Entry, o *Origin) error {
	const attrGNUDwoName = dwarf.Attr(0x2130)
	o.Name, _ = unit.Val(dwarf.AttrName).(string)
	o.Dir, _ = unit.Val(dwarf.AttrCompDir).(string)
	if cmp.Or(unit.Val(dwarf.AttrDwoName), unit.Val(attrGNUDwoName)) != nil {
		return nil
	}
	mangled := 0
	r := info.data.Reader()
	r.Seek(unit.Offset)
	for depth := 0; ; {
		e, err := r.Next()
		if e == nil || err != nil {
			return err
		}
		if e.Children {
			depth++
		} else if e.Tag == 0 {
			depth--
		}
		if depth <= 0 {
			mostlyMangled := mangled > 0 && 2*mangled >= len(o.Funcs)
			o.Complete = isC(unit) || mostlyMangled
			return nil
		}
		// A declaration has no code, and a copy of an inlined function has no name of its own.
		if e.Tag == dwarf.TagSubprogram && e.Val(dwarf.AttrDeclaration) == nil && e.Val(dwarf.AttrAbstractOrigin) == nil {
			name := info.functionName(e.Offset)
			o.Funcs = append(o.Funcs, name)
			if name != e.Val(dwarf.AttrName) {
				mangled++
			}
		}
	}
}

// isC reports whether a unit is in C, where a function's name is its symbol.
func isC(unit *dwarf.Entry) bool {
	const c89, c, c99, c11, c17, c23 = 0x01, 0x02, 0x0c, 0x1d, 0x2c, 0x3e
	switch language, _ := unit.Val(dwarf.AttrLanguage).(int64); language {
	case c89, c, c99, c11, c17, c23:
		return true
	}
	return false
}
