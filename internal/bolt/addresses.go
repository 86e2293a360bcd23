package bolt

import (
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/format/preagg"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/x86"
)

// An addressRoute takes pre-aggregated records to the functions that they touch.
type addressRoute struct {
	binary *graph.Binary
	data   *preagg.Profile
	ends   []ends // by trace
	// leaving and starting list the traces by the function of their source and of their target.
	leaving, starting buckets
}

// ends says where a trace's branch lies.
type ends struct {
	from, to int32 // functions, or graph.None
	isReturn bool
}

func newAddressRoute(binary *graph.Binary, data *preagg.Profile) *addressRoute {
	r := &addressRoute{binary: binary, data: data, ends: make([]ends, len(data.Traces))}
	declared := map[uint64]bool{}
	for i := range data.Traces {
		if t := &data.Traces[i]; t.Return {
			declared[t.From] = true
		}
	}
	const batch = 4096
	parallel.For(len(r.ends)/batch+1, func(n int) {
		for i := n * batch; i < min((n+1)*batch, len(r.ends)); i++ {
			t := &data.Traces[i]
			e := ends{r.funcAt(t, preagg.From, t.From), r.funcAt(t, preagg.To, t.To), t.From == preagg.FromReturn || declared[t.From]}
			if e.from != graph.None && !e.isReturn {
				in, ok := x86.Decode(binary.Program.From(t.From), x86.Mode64)
				e.isReturn = ok && in.Kind == x86.Return
			}
			r.ends[i] = e
		}
	})
	r.leaving = newBuckets(len(binary.Funcs), len(r.ends), func(i int) int32 { return r.ends[i].from })
	r.starting = newBuckets(len(binary.Funcs), len(r.ends), func(i int) int32 { return r.ends[i].to })
	return r
}

func (r *addressRoute) funcAt(t *preagg.Trace, end preagg.Ends, addr uint64) int32 {
	if t.Foreign&end != 0 {
		return graph.None
	}
	return r.binary.FuncAt(addr)
}

func (r *addressRoute) place(fn int32, addr uint64) place {
	if fn != graph.None {
		addr -= r.binary.Funcs[fn].Addr
	}
	return place{fn, addr}
}

// samples returns the plain samples, which count only where there are no traces.
func (r *addressRoute) samples() []preagg.Sample {
	if len(r.data.Traces) > 0 {
		return nil
	}
	return r.data.Samples
}

func (r *addressRoute) mark(wanted []bool) {
	for fn := range int32(len(wanted)) {
		wanted[fn] = wanted[fn] || len(r.leaving.of(fn))+len(r.starting.of(fn)) > 0
	}
	for _, s := range r.samples() {
		if fn := r.binary.FuncAt(s.Addr); fn != graph.None {
			wanted[fn] = true
		}
	}
}

func (r *addressRoute) apply(p *Profile) {
	p.events = append(p.events, r.data.Events...)
	parallel.For(len(p.Funcs), func(i int) {
		f := p.Funcs[i]
		r.walk(f, func(t transfer) { f.addDirectly(t) })
	})
	for _, s := range r.samples() {
		if f := p.Func(r.binary.FuncAt(s.Addr)); f != nil {
			f.addSamples(s.Addr-f.Addr, s.Count)
		}
	}
}

// addDirectly counts a transfer as llvm-bolt does when it reads addresses itself.
func (f *Func) addDirectly(t transfer) {
	f.Profiled, f.Valid = true, true
	if t.from.fn == t.to.fn && t.to.off != 0 {
		f.addJump(t, false)
		return
	}
	if t.from.fn == f.Index {
		f.addTarget(t)
	}
	if t.to.fn == f.Index {
		f.addArrival(t.to.off, t.count, false)
	}
}

// walk visits, once each, the transfers that have an end in a function. Returns are
// left out. It returns the sum of the runs that start there and do not fit.
func (r *addressRoute) walk(f *Func, visit func(transfer)) (mismatching uint64) {
	branch := func(i int32) {
		if t, e := &r.data.Traces[i], r.ends[i]; t.HasBranch() && !e.isReturn {
			visit(transfer{r.place(e.from, t.From), r.place(e.to, t.To), t.Count, t.Mispredicted})
		}
	}
	for _, i := range r.leaving.of(f.Index) {
		branch(i)
	}
	runs := newRuns(f)
	isPLT := r.binary.Funcs[f.Index].InPLT()
	for _, i := range r.starting.of(f.Index) {
		t, e := &r.data.Traces[i], r.ends[i]
		if e.from != f.Index {
			branch(i)
		}
		if !t.HasRun() {
			continue
		}
		switch end := r.funcAt(t, preagg.End, t.End); {
		case end == graph.None:
		case end != f.Index || t.To > t.End:
			mismatching += t.Count
		case !isPLT && !runs.add(t, e):
			mismatching += t.Count
		}
	}
	runs.each(visit)
	return mismatching
}

// runs sums a function's straight runs, in time that does not depend on their length.
type runs struct {
	*Func
	steps []step // by block
}

// A step is the way from a block to the next.
type step struct {
	reach int32 // the last block that steps lead to from here
	// count and runs are differences from the block before.
	runs  int32
	count uint64
}

func newRuns(f *Func) runs {
	if f.Graph == nil {
		return runs{}
	}
	steps := make([]step, f.Own)
	for b := f.Own - 1; b >= 0; b-- {
		if steps[b].reach = b; b+1 < f.Own && f.Edge(b, b+1) != graph.None {
			steps[b].reach = steps[b+1].reach
		}
	}
	return runs{f, steps}
}

// add counts a trace's run, if every step of it is an edge.
func (r runs) add(t *preagg.Trace, e ends) bool {
	if r.Func == nil {
		return false
	}
	first, last := r.Holding(t.To-r.Addr), r.Holding(t.End-r.Addr)
	if first == graph.None || last == graph.None || last > r.steps[first].reach {
		return false
	}
	if r.continuesCall(t, e, first) {
		first--
	}
	r.steps[first].runs++
	r.steps[last].runs--
	r.steps[first].count += t.Count
	r.steps[last].count -= t.Count
	return true
}

// continuesCall reports whether a run starts where a call in the block before comes
// back. The run then stands for the step from that block too.
func (r runs) continuesCall(t *preagg.Trace, e ends, first int32) bool {
	b := &r.Blocks[first]
	fromElsewhere := t.From != preagg.None && (e.from != r.Index || t.From-r.Addr >= uint64(r.Code.Size))
	return fromElsewhere && first > 0 && uint64(b.Off) == t.To-r.Addr && (e.isReturn || !b.Entry && !b.Pad) &&
		r.Blocks[first-1].EndsInCall && r.steps[first-1].reach >= first
}

func (r runs) each(visit func(transfer)) {
	var sum step
	for b, s := range r.steps {
		if sum.runs, sum.count = sum.runs+s.runs, sum.count+s.count; sum.runs > 0 {
			from, to := r.LastOffset(int32(b)), r.Blocks[b+1].Off
			visit(transfer{from: place{r.Index, uint64(from)}, to: place{r.Index, uint64(to)}, count: sum.count})
		}
	}
}
