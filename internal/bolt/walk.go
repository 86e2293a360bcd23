package bolt

import (
	"iter"

	"github.com/pgogate/pgogate/internal/bolt/bat"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format/fdata"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A walker goes through the traces of one function after another.
type walker struct {
	*FuncCounts
	route *addressRoute
	tally runTally
	// rewritten is set for a function whose blocks come from BOLT's address translation.
	rewritten  *bat.Translation
	inputSteps []inputStep

	traces    []locatedTrace
	transfers []transfer
	steps     []step // by block

	// Scratch space for its users.
	targets []Target
	lines   []fdata.Branch
}

type locatedTrace struct {
	branch.Record
	ends
}

// A runTally sums the straight runs that start in a function and end in any, and those of them that do not fit.
type runTally struct{ inRange, mismatching uint64 }

// A step is the way from a block to the next.
type step struct {
	reach int32 // the last block that steps lead to from here
	// runs and count are differences from the block before, so that a long run costs no more than a short one.
	runs  int32
	count uint64
}

// branches returns the taken branches that have an end in f, without returns. It also
// adds up the runs that start there, for fallThroughs and the tally.
func (w *walker) branches(r *addressRoute, f *FuncCounts) []transfer {
	w.route = r
	w.FuncCounts = f
	w.tally = runTally{}
	w.transfers = w.transfers[:0]
	w.inputSteps = w.inputSteps[:0]
	w.findSteps()
	w.gather(r.starting.of(f.Index))
	for i := range w.traces {
		t := &w.traces[i]
		w.addBranch(t)
		if t.HasRun() {
			w.addRun(t)
		}
	}
	w.gather(r.leaving.of(f.Index))
	for i := range w.traces {
		if t := &w.traces[i]; t.to != f.Index {
			w.addBranch(t)
		}
	}
	return w.transfers
}

// gather copies scattered traces, which is faster than waiting for each in its turn.
func (w *walker) gather(indexes []int32) {
	w.traces = w.traces[:0]
	for _, i := range indexes {
		w.traces = append(w.traces, locatedTrace{w.route.data.Records[i], w.route.ends[i]})
	}
}

func (w *walker) addBranch(t *locatedTrace) {
	if t.HasBranch() && !t.isReturn {
		w.transfers = append(w.transfers, transfer{w.route.place(t.from, t.From), w.route.place(t.to, t.To), t.Count, t.Mispredicted})
	}
}

func (w *walker) findSteps() {
	w.steps = w.steps[:0]
	if w.Graph == nil {
		return
	}
	steps := parallel.Zeroed(&w.steps, int(w.Own))
	for b := w.Own - 1; b >= 0; b-- {
		steps[b].reach = b
		if b+1 < w.Own && w.Edge(b, b+1) != graph.None {
			steps[b].reach = steps[b+1].reach
		}
	}
}

func (w *walker) addRun(t *locatedTrace) {
	extent := &w.route.binary.Funcs[w.Index]
	end := w.route.funcAt(&t.Record, branch.End, t.End, w.Index)
	if end == graph.None {
		return
	}
	w.tally.inRange += t.Count
	fits := end == w.Index && t.To <= t.End
	if end == w.Index && w.rewritten != nil {
		w.addRewrittenRun(t)
		return
	}
	if fits && !extent.InPLT() {
		fits = w.addSteps(t)
	}
	if !fits {
		w.tally.mismatching += t.Count
	}
}

// addSteps counts a run within the function, if every step of it is an edge.
func (w *walker) addSteps(t *locatedTrace) bool {
	if w.Graph == nil {
		return false
	}
	first := w.Holding(t.To - w.Addr)
	last := w.Holding(t.End - w.Addr)
	if first == graph.None || last == graph.None || last > w.steps[first].reach {
		return false
	}
	if w.continuesCall(t, first) {
		first--
	}
	w.steps[first].runs++
	w.steps[last].runs--
	w.steps[first].count += t.Count
	w.steps[last].count -= t.Count
	return true
}

// continuesCall reports whether a run starts where a call in the block before comes
// back. The run then stands for the step from that block too.
func (w *walker) continuesCall(t *locatedTrace, first int32) bool {
	b := &w.Blocks[first]
	fromHere := t.from == w.Index && t.From-w.Addr < uint64(w.Code.Size)
	if fromHere || t.From == branch.None {
		return false
	}
	if first == 0 || uint64(b.Off) != t.To-w.Addr {
		return false
	}
	entered := b.Entry || b.Pad
	if entered && !t.isReturn {
		return false
	}
	return w.Blocks[first-1].EndsInCall && w.steps[first-1].reach >= first
}

// fallThroughs yields each block from which runs went on to the next, with their count.
func (w *walker) fallThroughs() iter.Seq2[int32, uint64] {
	return func(yield func(int32, uint64) bool) {
		var sum step
		for b, s := range w.steps {
			sum.runs += s.runs
			sum.count += s.count
			if sum.runs > 0 && !yield(int32(b), sum.count) {
				return
			}
		}
	}
}
