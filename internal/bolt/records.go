package bolt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/alias"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/format/boltyaml"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/profile"
)

// YAMLRecords turns YAML, which names places by BOLT's block numbers, into addresses. The counts
// of a function that the binary lacks, or whose code they do not fit, become losses instead.
func YAMLRecords(code *cfg.Program, files []*boltyaml.File) (profile.Records, error) {
	binary, err := graph.New(code)
	if err != nil {
		return profile.Records{}, err
	}
	p, err := attach(binary, &format.Branches{YAML: files}, graph.Converter)
	if err != nil {
		return profile.Records{}, err
	}
	r := recorder{Profile: p, called: map[uint64]uint64{}}
	r.Stale = p.losses(func(*FuncCounts) bool { return true })
	if p.Sampled {
		r.Form = profile.Samples
		r.samples()
		return r.Records, nil
	}
	r.Form = profile.Edges
	for _, f := range p.Funcs {
		if f.Stale {
			continue
		}
		r.targets(f)
		if f.Graph != nil {
			r.edges(f)
		}
	}
	for _, f := range p.Funcs {
		if !f.Stale {
			r.arrivals(f)
		}
	}
	return r.Records, nil
}

// Losses lists, largest first, the functions that BOLT would have used but for a stale
// profile: those that the binary lacks, and the simple ones whose code has changed.
func (p *Profile) Losses() []profile.Loss {
	return p.losses(func(f *FuncCounts) bool { return f.Graph != nil && f.Simple })
}

func (p *Profile) losses(counts func(*FuncCounts) bool) []profile.Loss {
	var losses []profile.Loss
	for _, name := range slices.Sorted(maps.Keys(p.Unknown)) {
		losses = append(losses, profile.Loss{Symbol: alias.Symbol(name), Count: p.Unknown[name]})
	}
	for _, f := range p.Funcs {
		if f.Stale && counts(f) {
			losses = append(losses, profile.Loss{Symbol: p.Symbol(f), Addr: f.Addr, Count: f.stated})
		}
	}
	slices.SortStableFunc(losses, func(a, b profile.Loss) int { return cmp.Compare(b.Count, a.Count) })
	return slices.DeleteFunc(losses, func(l profile.Loss) bool { return l.Count == 0 })
}

type recorder struct {
	*Profile
	profile.Records
	called map[uint64]uint64 // by address: the arrivals whose source is known
}

func (r *recorder) branch(from, to, count uint64, foreign branch.Ends) {
	if count > 0 {
		r.Traces = append(r.Traces, branch.Record{From: from, To: to, End: branch.None, Count: count, Foreign: foreign})
	}
}

func (r *recorder) fallThrough(from, to, count uint64) {
	r.Traces = append(r.Traces, branch.Record{From: branch.None, To: from, End: to, Count: count})
}

// samples puts each block's samples at its start.
func (r *recorder) samples() {
	for _, f := range r.Funcs {
		for b, count := range f.BlockCounts {
			if count > 0 && !f.Stale {
				r.Samples = append(r.Samples, branch.Sample{Addr: f.Addr + uint64(f.Blocks[b].Off), Count: count})
			}
		}
	}
}

// targets records a function's calls. A stale callee is as good as outside.
func (r *recorder) targets(f *FuncCounts) {
	for _, t := range f.Targets {
		callee := r.Func(t.Callee)
		if callee == f && t.To == 0 && t.Call == graph.None && f.Graph != nil {
			continue // a jump to the start, which is an edge
		}
		var to uint64
		foreign := branch.To
		if callee != nil && !callee.Stale {
			to = callee.Addr + t.To
			foreign = 0
		}
		r.called[to] += t.Count
		r.branch(f.Addr+t.From, to, t.Count, foreign)
	}
}

func (r *recorder) edges(f *FuncCounts) {
	for b := range f.Own {
		for edge, end := f.OwnEdges(b); edge < end; edge++ {
			if count := f.EdgeCounts[edge]; count > 0 {
				r.edge(f, &f.Blocks[b], f.Addr+uint64(f.Blocks[f.Succ[edge]].Off), count)
			}
		}
	}
}

// edge records an edge as what its block's last instructions make it. The block may end
// in a conditional jump and a plain one, and the second then stands for a fall-through too.
func (r *recorder) edge(f *FuncCounts, b *graph.Block, to, count uint64) {
	code := f.Code
	last := int(b.Last)
	kind := code.Insts[last].Kind
	paired := kind == isa.Jump && b.Last > b.First && code.Insts[last-1].Kind == isa.CondJump
	jumps := kind == isa.Jump || kind == isa.CondJump
	switch {
	case paired && code.Target(last-1) == to:
		r.branch(code.Address(last-1), to, count, 0)
	case paired:
		r.fallThrough(code.Address(last-1), code.Address(last), count)
		r.branch(code.Address(last), to, count, 0)
	case kind == isa.IndirectJump, jumps && code.Target(last) == to:
		r.branch(code.Address(last), to, count, 0)
	default:
		r.fallThrough(code.Address(last), to, count)
	}
	if to == f.Addr {
		r.called[to] += count
	}
}

// arrivals records, as coming from outside, the arrivals that no known call accounts for.
func (r *recorder) arrivals(f *FuncCounts) {
	add := func(addr, count uint64) { r.branch(0, addr, count-min(count, r.called[addr]), branch.From) }
	if f.Graph == nil {
		add(f.Addr, f.Exec)
		return
	}
	for b, count := range f.BlockCounts {
		if block := &f.Blocks[b]; block.Entry || block.Pad {
			add(f.Addr+uint64(block.Off), count)
		}
	}
}
