package rewrite

import (
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/asm"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// translate writes an instruction that cannot be copied, and reports whether the next one can follow it.
func (c *Cache) translate(in *inst) bool {
	if !c.text.staysInside(in) {
		return c.general(in, c.text.id(in.at))
	}
	exit := c.text.exitKind(in)
	counted := c.text.counting != nil && exit != tally.Forward
	switch in.Kind {
	case isa.CondJump:
		c.conditional(in, exit)
		return true
	case isa.Jump:
		if counted {
			c.count(edge{in.at, in.target(), tally.Always}, true)
		}
		c.want(in.target(), -1)
		c.linkJump(asm.Always, in.target())
		return false
	}
	if counted && c.text.calleeReadsFlags(in.target()) {
		return c.general(in, c.text.id(in.at))
	}
	c.call(in, counted)
	return true
}

func (c *Cache) conditional(in *inst, exit tally.ExitKind) {
	to := in.target()
	condition, ordinary := in.condition()
	switch {
	case ordinary && in.Rel == 0: // both ways are one, which a profile takes for falling through
	case ordinary && c.text.counting == nil:
		c.Mark(agent.Clean, in.at)
		c.linkJump(asm.Cond(condition), to)
		c.want(to, -1)
	case ordinary && exit == tally.Conditional:
		c.Mark(agent.Clean, in.at)
		c.want(to, len(c.unit.taken))
		c.unit.taken = append(c.unit.taken, takenJump{c.Jump(asm.Cond(condition)), in.at, to})
	default:
		notTaken := c.unlessTaken(in)
		c.count(edge{in.at, to, tally.Taken}, ordinary)
		c.linkJump(asm.Always, to)
		c.want(to, -1)
		c.End(notTaken)
		if exit == tally.Counted {
			c.count(edge{in.at, in.next(), tally.NotTaken}, ordinary)
		}
	}
}

// countTaken writes the counter of a conditional jump, which the target or a jump to it must follow.
func (c *Cache) countTaken(jump *takenJump) {
	c.Land(jump.field)
	jump.field = 0
	c.count(edge{jump.from, jump.to, tally.Taken}, true)
}

// count adds one to an edge's counter, if the text is counted. A signal that comes before that
// sends the thread back to the branch, if the branch can be repeated: loop cannot, as it changes RCX.
func (c *Cache) count(e edge, repeatable bool) {
	if c.text.counting == nil {
		return
	}
	counter := c.text.counting.counter(e)
	before := e.from
	if !repeatable {
		before = e.to
	}
	c.Mark(agent.Clean, before)
	if !c.text.readsFlags(e.to) {
		c.Inc(counter)
		return
	}
	c.Mov(agent.Saved(asm.RCX), asm.RCX)
	c.Mark(agent.SavedRCX, before)
	c.Increment(counter)
	c.Mark(agent.SavedRCX, e.to)
	c.Mov(asm.RCX, agent.Saved(asm.RCX))
}

// call writes a real call, so that the processor predicts the return. It goes to a thunk, which
// puts the program's return address on the stack. R11 carries that, and waits where the callee's frame will be.
func (c *Cache) call(in *inst, counted bool) {
	c.Mark(agent.Clean, in.at)
	c.Mov(asm.At(asm.RSP, -16), asm.R11)
	c.Mark(agent.BeforeCall, in.at)
	c.address(asm.R11, in.next(), 0)
	if counted {
		c.Inc(c.text.counting.counter(edge{in.at, in.target(), tally.Always}))
		c.Mark(agent.InCall, in.target())
	}
	if c.position(in.target()) == 0 {
		c.patchable(1)
	}
	c.unit.links = append(c.unit.links, link{c.Call(), in.target(), true})
}

// thunk writes what direct calls go to, and returns its position. The callee must follow.
func (c *Cache) thunk(callee offset) int {
	position := c.Len()
	c.Mark(agent.AfterCall, callee)
	c.Mov(asm.At(asm.RSP, 0), asm.R11)
	c.Mov(asm.R11, asm.At(asm.RSP, -8))
	return position
}
