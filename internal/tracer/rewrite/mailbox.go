package rewrite

import (
	"sync/atomic"
	"unsafe"
)

// The mailbox is a word in the copy's last page, which processes must map shared and
// writable. While it is open, a thread that needs code copied writes the offset there and
// spins, which takes a fraction of the time of a breakpoint. If no answer comes, the
// thread goes on to the breakpoint.
const (
	mailboxClosed = ^uint32(0)
	mailboxOpen   = mailboxClosed - 1

	// spins is how many pause instructions a thread waits for: from 20 to 300 µs, by
	// processor. Most functions are copied within 20 µs.
	spins = 4096
)

// MailboxAt returns where in the copy the mailbox's page starts.
func (p *Plan) MailboxAt() uint64 { return p.CopySize - PageSize }

func (c *Cache) mailbox() *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Pointer(&c.copy[c.MailboxAt()]))
}

// OpenMailbox invites requests. The caller must call [Cache.Serve] often, until [Cache.CloseMailbox].
func (c *Cache) OpenMailbox() { c.mailbox().Store(mailboxOpen) }

// CloseMailbox sends threads straight to their breakpoints.
func (c *Cache) CloseMailbox() { c.mailbox().Store(mailboxClosed) }

// HasRequest reports whether a thread is waiting at the mailbox.
func (c *Cache) HasRequest() bool { return uint64(c.mailbox().Load()) < c.TextSize }

// Serve copies the code that a thread is waiting for. After a failure the thread
// goes on to a breakpoint, which reports it.
func (c *Cache) Serve() {
	if at := c.mailbox().Load(); uint64(at) < c.TextSize {
		c.find(offset(at))
		c.OpenMailbox()
	}
}

// emitRequest adds the routine that uses the mailbox. It takes an offset off the stack,
// and changes no register and no flag.
func (c *Cache) emitRequest() position {
	a := &c.asm
	mailbox := position(c.MailboxAt())
	start := a.here()
	c.markStack(0)
	a.text("\x50") // push %rax
	c.markStack(8)
	a.text("\x51") // push %rcx
	c.markStack(16)
	a.text(saveFlags + "\x50") // push %rax
	c.markStack(24)
	a.text("\x8b\x4c\x24\x20\xb8") // mov 32(%rsp), %ecx; mov $open, %eax
	a.field(mailboxOpen)
	a.text("\xf0\x0f\xb1\x0d") // lock cmpxchg %ecx, mailbox(%rip)
	a.bind(a.field(0), mailbox)
	refused := a.skip(jne)

	a.bytes(0xb8) // mov $spins, %eax
	a.field(spins)
	spin := a.here()
	a.text("\xf3\x90\x39\x0d") // pause; cmp %ecx, mailbox(%rip)
	a.bind(a.field(0), mailbox)
	answered := a.skip(jne)
	a.text("\xff\xc8") // dec %eax
	a.back(jne, spin)

	a.land(refused)
	a.land(answered)
	a.text("\x58") // pop %rax
	c.markStack(16)
	a.text(restoreFlags + "\x59") // pop %rcx
	c.markStack(8)
	a.text("\x58") // pop %rax
	c.markStack(0)
	a.text("\xc2\x08\x00") // ret $8
	return start
}

// A stub stands in for code that has not been copied yet. It asks for that through the
// mailbox, and ends in a breakpoint, which becomes a jump to the copy.
type stub struct {
	at, breakpoint position
	users          []link
}

func (c *Cache) stubFor(target offset) *stub {
	if c.state[target]&stubbed != 0 {
		return c.waiting[target]
	}
	a := &c.asm
	c.mark(mark{kind: heading, origin: target})
	if c.hasThunk(target) {
		a.text(callThunk)
	}
	s := &stub{at: a.here()}
	a.text(enterRedZone)
	a.bytes(push32)
	a.field(uint32(target))
	a.jump(call32, c.request)
	a.text(leaveRedZone)
	a.keepTogether(0, longJump)
	s.breakpoint = a.here()
	a.bytes(int3, int3, int3, int3, int3)
	c.waiting[target] = s
	c.state[target] |= stubbed
	return s
}

// bypassStub leads the users of a block's stub, and the threads that are in it, to the block.
func (c *Cache) bypassStub(b block) {
	s := c.waiting[b.from]
	for _, l := range s.users {
		redirect(c.copy, l.field, b.at-l.before)
	}
	storeJump(c.copy, s.breakpoint, b.at)
	s.users = nil
}
