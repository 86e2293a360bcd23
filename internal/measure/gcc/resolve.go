package gcc

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/format/gcda"
)

// resolve finds what each of an object's records stands for.
func (x *index) resolve(o *object) {
	for _, fn := range o.funcs {
		if def := x.byIdent[fn.Ident]; def != nil {
			fn.state, fn.def = found, def
		}
	}
	units := x.unitsOf(o)
	for _, u := range units {
		if o.findInternal(u) {
			o.unit = u
			break
		}
	}
	if o.unit == nil && len(units) > 0 {
		o.unit = units[0]
	}
	if o.unit != nil {
		x.findDisplaced(o)
		o.findByLine(x.showsSpelling(o))
		o.findRenamedExternals()
	}
}

// unitsOf returns the units that an object may have been compiled from, the likeliest first:
// those that define its functions on the same lines, and those of its name.
func (x *index) unitsOf(o *object) []*unit {
	const most = 8 // inline functions vote for every unit that includes their header
	votes := map[*unit]int{}
	var units []*unit
	vote := func(u *unit, weight int) {
		if votes[u] == 0 {
			units = append(units, u)
		}
		votes[u] += weight
	}
	for _, fn := range o.funcs {
		defs := x.byLineChecksum[fn.LineChecksum]
		for _, def := range defs[:min(len(defs), most)] {
			vote(def.unit, 1)
		}
	}
	for _, u := range x.namesakes(o) {
		vote(u, len(o.funcs))
	}
	slices.SortStableFunc(units, func(a, b *unit) int { return cmp.Compare(votes[b], votes[a]) })
	return units[:min(len(units), most)]
}

// namesakes returns the units whose source has the object's name. CMake keeps the source's
// extension in that, and a build in one step puts the program's name before it.
func (x *index) namesakes(o *object) (units []*unit) {
	stem := strings.TrimSuffix(o.stem, path.Ext(o.stem))
	for more := true; more; _, stem, more = strings.Cut(stem, "-") {
		units = append(units, x.byStem[stem]...)
	}
	return units
}

// findInternal looks for the path of the object that gives most of the unit's internal
// functions an ident of the file, and reports whether any does.
func (o *object) findInternal(u *unit) bool {
	open := map[uint32]*function{}
	for _, fn := range o.funcs {
		if fn.state == missing {
			open[fn.Ident] = fn
		}
	}
	if len(open) == 0 {
		return false
	}
	for object := range o.Objects() {
		for _, def := range u.internal {
			for _, file := range def.spellings {
				if fn := open[gcda.InternalIdent(file, def.symbol, object)]; fn != nil && def.symbol != "" {
					fn.state, fn.def = found, def
					o.path = object
				}
			}
		}
		if o.path != "" {
			return true
		}
	}
	return false
}

// findDisplaced finds the internal functions that have their line checksum, and not their ident.
func (x *index) findDisplaced(o *object) {
	for _, fn := range o.funcs {
		for _, def := range x.byLineChecksum[fn.LineChecksum] {
			if fn.state == missing && def.unit == o.unit && !def.external {
				fn.state, fn.def = displaced, def
			}
		}
	}
}

// showsSpelling reports whether any record confirms how the compiler saw the unit's files.
// After -ffile-prefix-map, DWARF may not tell.
func (x *index) showsSpelling(o *object) bool {
	return o.path != "" || slices.ContainsFunc(o.funcs, func(fn *function) bool { return x.byLineChecksum[fn.LineChecksum] != nil })
}

// findByLine deals with the internal functions whose ident cannot be worked out, for want of
// their mangled name or of their file's spelling. A record is presumed to be of one of those,
// unless its line is that of a function which would have been recognised: then it was renamed.
func (o *object) findByLine(spelled bool) {
	const moved = 1000 // lines that an edit may have taken out
	obscure := func(def *definition) bool { return def.symbol == "" || def.line == 0 || !spelled }
	untaken := o.untaken(o.unit.internal)
	byLine := map[int][]*definition{}
	lastLine := 0
	for _, def := range untaken {
		byLine[def.line] = append(byLine[def.line], def)
		lastLine = max(lastLine, def.line)
	}
	anyObscure := slices.ContainsFunc(untaken, obscure)
	// Files that were copied may no longer show their object's path, without which there is no line.
	isOwn := slices.ContainsFunc(o.funcs, func(fn *function) bool {
		return fn.state == displaced || !spelled && fn.state == found && fn.def.symbol != "main"
	})
	for _, fn := range o.funcs {
		if fn.state != missing || fn.count == 0 {
			continue
		}
		line, internal := o.lineOf(fn, lastLine+moved, byLine)
		var defs []*definition
		if internal {
			defs = byLine[line]
		}
		renamed := slices.IndexFunc(defs, func(def *definition) bool { return !obscure(def) })
		switch {
		case renamed >= 0:
			fn.def = defs[renamed]
		case len(defs) > 0:
			fn.state, fn.def = presumed, defs[0]
		case anyObscure && (internal || o.path == "" && isOwn):
			fn.state = presumed
		}
	}
}

// findRenamedExternals looks for the functions that have taken the lines of missing ones.
func (o *object) findRenamedExternals() {
	const most = 50 // new functions; more are no renaming, and would take long
	untaken := o.untaken(o.unit.external)
	if len(untaken) > most {
		return
	}
	for _, fn := range o.funcs {
		if fn.state != missing || fn.def != nil || fn.count == 0 {
			continue
		}
		for _, def := range untaken {
			if slices.ContainsFunc(def.spellings, func(file string) bool { return fn.IsExternalAt(def.line, file) }) {
				fn.def = def
			}
		}
	}
}

// untaken returns those of some functions that no record stands for.
func (o *object) untaken(defs []*definition) []*definition {
	taken := map[*definition]bool{}
	symbols := map[string]bool{} // a constructor's variants are several definitions
	for _, fn := range o.funcs {
		if fn.def != nil {
			taken[fn.def] = true
			symbols[fn.def.symbol] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(defs), func(def *definition) bool {
		return taken[def] || def.symbol != "" && symbols[def.symbol]
	})
}

// lineOf returns the line of an internal function. While the object's path is not known, it
// takes only a line that a definition has, and learns the path from that.
func (o *object) lineOf(fn *function, lastLine int, defined map[int][]*definition) (int, bool) {
	if o.path != "" {
		return fn.InternalLine(o.path, lastLine)
	}
	for object := range o.Objects() {
		if line, ok := fn.InternalLine(object, lastLine); ok && defined[line] != nil {
			o.path = object
			return line, true
		}
	}
	return 0, false
}
