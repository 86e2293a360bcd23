package objects

import (
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
)

// weighEvidence holds the records that found no function against what the binary shows. An ident
// is worked out from guesses at how the compiler spelled a name and two paths. So a record stays
// Missing or Displaced only if some code was plainly compiled without counts.
func (p *Set) weighEvidence() {
	hot, _ := p.Binary.HotText()
	placedHot := func(def *Definition) bool { return def != nil && slices.ContainsFunc(def.Code, hot.Contains) }
	recorded := map[string]bool{}
	hasOwnCounts := false
	for _, o := range p.Objects {
		for _, fn := range o.Records {
			if fn.State != Missing && fn.Def != nil {
				recorded[fn.Def.Symbol] = true
				hasOwnCounts = hasOwnCounts || fn.Count > 0 && fn.Def.Symbol != "main"
			}
		}
	}
	// GCC writes a record for each function that it compiles, even if it never ran. One
	// whose name has a suffix was made up by the compiler, as for an OpenMP region or a coroutine.
	isNew := func(def *Definition) bool {
		return def.Code != nil && def.Line > 0 && !recorded[def.Symbol] && !strings.Contains(def.Symbol, ".") && !elfbin.IsStartUp(def.Symbol) && !placedHot(def)
	}

	applied := p.displacedShowCounts(placedHot)
	for _, o := range p.Objects {
		// An object of which the binary has nothing is another program's, if this one has counts too.
		hasNewCode := !hasOwnCounts
		if o.Unit != nil {
			hasNewCode = slices.ContainsFunc(o.Unit.internal, isNew) || slices.ContainsFunc(o.Unit.external, isNew) ||
				!hasOwnCounts && !slices.ContainsFunc(o.Unit.internal, placedHot) && !slices.ContainsFunc(o.Unit.external, placedHot)
		}
		for _, fn := range o.Records {
			switch {
			case fn.State == Displaced && applied:
				fn.State = Presumed
			case fn.State != Missing:
			// A static function can be placed as hot for its callers' sake.
			case placedHot(fn.Def) && fn.Def.external:
				fn.State = Found
			case fn.Def == nil && !hasNewCode:
				fn.State = Unmatched
			}
		}
	}
}

// displacedShowCounts reports whether the displaced functions had their counts after all, as when the files were
// only copied. They are judged together, since objects move together.
//
// Their place says little: GCC puts a static function among the hot ones for its callers' sake.
// But it splits off the blocks that never ran, where without counts it splits off only calls that cannot return.
func (p *Set) displacedShowCounts(placedHot func(*Definition) bool) bool {
	const leastSplit = 0.2 // of their counts
	split := map[uint64]bool{}
	for _, fn := range p.Binary.Funcs {
		if fn.Part {
			split[p.Binary.Funcs[fn.Root].Addr] = true
		}
	}
	var all, inSplit, inHot float64
	for _, o := range p.Objects {
		for _, fn := range o.Records {
			if fn.State != Displaced || fn.Def.Code == nil {
				continue
			}
			all += fn.Count
			if placedHot(fn.Def) {
				inHot += fn.Count
			}
			if slices.ContainsFunc(fn.Def.Code, func(addr uint64) bool { return split[addr] }) {
				inSplit += fn.Count
			}
		}
	}
	if len(split) == 0 { // as at -Os, or on AArch64, where the place is all that there is to go by
		return 2*inHot >= all
	}
	return inSplit >= leastSplit*all // which holds too if all were inlined, and nothing shows
}
