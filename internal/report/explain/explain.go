// Package explain shows one function in full: its jumps with their predicted and
// observed probabilities, and its blocks with their flow.
package explain

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/profile"
)

// A Function is the code of one name, with all that the inputs say of it. It can be
// used only while they are open.
type Function struct {
	// Notes say what the inputs lack for a full explanation.
	Notes []string

	code     *cfg.Program
	parts    []*cfg.Func
	blocks   []block // in address order
	profiled bool    // blocks have counts
	balanced bool    // blocks have an inflow and an outflow
}

type block struct {
	fn          *cfg.Func
	first, last int
	entry       bool  // control can arrive here from outside the function
	jump        *jump // the conditional jump that ends it, if one does
	edges       []edge

	in, out, gap float64
	scored       bool // the gap counts
}

func (b *block) addr() uint64 { return b.fn.Address(b.first) }

type jump struct {
	accuracy.Jump
	predicted bool // it has a Probability
}

// wrong reports whether the jump mostly went another way than predicted.
func (j *jump) wrong() bool { return j != nil && j.predicted && j.Executed > 0 && !j.Matches() }

type edge struct {
	to      uint64
	taken   bool // it is a branch, and no fall-through
	counted bool
	count   uint64
}

// Of explains the function that a name or an address stands for. Jumps are counted in
// the trace, or without one in the profile.
func Of(a *measure.Meter, name string) (*Function, error) {
	indexes, err := find(a.Code, name)
	if err != nil {
		return nil, err
	}
	f := &Function{code: a.Code, profiled: a.Profile != nil, balanced: a.Profile != nil && a.Profile.Form != profile.Samples}
	for _, i := range indexes {
		fn := a.Code.Func(i)
		if fn.Err != nil {
			return nil, fileio.Errorf(a.Code.Path, "cannot explain %s, whose code does not decode: %v", fileio.Quote(fn.Name), fn.Err)
		}
		f.parts = append(f.parts, fn)
		if f.profiled && a.Flow().Flow.Func(int32(i)) != nil {
			f.addFlow(a, a.Flow().Flow.Func(int32(i)))
		} else {
			f.addBlocks(fn)
		}
	}
	if err := f.addJumps(a); err != nil {
		return nil, err
	}
	if f.profiled {
		f.addIndirect(a.Profile, a.Run.Jumps == nil)
	} else {
		f.Notes = append(f.Notes, "blocks and their gaps need --profile")
	}
	return f, nil
}

// addBlocks adds the blocks of code for which there is no profile.
func (f *Function) addBlocks(fn *cfg.Func) {
	for i, why := range fn.Starts {
		if why&^cfg.AfterCall != 0 {
			f.blocks = append(f.blocks, block{fn: fn, first: i, entry: why&cfg.Entry != 0 && !fn.Part})
		}
		f.blocks[len(f.blocks)-1].last = i
	}
}

// addFlow adds the blocks by which the flow metrics judge a function.
func (f *Function) addFlow(a *measure.Meter, fn *profile.FuncFlow) {
	r := a.Flow()
	for i := range fn.Blocks {
		from := &fn.Blocks[i]
		b := block{fn: fn.Func, first: int(from.First), last: int(from.Last), in: r.Flow.In(from), out: r.Flow.Out(from)}
		b.gap, b.scored = r.BlockGap(fn, from)
		b.entry = fn.Starts[from.First]&cfg.Entry != 0 && !fn.Part
		f.blocks = append(f.blocks, b)
	}
}

// predict returns the compiler's predictions or else, beside a trace, the profile's.
func (f *Function) predict(a *measure.Meter) (accuracy.Predictions, error) {
	predictions, err := a.Predictions()
	switch {
	case err != nil || predictions.Missing == nil:
	case a.Run.Jumps != nil && f.balanced:
		f.Notes = append(f.Notes, "the predictions are the profile's, since "+predictions.Missing.Error())
		predictions = accuracy.FromProfile(a.Flow().Flow.Jumps())
	default:
		f.Notes = append(f.Notes, "no jump has a prediction: "+predictions.Missing.Error())
	}
	return predictions, err
}

// addJumps gives each block its conditional jump and its direct edges.
func (f *Function) addJumps(a *measure.Meter) error {
	predictions, err := f.predict(a)
	if err != nil {
		return err
	}
	counts := a.Run.Jumps
	if counts == nil && f.balanced {
		counts = a.Flow().Flow.Jumps()
	} else if counts == nil {
		f.Notes = append(f.Notes, "the profile has only samples, so counts of jumps need --trace")
	}
	scored := accuracy.Measure(a.Code, predictions, counts).Jumps
	for i := range f.blocks {
		b := &f.blocks[i]
		addr, next := b.fn.Address(b.last), b.fn.Addr+uint64(b.fn.Insts[b.last].End())
		// Counts of a trace and of a profile are on different scales, and are never mixed.
		exits := f.balanced && a.Run.Jumps == nil
		switch kind := b.fn.Insts[b.last].Kind; {
		case kind == isa.CondJump:
			own := counts.At(addr)
			b.edges = []edge{{b.fn.Target(b.last), true, true, own.Taken}, {next, false, true, own.Executed - own.Taken}}
			b.jump = &jump{Jump: accuracy.Jump{Jump: own}}
			if at, ok := slices.BinarySearchFunc(scored, addr, func(j accuracy.Jump, addr uint64) int { return cmp.Compare(j.Addr, addr) }); ok {
				b.jump = &jump{scored[at], true}
			}
		case kind == isa.Jump:
			b.edges = []edge{{b.fn.Target(b.last), true, exits, uint64(b.out)}}
		case (kind.FallsThrough() || kind.IsCall()) && next < b.fn.End():
			b.edges = []edge{{next, false, exits && !kind.IsCall(), uint64(b.out)}}
		}
	}
	return nil
}

// addIndirect adds the edges of indirect jumps, which only the profile knows, with its
// counts if the other edges have the profile's too.
func (f *Function) addIndirect(p *profile.Profile, counted bool) {
	address := func(at profile.Place) uint64 { return f.code.Func(int(at.Func)).Address(int(at.Inst)) }
	counts := map[[2]uint64]uint64{}
	for _, b := range p.Branches {
		if b.Kind == isa.IndirectJump && b.To.Inside() {
			counts[[2]uint64{address(b.From), address(b.To)}] += b.Count
		}
	}
	for ends, count := range counts {
		if i := f.blockAt(ends[0]); i >= 0 {
			f.blocks[i].edges = append(f.blocks[i].edges, edge{ends[1], true, counted, count})
		}
	}
	for _, b := range f.blocks {
		slices.SortStableFunc(b.edges, func(a, b edge) int { return cmp.Compare(a.to, b.to) })
	}
}

// blockAt returns the index of the block that holds addr, or -1.
func (f *Function) blockAt(addr uint64) int {
	i, starts := slices.BinarySearchFunc(f.blocks, addr, func(b block, addr uint64) int { return cmp.Compare(b.addr(), addr) })
	if !starts {
		i--
	}
	if i < 0 || addr >= f.blocks[i].fn.End() {
		return -1
	}
	return i
}

// ran reports whether the inputs hold a count for the block.
func (b *block) ran() bool { return b.in+b.out > 0 || b.jump != nil && b.jump.Executed > 0 }
