package objects

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/format/gcda"
)

// resolve finds what each of an object's records stands for.
func (x *index) resolve(o *Object) {
	for _, fn := range o.Records {
		if def := x.byIdent[fn.Ident]; def != nil {
			fn.State, fn.Def = Found, def
		}
	}
	units := x.unitsOf(o)
	for _, u := range units {
		if o.findInternal(u) {
			o.Unit = u
			break
		}
	}
	if o.Unit == nil && len(units) > 0 {
		o.Unit = units[0]
	}
	if o.Unit != nil {
		x.findDisplaced(o)
		o.findByLine(x.showsSpelling(o))
		o.findRenamedExternals()
	}
}

// unitsOf returns the units that an object may have been compiled from, the likeliest first:
// those that define its functions on the same lines, and those of its name.
func (x *index) unitsOf(o *Object) []*Unit {
	const most = 8 // inline functions vote for every unit that includes their header
	votes := map[*Unit]int{}
	var units []*Unit
	vote := func(u *Unit, weight int) {
		if votes[u] == 0 {
			units = append(units, u)
		}
		votes[u] += weight
	}
	for _, fn := range o.Records {
		defs := x.byLineChecksum[fn.LineChecksum]
		for _, def := range defs[:min(len(defs), most)] {
			vote(def.unit, 1)
		}
	}
	for _, u := range x.namesakes(o) {
		vote(u, len(o.Records))
	}
	slices.SortStableFunc(units, func(a, b *Unit) int { return cmp.Compare(votes[b], votes[a]) })
	return units[:min(len(units), most)]
}

// namesakes returns the units whose source has the object's name. CMake keeps the source's
// extension in that, and a build in one step puts the program's name before it.
func (x *index) namesakes(o *Object) (units []*Unit) {
	stem := strings.TrimSuffix(o.stem, path.Ext(o.stem))
	for more := true; more; _, stem, more = strings.Cut(stem, "-") {
		units = append(units, x.byStem[stem]...)
	}
	return units
}

// findInternal looks for the path of the object that gives most of the unit's internal
// functions an ident of the file, and reports whether any does.
func (o *Object) findInternal(u *Unit) bool {
	open := map[uint32]*Record{}
	for _, fn := range o.Records {
		if fn.State == Missing {
			open[fn.Ident] = fn
		}
	}
	if len(open) == 0 {
		return false
	}
	for object := range o.Objects() {
		for _, def := range u.internal {
			for _, file := range def.spellings {
				fn := open[gcda.InternalIdent(file, def.Symbol, object)]
				if fn == nil && def.label != "" {
					fn = open[gcda.InternalIdent(file, labelMark+def.label, object)]
				}
				if fn != nil && def.Symbol != "" {
					fn.State, fn.Def = Found, def
					o.TrainedAs = object
				}
			}
		}
		if o.TrainedAs != "" {
			return true
		}
	}
	return false
}

// findDisplaced finds the internal functions that have their line checksum, and not their ident.
func (x *index) findDisplaced(o *Object) {
	for _, fn := range o.Records {
		for _, def := range x.byLineChecksum[fn.LineChecksum] {
			if fn.State == Missing && def.unit == o.Unit && !def.external {
				fn.State, fn.Def = Displaced, def
			}
		}
	}
}

// showsSpelling reports whether any record confirms how the compiler saw the unit's files.
// After -ffile-prefix-map, DWARF may not tell.
func (x *index) showsSpelling(o *Object) bool {
	return o.TrainedAs != "" || slices.ContainsFunc(o.Records, func(fn *Record) bool { return x.byLineChecksum[fn.LineChecksum] != nil })
}

// findByLine deals with the internal functions whose ident cannot be worked out, for want of
// their mangled name or of their file's spelling. A record is presumed to be of one of those,
// unless its line is that of a function which would have been recognised: then it was renamed.
func (o *Object) findByLine(spelled bool) {
	const moved = 1000 // lines that an edit may have taken out
	obscure := func(def *Definition) bool { return def.Symbol == "" || def.Line == 0 || !spelled }
	untaken := o.untaken(o.Unit.internal)
	byLine := map[int][]*Definition{}
	lastLine := 0
	for _, def := range untaken {
		byLine[def.Line] = append(byLine[def.Line], def)
		lastLine = max(lastLine, def.Line)
	}
	anyObscure := slices.ContainsFunc(untaken, obscure)
	// Files that were copied may no longer show their object's path, without which there is no line.
	isOwn := slices.ContainsFunc(o.Records, func(fn *Record) bool {
		return fn.State == Displaced || !spelled && fn.State == Found && fn.Def.Symbol != "main"
	})
	for _, fn := range o.Records {
		if fn.State != Missing || fn.Count == 0 {
			continue
		}
		line, internal := o.lineOf(fn, lastLine+moved, byLine)
		var defs []*Definition
		if internal {
			defs = byLine[line]
		}
		renamed := slices.IndexFunc(defs, func(def *Definition) bool { return !obscure(def) })
		switch {
		// An edit that moves lines can put an obscure function's record on any other's line.
		case renamed >= 0 && (!anyObscure || defs[renamed].Code != nil):
			fn.Def = defs[renamed]
		case len(defs) > 0 && renamed < 0:
			fn.State, fn.Def = Presumed, defs[0]
		case anyObscure && (internal || o.TrainedAs == "" && isOwn):
			fn.State = Presumed
		}
	}
}

// findRenamedExternals looks for the functions that have taken the lines of missing ones.
func (o *Object) findRenamedExternals() {
	const most = 50 // new functions; more are no renaming, and would take long
	untaken := o.untaken(o.Unit.external)
	if len(untaken) > most {
		return
	}
	for _, fn := range o.Records {
		if fn.State != Missing || fn.Def != nil || fn.Count == 0 {
			continue
		}
		for _, def := range untaken {
			if slices.ContainsFunc(def.spellings, func(file string) bool { return fn.IsExternalAt(def.Line, file) }) {
				fn.Def = def
			}
		}
	}
}

// untaken returns those of some functions that no record stands for.
func (o *Object) untaken(defs []*Definition) []*Definition {
	taken := map[*Definition]bool{}
	symbols := map[string]bool{} // a constructor's variants are several definitions
	for _, fn := range o.Records {
		if fn.Def != nil {
			taken[fn.Def] = true
			symbols[fn.Def.Symbol] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(defs), func(def *Definition) bool {
		return taken[def] || def.Symbol != "" && symbols[def.Symbol]
	})
}

// lineOf returns the line of an internal function. While the object's path is not known, it
// takes only a line that a definition has, and learns the path from that.
func (o *Object) lineOf(fn *Record, lastLine int, defined map[int][]*Definition) (int, bool) {
	if o.TrainedAs != "" {
		return fn.InternalLine(o.TrainedAs, lastLine)
	}
	for object := range o.Objects() {
		if line, ok := fn.InternalLine(object, lastLine); ok && defined[line] != nil {
			o.TrainedAs = object
			return line, true
		}
	}
	return 0, false
}
