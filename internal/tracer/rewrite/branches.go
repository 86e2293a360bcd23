package rewrite

import (
	"errors"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// emitBranch copies a branch, and reports whether control can reach the code after it.
func (u *unit) emitBranch(in *inst) bool {
	switch in.Kind {
	case isa.CondJump:
		u.emitCondJump(in)
	case isa.Jump:
		u.emitTaken(in, tally.Always)
	case isa.Call, isa.IndirectCall:
		u.emitCall(in)
	case isa.IndirectJump:
		u.asm.text(enterRedZone)
		u.emitPushTarget(in, redZone)
		u.emitSite(in, byJump)
		u.asm.text(dropJumpTarget)
		u.markStack(-JumpTargetDepth)
		u.asm.text("\xff\xa4\x24\x78\xff\xff\xff") // jmp *-JumpTargetDepth(%rsp)
	default:
		u.emitReturn(in)
	}
	return in.Kind == isa.CondJump || in.Kind.IsCall()
}

// emitCondJump counts only the taken way. The other is what remains of the flow into the jump.
func (u *unit) emitCondJump(in *inst) {
	op := in.opcode()
	isJcc := op[0]&0xf0 == 0x70
	condition := op[0] & 0xf
	if op[0] == 0x0f {
		isJcc = true
		condition = op[1] & 0xf
	}
	switch {
	case in.Rel == 0 && isJcc: // both ways are the same, and other tools call that not taken
	case isJcc && in.Rel > 0: // seldom taken
		u.asm.bytes(0x0f, 0x80|condition)
		u.outOfLine = append(u.outOfLine, outOfLine{inst: *in, field: u.asm.field(0)})
		if to := u.offset(in.target()); u.region.isHead(to) {
			u.region.target(to).jump = int32(len(u.outOfLine))
		}
	case isJcc:
		notTaken := u.asm.skip(0x70 | condition ^ 1)
		u.emitTaken(in, tally.Taken)
		u.asm.land(notTaken)
	default: // loop, jrcxz and xbegin have no opposite
		u.asm.bytes(in.bytes[:in.RelAt]...)
		u.asm.bytes([]byte{shortJump, 0, 0, 0}[:in.Len-in.RelAt]...)
		notTaken := u.asm.skip(jmp8)
		u.emitTaken(in, tally.Taken)
		u.asm.land(notTaken)
	}
	u.mark(mark{kind: heading, origin: u.offset(in.end())})
}

func (u *unit) emitTaken(in *inst, kind tally.Kind) {
	u.countTaken(in, kind)
	u.emitLink(jmp32, in.target(), 0)
}

func (u *unit) countTaken(in *inst, kind tally.Kind) {
	if !u.isDerived(in) {
		u.emitCount(u.edge(in, in.target(), kind), in.target())
	}
}

func (u *unit) edge(in *inst, to uint64, kind tally.Kind) edge {
	return edge{offset(in.addr - u.Low), offset(min(to-u.Low, u.TextSize)), kind}
}

// emitLink adds a jump or call to the copy of an address. One that leads to a stub is redirected while threads run it.
func (u *unit) emitLink(opcode byte, target uint64, before position) {
	if at := u.offset(target); target-u.Low < u.TextSize && !u.region.isHead(at) && u.lookUp(at) == 0 {
		u.asm.keepTogether(1, 4)
	}
	u.asm.bytes(opcode)
	u.links = append(u.links, link{u.asm.field(0), target, before})
}

// emitCount counts an edge on the way to the code at next.
func (c *Cache) emitCount(e edge, next uint64) {
	live := c.flagsLive(next)
	if live {
		c.asm.text(enterRedZone + "\x50" + saveFlags) // push %rax
	}
	c.emitIncrement(e)
	if live {
		c.asm.text(restoreFlags + "\x58" + leaveRedZone) // pop %rax
	}
}

func (c *Cache) emitIncrement(e edge) {
	c.emitIncrementOf(c.counterFor(e), e.to)
}

func (c *Cache) counterFor(e edge) uint32 {
	counter, ok := c.newCounter(e)
	if !ok {
		c.fail(errors.New("it has more branches than there is room to count"))
	}
	return counter
}

// emitIncrementOf takes one instruction, so a signal handler cannot come between the read and the write.
func (c *Cache) emitIncrementOf(counter uint32, next offset) {
	c.asm.text("\x65\x48\xff\x04\x25") // incq %gs:counter
	c.asm.field(counter)
	c.mark(mark{kind: heading, origin: next})
}
