package bolt

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/bolt/bat"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/format/fdata"
)

// A translation maps places in BOLT's output back to its input. For any other binary it is
// empty, and leaves them as they are.
type translation struct {
	binary *graph.Binary
	table  bat.Table
}

// of returns the map of a function that BOLT rewrote, or nil.
func (t translation) of(fn int32) *bat.Translation {
	if t.table == nil || fn == graph.None {
		return nil
	}
	return t.table[t.binary.Funcs[fn].Addr]
}

// parent returns the function that BOLT split fn from, or else fn.
func (t translation) parent(fn int32) int32 {
	if f := t.of(fn); f != nil {
		if parent := t.binary.FuncAt(f.Parent); parent != graph.None {
			return parent
		}
	}
	return fn
}

// withParents returns the set of functions that the wanted ones are filed under.
func (t translation) withParents(wanted []bool) []bool {
	if t.table == nil {
		return wanted
	}
	all := slices.Clone(wanted)
	for fn := range int32(len(wanted)) {
		if wanted[fn] {
			all[t.parent(fn)] = true
		}
	}
	return all
}

func (t translation) source(at place) place {
	if f := t.of(at.fn); f != nil {
		return place{t.parent(at.fn), f.Source(at.off)}
	}
	return at
}

func (t translation) target(at place) place {
	if f := t.of(at.fn); f != nil {
		return place{t.parent(at.fn), f.Target(at.off)}
	}
	return at
}

// An inputStep is a fall-through in BOLT's output, between two blocks with these offsets in its input.
type inputStep struct{ from, to, count uint64 }

// addRewrittenRun turns a run in a function that BOLT rewrote into steps between the blocks of the input.
func (w *walker) addRewrittenRun(t *locatedTrace) {
	start := t.To - w.Addr
	if t.isReturn && start > 0 {
		start-- // into the call, whose block may end there
	}
	for from, to := range w.rewritten.FallThroughs(start, t.End-w.Addr) {
		w.inputSteps = append(w.inputSteps, inputStep{from, to, t.Count})
	}
}

// regroup brings together the lines of each function, which its parts have left apart.
func regroup(lines []fdata.Branch) []fdata.Branch {
	owner := func(line fdata.Branch) int32 {
		if line.From.Name == fdata.Outside {
			return line.To.Name
		}
		return line.From.Name
	}
	slices.SortFunc(lines, func(a, b fdata.Branch) int { return cmp.Or(cmp.Compare(owner(a), owner(b)), compareLines(a, b)) })
	return sumLines(lines)
}
