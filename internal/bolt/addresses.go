package bolt

import (
	"slices"

	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
	"github.com/pgogate/pgogate/internal/parallel"
)

// An addressRoute takes pre-aggregated records to the functions that they touch.
type addressRoute struct {
	binary *graph.Binary
	data   *branch.Set
	ends   []ends // by trace
	// leaving and starting list the traces by the function of their source and of their target.
	leaving, starting buckets
}

// ends says where a trace's branch lies.
type ends struct {
	from, to int32 // functions, or graph.None
	isReturn bool
}

func newAddressRoute(binary *graph.Binary, data *branch.Set) *addressRoute {
	r := &addressRoute{binary: binary, data: data, ends: make([]ends, len(data.Records))}
	declared := map[uint64]bool{}
	for i := range data.Records {
		if t := &data.Records[i]; t.Return {
			declared[t.From] = true
		}
	}
	parallel.ForRanges(len(r.ends), func(from, to int) { r.locate(data.Records[from:to], r.ends[from:to], declared) })
	r.leaving = newBuckets(len(binary.Funcs), len(r.ends), func(i int) int32 { return r.ends[i].from })
	r.starting = newBuckets(len(binary.Funcs), len(r.ends), func(i int) int32 { return r.ends[i].to })
	return r
}

// locate finds the ends of traces. Declared holds the sources that an R record calls returns.
func (r *addressRoute) locate(traces []branch.Record, found []ends, declared map[uint64]bool) {
	to := int32(graph.None)
	for i := range traces {
		t := &traces[i]
		to = r.funcAt(t, branch.To, t.To, to) // traces come clustered by their targets
		from := r.funcAt(t, branch.From, t.From, to)
		found[i] = ends{from, to, t.From == branch.FromReturn || declared[t.From]}
	}
	// In a loop of its own, the processor can wait for the code of many traces at once.
	for i := range traces {
		if e := &found[i]; e.from != graph.None && !e.isReturn {
			var in isa.Inst
			x86.Mode64.DecodeInto(&in, r.binary.Program.From(traces[i].From))
			e.isReturn = in.Kind == isa.Return
		}
	}
}

// funcAt returns the function at one of a trace's addresses. It tries a likely one first.
func (r *addressRoute) funcAt(t *branch.Record, end branch.Ends, addr uint64, likely int32) int32 {
	if t.Foreign&end != 0 {
		return graph.None
	}
	if likely != graph.None && r.binary.Funcs[likely].Contains(addr) {
		return likely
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
func (r *addressRoute) samples() []branch.Sample {
	if len(r.data.Records) > 0 {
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
	parallel.ForWith(len(p.Funcs), func(i int, w *walker) {
		f := p.Funcs[i]
		f.Targets = w.targets[:0]
		for _, t := range w.branches(r, f) {
			f.addDirectly(t)
		}
		w.targets = f.Targets
		f.Targets = slices.Clone(f.Targets)
		for b, count := range w.fallThroughs() {
			f.Profiled = true
			f.Valid = true
			f.EdgeCounts[f.Edge(b, b+1)] += count
		}
	})
	for _, s := range r.samples() {
		if f := p.Func(r.binary.FuncAt(s.Addr)); f != nil {
			f.addSamples(s.Addr-f.Addr, s.Count)
		}
	}
}

// addDirectly counts a transfer as llvm-bolt does when it reads addresses itself.
func (f *FuncCounts) addDirectly(t transfer) {
	f.Profiled = true
	f.Valid = true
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
