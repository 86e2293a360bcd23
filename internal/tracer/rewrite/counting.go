package rewrite

import (
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/asm"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// An edge is one way out of a direct branch.
type edge struct {
	from, to offset
	kind     tally.Kind
}

// counting says what the counters of a text stand for.
type counting struct {
	firstID agent.ID
	start   uint64 // of the counters in a slab
	room    int    // for so many
	edges   []edge
	// known lets translations share counters. The first never meets an edge twice, so this is made for the second.
	known   map[edge]int
	caches  int
	callees callees
	skipped []offset // the restartable sequences with branches that were translated
}

// CounterSize is the size of a counter.
const CounterSize = 8

// Count has the text's branches counted, before it is first translated. Its instructions get the IDs
// from firstID on, and its counters the bytes of each slab from start to the end that is returned.
func (t *Text) Count(firstID agent.ID, start uint64) (end uint64) {
	// Compilers put a branch that needs a counter in about every 25 bytes, and no code has more than one a byte.
	size := PageUp(CounterSize * min(t.Size, t.Size/10+32<<10))
	t.counting = &counting{firstID: firstID, start: start, room: int(size / CounterSize)}
	return start + size
}

func (t *Text) id(at offset) agent.ID {
	if t.counting == nil {
		return agent.Outside
	}
	return t.counting.firstID + agent.ID(at)
}

func (c *counting) addCache() {
	c.caches++
	if c.caches == 2 {
		c.known = make(map[edge]int, len(c.edges))
		for i, e := range c.edges {
			c.known[e] = i
		}
	}
}

func (c *counting) full() bool { return c != nil && len(c.edges) > c.room }

// counter returns where an edge is counted.
func (c *counting) counter(e edge) asm.Mem {
	i, ok := c.known[e]
	if !ok {
		i = len(c.edges)
		push(&c.edges, e)
		if c.known != nil {
			c.known[e] = i
		}
	}
	return asm.Mem{GS: true, Disp: int32(c.start) + int32(CounterSize*i)}
}

// Counters returns how many counters are in use.
func (t *Text) Counters() int { return len(t.counting.edges) }

// Edge returns what a counter counts.
func (t *Text) Edge(counter int) tally.Edge {
	e := t.counting.edges[counter]
	return tally.Edge{From: t.Low + uint64(e.from), To: t.Low + uint64(e.to), Kind: e.kind}
}

// Uncounted returns the addresses of the restartable sequences whose branches may have run.
func (t *Text) Uncounted() (addresses []uint64) {
	for _, at := range t.counting.skipped {
		addresses = append(addresses, t.Low+uint64(at))
	}
	return addresses
}

// staysInside reports whether an instruction is a direct branch to the text's own code.
func (t *Text) staysInside(in *inst) bool {
	return in.Kind.IsDirect() && int64(in.next())+int64(in.Rel) >= 0 && t.from(in.target()) != nil
}

// tightLoop is how far back a jump may go to have a counter on both of its ways. A thread that is killed
// has most likely been in such a loop, and would otherwise be taken to have left it.
const tightLoop = 1024

// exitKind says which of an instruction's edges has no counter. Every cycle keeps one.
func (t *Text) exitKind(in *inst) tally.ExitKind {
	switch inside := t.staysInside(in); {
	case in.isSyscall():
		return tally.Syscall
	case !in.Kind.IsBranch():
		return tally.Other
	case in.Kind == isa.CondJump && (!inside || in.Rel >= 0 || in.Rel < -tightLoop):
		return tally.Conditional
	case inside && in.Rel >= 0:
		return tally.Forward
	}
	return tally.Counted
}

// Exit returns how straight-line code that starts at an address ends.
func (t *Text) Exit(addr uint64) tally.Exit {
	var in inst
	at := offset(addr - t.Low)
	for code := t.from(at); ; code = code[in.Len:] {
		exit := tally.Exit{Kind: tally.Other, Addr: t.Low + uint64(at)}
		if _, isSequence := t.sequences[at]; isSequence || !in.decode(code, at) || in.stops() {
			return exit
		}
		at = in.next()
		if in.Kind.IsBranch() || in.isSyscall() {
			exit.Kind = t.exitKind(&in)
			exit.Next = t.Low + uint64(at)
			if exit.Kind == tally.Forward {
				exit.Next = t.Low + uint64(in.target())
			}
			return exit
		}
	}
}
