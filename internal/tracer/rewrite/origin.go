package rewrite

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// A mark says where in the original code a thread is, from one position of the copy up to the next mark.
type mark struct {
	at     position
	origin offset
	size   int16 // how many bytes are verbatim, or how deep in the stack the address lies
	kind   markKind
}

type markKind uint8

const (
	verbatim   markKind = iota // instructions copied byte for byte from origin, then the start of a branch
	systemCall                 // the same, for a system call, after which a counter takes over
	heading                    // added code that leads to origin
	onStack                    // added code that leads to an address on the stack
	counted                    // added code that leads to a counter
)

// mark adds a mark at the assembler's position.
func (c *Cache) mark(m mark) {
	m.at = c.asm.here()
	if last := len(c.marks) - 1; last >= 0 && c.marks[last].at == m.at {
		c.marks[last] = m
		return
	}
	c.marks = append(c.marks, m)
}

func (c *Cache) markStack(depth int16) { c.mark(mark{kind: onStack, size: depth}) }

// markAt returns the mark that holds for an address, and how far past the mark that lies.
func (c *Cache) markAt(addr uint64) (m mark, distance offset) {
	at := position(addr - c.Place)
	i, _ := slices.BinarySearchFunc(c.marks, at+1, func(m mark, at position) int { return cmp.Compare(m.at, at) })
	if addr-c.Place >= uint64(c.asm.base) || i == 0 {
		return mark{kind: counted}, 0
	}
	return c.marks[i-1], offset(at - c.marks[i-1].at)
}

// A Stack returns the link-time address that lies at a depth in a thread's stack.
type Stack func(depth int64) uint64

// NextBranch returns the original branch that a thread at addr is on its way to. If the thread
// stops, that must be passed to [tally.Counts.Adjust], or it would be taken to have gone on.
// If ok is false it does not matter where the thread stops.
func (c *Cache) NextBranch(addr uint64, stack Stack) (branch uint64, ok bool) {
	next, ok := c.nextInstruction(addr, stack)
	if !ok {
		return 0, false
	}
	exit := c.Exit(next)
	return exit.Addr, exit.Kind != tally.Other && exit.Kind != tally.Counted
}

func (c *Cache) nextInstruction(addr uint64, stack Stack) (next uint64, ok bool) {
	m, distance := c.markAt(addr)
	if m.kind == onStack {
		addr = stack(int64(m.size))
		if addr-c.Low < c.TextSize {
			return addr, true
		}
		m, distance = c.markAt(addr)
	}
	switch m.kind {
	case verbatim:
		return c.address(m.origin + min(distance, offset(m.size))), true
	case systemCall:
		return c.address(m.origin), distance == 0
	case heading:
		return c.address(m.origin), m.origin != c.outside
	default:
		return 0, false
	}
}

// A resumption is the way back to a position at which a signal stopped a thread.
type resumption struct {
	at     position
	branch offset // that the thread was on its way to
}

// Resumption returns the address of code that counts a thread's return from a signal handler, and goes
// on at addr. A handler need not return, so the thread counts as stopped before its [Cache.NextBranch] until then.
func (c *Cache) Resumption(addr, branch uint64) (uint64, error) {
	r := resumption{position(addr - c.Place), c.offset(branch)}
	if c.resumptions[r] == 0 {
		c.resumptions[r] = c.asm.here()
		c.emitResumption(r)
		c.flush()
	}
	return c.Place + uint64(c.resumptions[r]), c.err
}

func (c *Cache) emitResumption(r resumption) {
	if c.resumed[r.branch] == 0 {
		c.resumed[r.branch] = c.counterFor(edge{c.outside, r.branch, tally.Resumed})
	}
	c.mark(mark{kind: counted})
	c.asm.text(enterRedZone + "\x50" + saveFlags) // push %rax
	c.emitIncrementOf(c.resumed[r.branch], r.branch)
	c.asm.text(restoreFlags + "\x58" + leaveRedZone) // pop %rax
	c.asm.jump(jmp32, r.at)
}

// JumpsThroughStack reports whether the instruction at addr jumps to the address stored
// [JumpTargetDepth] bytes below the stack pointer. A signal's frame would overwrite it, so
// the caller must make the jump for a thread before it lets a signal through.
func (c *Cache) JumpsThroughStack(addr uint64) bool {
	m, _ := c.markAt(addr)
	return m.kind == onStack && m.size == -JumpTargetDepth
}

// Origin returns the original address of the instruction at addr in the copy, if
// the registers there are all as the program expects. A thread can be shown there
// to a signal handler: it meets a breakpoint if it goes on at that instruction, at
// the next, or at a system call before it that is restarted.
func (c *Cache) Origin(addr uint64) (origin uint64, ok bool) {
	m, distance := c.markAt(addr)
	if m.kind != verbatim && m.kind != systemCall || distance > offset(m.size) {
		return 0, false
	}
	from := m.origin + distance
	origin = c.address(from)
	c.faulted = true
	if _, ok := c.offsetOf(origin); !ok || c.inSequence(from) {
		return 0, false
	}
	c.pin(from)
	if m.kind == systemCall {
		c.pin(m.origin)
	}
	if in, ok := c.decode(origin); ok && c.continues(&in) {
		c.expectArrival(from + offset(in.Len))
	}
	return origin, true
}
