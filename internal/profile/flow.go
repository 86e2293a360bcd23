package profile

import (
	"math/bits"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A Flow holds the counts into and out of every block of the profiled functions.
type Flow struct {
	// Funcs and Blocks are in address order.
	Funcs  []FuncFlow
	Blocks []Block

	slots    []int32  // by function index: the position in Funcs, plus 1
	scale    float64  // of runs
	branches []Branch // the profile's
}

// A FuncFlow is a profiled function and its blocks, which are part of Flow.Blocks.
type FuncFlow struct {
	*cfg.Func
	Index  int32 // in the program's Funcs
	Blocks []Block

	first  int32 // the position of Blocks[0] in Flow.Blocks
	groups []group
}

// A group has a bit for each of some instructions in a row, which is set if a block starts there.
// That finds an instruction's block in a sixteenth of the memory that a list of them would take.
type group struct {
	starts uint32
	before int32 // how many blocks start in earlier groups
}

const groupSize = 32

// A Block is the instructions from First to Last.
type Block struct {
	First, Last int32
	// Entered and Left count taken branches. In a profile of samples, Entered counts those.
	Entered, Left uint64
	// FellInto and FellOut count the runs that crossed the block's two boundaries.
	FellInto, FellOut uint64
}

// In returns the flow into a block.
func (f *Flow) In(b *Block) float64 { return float64(b.Entered) + f.scale*float64(b.FellInto) }

// Out returns the flow out of a block.
func (f *Flow) Out(b *Block) float64 { return float64(b.Left) + f.scale*float64(b.FellOut) }

// Weight returns how often a block ran, as far as the profile tells.
func (f *Flow) Weight(b *Block) float64 { return max(f.In(b), f.Out(b)) }

// Func returns the function with that index in the program, or nil if it has no profile.
func (f *Flow) Func(index int32) *FuncFlow {
	if f.slots[index] == 0 {
		return nil
	}
	return &f.Funcs[f.slots[index]-1]
}

// BlockAt returns the position in Blocks of the block that holds one of the profile's places.
func (f *Flow) BlockAt(p Place) int32 {
	fn := f.Func(p.Func)
	g := fn.groups[p.Inst/groupSize]
	upToHere := g.starts << (groupSize - 1 - p.Inst%groupSize)
	return fn.first + g.before + int32(bits.OnesCount32(upToHere)) - 1
}

// Flow divides the profiled functions into blocks and adds up their counts.
//
// Blocks start at symbols, landing pads and direct or recorded targets, and after
// each jump, call or return. Calls end blocks and returns are branches like any
// other, so a throw, a longjmp or an exit leaves no gap. A profile of edges has no
// returns, so there a call does not end its block.
func (p *Profile) Flow() *Flow {
	f := p.emptyFlow()
	for _, b := range p.Branches {
		endsBlock := p.Form == Traces || !b.Kind.IsCall()
		if endsBlock && b.From.Inside() {
			f.Blocks[f.BlockAt(b.From)].Left += b.Count
		}
		if b.To.Inside() {
			f.Blocks[f.BlockAt(b.To)].Entered += b.Count
		}
	}
	for _, s := range p.Samples {
		f.Blocks[f.BlockAt(s.At)].Entered += s.Count
	}
	// FellOut first holds differences, so that a long run costs no more than a short one.
	for _, r := range p.Runs {
		f.Blocks[f.BlockAt(Place{r.Func, r.First})].FellOut += r.Count
		f.Blocks[f.BlockAt(Place{r.Func, r.Last})].FellOut -= r.Count
	}
	var running uint64
	for i := range f.Blocks {
		b := &f.Blocks[i]
		b.FellInto = running
		running += b.FellOut
		b.FellOut = running
	}
	return f
}

func (p *Profile) emptyFlow() *Flow {
	f := &Flow{slots: make([]int32, len(p.Code.Funcs)), scale: p.runScale(), branches: p.Branches}
	p.eachPlace(func(at Place, _ bool) { f.slots[at.Func] = 1 })
	for i, used := range f.slots {
		if used != 0 {
			f.Funcs = append(f.Funcs, FuncFlow{Func: p.Code.Func(i), Index: int32(i)})
			f.slots[i] = int32(len(f.Funcs))
		}
	}

	var ignored cfg.Start
	if p.Form != Traces {
		ignored = cfg.AfterCall
	}
	parallel.For(len(f.Funcs), func(i int) { f.Funcs[i].markStarts(ignored) })
	p.eachPlace(func(at Place, isTarget bool) {
		if isTarget {
			f.Func(at.Func).groups[at.Inst/groupSize].starts |= 1 << (at.Inst % groupSize)
		}
	})

	var total int32
	for i := range f.Funcs {
		fn := &f.Funcs[i]
		fn.first = total
		total += fn.numberBlocks()
	}
	f.Blocks = make([]Block, total)
	parallel.For(len(f.Funcs), func(i int) { f.Funcs[i].cut(f.Blocks) })
	return f
}

// eachPlace visits the places inside, and says of each whether a block must start there.
func (p *Profile) eachPlace(visit func(at Place, isTarget bool)) {
	for _, b := range p.Branches {
		if b.From.Inside() {
			visit(b.From, false)
		}
		if b.To.Inside() {
			visit(b.To, true)
		}
	}
	for _, r := range p.Runs {
		visit(Place{r.Func, r.Last}, p.Form == Edges)
	}
	for _, s := range p.Samples {
		visit(s.At, false)
	}
}

// markStarts sets the bit of each instruction that starts a block, for a reason that is not ignored.
func (fn *FuncFlow) markStarts(ignored cfg.Start) {
	fn.groups = make([]group, len(fn.Starts)/groupSize+1)
	for i := range fn.groups {
		var starts uint32
		for bit, why := range fn.Starts[i*groupSize : min((i+1)*groupSize, len(fn.Starts))] {
			if why&^ignored != 0 {
				starts |= 1 << bit
			}
		}
		fn.groups[i].starts = starts
	}
}

// numberBlocks tells each group how many blocks come before it, and returns how many there are in all.
func (fn *FuncFlow) numberBlocks() (blocks int32) {
	for i := range fn.groups {
		fn.groups[i].before = blocks
		blocks += int32(bits.OnesCount32(fn.groups[i].starts))
	}
	return blocks
}

// cut takes the function's share of all blocks and gives each its bounds.
func (fn *FuncFlow) cut(all []Block) {
	block := fn.first
	for i, g := range fn.groups {
		for left := g.starts; left != 0; left &= left - 1 {
			inst := int32(i*groupSize + bits.TrailingZeros32(left))
			if block > fn.first {
				all[block-1].Last = inst - 1
			}
			all[block] = Block{First: inst, Last: int32(len(fn.Insts) - 1)}
			block++
		}
	}
	fn.Blocks = all[fn.first:block]
}

// Ends returns the kind of a block's last instruction.
func (fn *FuncFlow) Ends(b *Block) isa.Kind { return fn.Insts[b.Last].Kind }
