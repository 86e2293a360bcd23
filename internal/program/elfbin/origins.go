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
	// Inlined holds each function that was inlined in the unit, once for each real function that it went into.
	Inlined []Inlining
	// Complete is false if Funcs cannot be trusted to hold every inlined function
	// under its symbol's name: the unit is damaged, lies in a .dwo file, or has
	// only line tables, which leave out mangled names.
	Complete bool
}

// An Inlining says that a function's code lies in another's, directly or through further functions.
type Inlining struct{ Callee, Host string }

// Origins lists the compilation units. The first call reads all of the DWARF.
func (f *File) Origins() []Origin { return f.origins() }

func (f *File) readOrigins() []Origin {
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
	w := originWalk{info: info, origin: o, names: map[dwarf.Offset]string{}, lastHost: map[dwarf.Offset]dwarf.Offset{}}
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
			mostlyMangled := w.mangled > 0 && 2*w.mangled >= len(o.Funcs)
			o.Complete = isC(unit) || mostlyMangled
			return nil
		}
		w.visit(e)
	}
}

// An originWalk gathers the functions of one unit.
type originWalk struct {
	info     *debugInfo
	origin   *Origin
	mangled  int          // how many of the functions have a linkage name
	host     dwarf.Offset // the function whose entries are being read
	names    map[dwarf.Offset]string
	lastHost map[dwarf.Offset]dwarf.Offset // by callee
}

func (w *originWalk) visit(e *dwarf.Entry) {
	switch {
	case e.Tag == dwarf.TagInlinedSubroutine:
		callee, ok := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if last, seen := w.lastHost[callee]; ok && (!seen || last != w.host) {
			w.lastHost[callee] = w.host
			w.origin.Inlined = append(w.origin.Inlined, Inlining{w.name(callee), w.name(w.host)})
		}
	case e.Tag != dwarf.TagSubprogram || e.Val(dwarf.AttrDeclaration) != nil: // it has no code
	case e.Val(dwarf.AttrAbstractOrigin) != nil: // a copy, with no name of its own
		w.host = e.Offset
	default:
		w.host = e.Offset
		name := w.nameOf(e)
		w.origin.Funcs = append(w.origin.Funcs, name)
		if name != e.Val(dwarf.AttrName) {
			w.mangled++
		}
	}
}

// nameOf is name for an entry at hand, which mostly need not be read again.
func (w *originWalk) nameOf(e *dwarf.Entry) string {
	name, ok := linkageName(e)
	if !ok && e.Val(dwarf.AttrSpecification) == nil {
		name, ok = e.Val(dwarf.AttrName).(string)
	}
	if !ok {
		return w.name(e.Offset)
	}
	w.names[e.Offset] = name
	return name
}

func (w *originWalk) name(offset dwarf.Offset) string {
	name, ok := w.names[offset]
	if !ok {
		name = w.info.functionName(offset)
		w.names[offset] = name
	}
	return name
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
