package graph

import (
	"slices"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A divider cuts one function into blocks. It keeps its scratch space for the next.
type divider struct {
	*survey
	*Graph
	strict bool
	// blockAt holds, by offset, the number of the block that starts there plus one.
	// A label at which no block starts, or none yet, has None.
	blockAt []int32
	blocks  []Block
	succ    []int32
	pending []jump // the indirect jumps that are not yet connected
}

// graph returns the graph of a surveyed function, or nil where BOLT builds none.
func (m *builder) graph(s *survey, d *divider) *Graph {
	refusesEntries := !m.movable && m.tool == Optimizer
	if refusesEntries && len(s.entries) > 0 {
		return nil
	}
	if s.strayBytes {
		return nil
	}
	if slices.ContainsFunc(s.entries, func(off uint32) bool { return s.Find(s.Addr+uint64(off)) < 0 }) {
		return nil
	}
	d.survey = s
	d.Graph = &Graph{Code: s.Func, Calls: s.calls}
	d.strict = m.strict
	d.NeedsRelocations = len(s.entries) > 0 || m.Funcs[s.index].family != None
	d.divide()
	d.placeCalls()
	d.Simple = d.classifyJumps()
	if s.split && m.tool == Optimizer {
		d.Simple = false
	}
	d.connect()
	d.Blocks = slices.Clone(d.blocks)
	d.Succ = slices.Clone(d.succ)
	return d.Graph
}

// An exit is how an instruction ends a block, as BOLT sees it.
type exit uint8

const (
	goesOn exit = iota // it does not
	condJump
	plainJump
	condTailCall
	tailCall
	indirectJump
	returns
	traps
)

func (d *divider) exit(i int32) exit {
	in := &d.Insts[i]
	switch in.Kind {
	case isa.CondJump, isa.Jump:
		target := d.Target(int(i))
		conditional := in.Kind == isa.CondJump
		switch inside := d.contains(target); {
		case inside && conditional:
			return condJump
		case inside:
			return plainJump
		case d.voided(target):
			return goesOn
		case conditional:
			return condTailCall
		}
		return tailCall
	case isa.IndirectJump:
		return indirectJump
	case isa.Return:
		return returns
	case isa.Trap:
		if d.Func.Code[in.Off] != 0xcc { // int3 goes on
			return traps
		}
	}
	return goesOn
}

// endsBlock reports whether a block ends at instruction i, though no label follows. A
// plain jump stays with a conditional jump before it, and also with a tail call or a trap.
func (d *divider) endsBlock(i int32) bool {
	switch d.exit(i) {
	case goesOn:
		return false
	case condJump, tailCall, traps:
		return d.Insts[i+1].Kind != isa.Jump || d.exit(i+1) != plainJump
	}
	return true
}

// divide starts a block at each label and after each exit.
func (d *divider) divide() {
	const usualBlock = 3 // instructions
	parallel.Zeroed(&d.blockAt, int(d.Size))
	for _, offsets := range [...][]uint32{{0}, d.labels, d.entries, d.referenced} {
		for _, off := range offsets {
			d.blockAt[off] = None
		}
	}
	blocks := slices.Grow(d.blocks[:0], len(d.Insts)/usualBlock)
	insts := d.Insts
	labels := d.blockAt
	for i := 0; i < len(insts); i++ {
		first := i
		prefixes := int32(0)
		for ; ; i++ {
			in := &insts[i]
			if d.Func.Code[in.Off] >= 0xf0 {
				prefixes += splitPrefixes(d.Func.Code, *in)
			}
			if i+1 == len(insts) || labels[insts[i+1].Off] != 0 {
				break
			}
			if in.Kind >= isa.Trap && d.endsBlock(int32(i)) {
				break
			}
		}
		blocks = append(blocks, Block{Off: insts[first].Off, First: int32(first), Last: int32(i), Insts: int32(i-first+1) + prefixes})
		labels[insts[first].Off] = int32(len(blocks))
	}
	d.blocks = blocks
	d.Own = int32(len(blocks))
	d.starts = make([]uint32, len(blocks))
	for i := range blocks {
		d.starts[i] = blocks[i].Off
	}
	blocks[0].Entry = true
	d.markEntries(d.entries)
}

// block returns the block that starts at an offset, or None.
func (d *divider) block(off uint32) int32 { return max(d.blockAt[off]-1, None) }

func (d *divider) markEntries(offsets []uint32) {
	for _, off := range offsets {
		if b := d.block(off); b != None {
			d.blocks[b].Entry = true
		}
	}
}

// placeCalls gives each call its block and its landing pad.
func (d *divider) placeCalls() {
	block := int32(0)
	sites := d.CallSites
	for i := range d.Calls {
		c := &d.Calls[i]
		for block+1 < d.Own && d.starts[block+1] <= c.Off {
			block++
		}
		c.Block = block
		c.Pad = None
		addr := d.Addr + uint64(c.Off)
		for len(sites) > 0 && sites[0].End <= addr {
			sites = sites[1:]
		}
		if len(sites) == 0 || addr < sites[0].Start || c.Kind == Conditional || c.Kind == Dispatch || !d.contains(sites[0].Pad) {
			continue
		}
		c.Pad = d.block(d.offset(sites[0].Pad))
		if c.Pad != None {
			d.blocks[c.Pad].Pad = true
		}
	}
}

// connect lists each block's successors: where its exit goes, and then what it falls into.
func (d *divider) connect() {
	d.succ = d.succ[:0]
	d.pending = d.jumps
	for b := range d.Own {
		start := int32(len(d.succ))
		how := d.connectExit(b)
		fallsThrough := how == goesOn || how == condJump || how == condTailCall
		if fallsThrough && b+1 < d.Own {
			d.succ = append(d.succ, b+1)
		}
		block := &d.blocks[b]
		last := d.Insts[block.Last].Kind
		block.edges = start
		block.edgesEnd = int32(len(d.succ))
		block.LastOff = d.opcodeOffset(block.Last)
		block.SoleNop = block.First == block.Last && last == isa.Nop
		block.EndsInCall = how == tailCall || how == condTailCall || last.IsCall()
	}
}

func (d *divider) connectExit(b int32) exit {
	first := d.blocks[b].First
	last := d.blocks[b].Last
	how := d.exit(last)
	switch how {
	case condTailCall:
		if off := d.Insts[last].Off; d.Simple {
			d.succ = append(d.succ, int32(len(d.blocks)))
			d.blocks[b].hasStub = true
			d.blocks = append(d.blocks, Block{Off: off, LastOff: off, First: last, Last: last, Insts: 1, EndsInCall: true})
		}
	case plainJump, condJump:
		if last > first && d.exit(last-1) == condJump {
			d.edgeTo(d.offset(d.Target(int(last - 1))))
		}
		d.edgeTo(d.offset(d.Target(int(last))))
	case indirectJump:
		j := &d.pending[0]
		d.pending = d.pending[1:]
		for _, off := range j.targets {
			d.edgeTo(off)
		}
		if j.tail {
			return tailCall
		}
	}
	return how
}

func (d *divider) edgeTo(off uint32) {
	if target := d.block(off); target != None {
		d.succ = append(d.succ, target)
	}
}
