package debuginfo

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
	// Inlined holds each function that was inlined in the unit.
	Inlined []Inlining
	// Complete is false if Funcs cannot be trusted to hold every inlined function
	// under its symbol's name: the unit is damaged, lies in a .dwo file, or has
	// only line tables, which leave out mangled names.
	Complete bool
}

// An Inlining says that a function's code lies in that of real functions, directly or through further ones.
type Inlining struct {
	Callee string
	Hosts  []string
}

// Origins lists the compilation units. The first call reads all of the DWARF.
func (info *Info) Origins() []Origin { return info.origins() }

func (info *Info) readOrigins() []Origin {
	origins := make([]Origin, len(info.units))
	parallel.For(len(origins), func(i int) {
		info.try(func() error { return info.readOrigin(info.units[i], &origins[i]) })
	})
	return origins
}

// OriginAt returns the index among Origins of the unit that holds the code at addr, or -1.
func (info *Info) OriginAt(addr uint64) int { return ownerAt(info.spans, addr) }

func (info *Info) readOrigin(u *unit, o *Origin) error {
	const attrGNUDwoName = dwarf.Attr(0x2130)
	o.Name, _ = u.entry.Val(dwarf.AttrName).(string)
	o.Dir, _ = u.entry.Val(dwarf.AttrCompDir).(string)
	if cmp.Or(u.entry.Val(dwarf.AttrDwoName), u.entry.Val(attrGNUDwoName)) != nil {
		return nil
	}
	w := originWalk{info: info, reader: info.data.Reader(), origin: o, funcs: map[dwarf.Offset]*walkedFunc{}}
	if err := info.skim(u, w.visit); err != nil {
		return err
	}
	mostlyMangled := w.mangled > 0 && 2*w.mangled >= len(o.Funcs)
	o.Complete = isC(u.entry) || mostlyMangled
	return nil
}

// An originWalk gathers the functions of one unit.
type originWalk struct {
	info    *Info
	reader  *dwarf.Reader
	origin  *Origin
	mangled int          // how many of the functions have a linkage name
	host    dwarf.Offset // the function whose entries are being read
	funcs   map[dwarf.Offset]*walkedFunc
}

// A walkedFunc is a function whose name has been looked up.
type walkedFunc struct {
	name     string
	inlining int          // its index in [Origin.Inlined], counted from 1
	lastHost dwarf.Offset // that it was inlined into
}

func (w *originWalk) visit(s sketch) {
	switch {
	case s.tag == dwarf.TagInlinedSubroutine:
		if s.origin != 0 {
			w.addInlining(w.function(s.origin))
		}
	case s.isDeclaration: // it has no code
	case s.isCopy: // with no name of its own
		w.host = s.offset
	default:
		w.host = s.offset
		w.addFunc(s.offset)
	}
}

func (w *originWalk) addInlining(callee *walkedFunc) {
	o := w.origin
	if callee.inlining == 0 {
		o.Inlined = append(o.Inlined, Inlining{Callee: callee.name})
		callee.inlining = len(o.Inlined)
	} else if callee.lastHost == w.host {
		return
	}
	callee.lastHost = w.host
	inlining := &o.Inlined[callee.inlining-1]
	inlining.Hosts = append(inlining.Hosts, w.function(w.host).name)
}

func (w *originWalk) addFunc(offset dwarf.Offset) {
	e := w.info.entryAt(w.reader, offset)
	if w.funcs[offset] == nil {
		w.funcs[offset] = &walkedFunc{name: w.info.functionName(w.reader, e)}
	}
	name := w.funcs[offset].name
	w.origin.Funcs = append(w.origin.Funcs, name)
	if name != e.Val(dwarf.AttrName) {
		w.mangled++
	}
}

func (w *originWalk) function(offset dwarf.Offset) *walkedFunc {
	fn := w.funcs[offset]
	if fn == nil {
		fn = &walkedFunc{name: w.info.functionName(w.reader, w.info.entryAt(w.reader, offset))}
		w.funcs[offset] = fn
	}
	return fn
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
