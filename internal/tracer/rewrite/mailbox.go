package rewrite

import (
	"sync/atomic"
	"unsafe"
)

// The mailbox is a word in the copy's last page, which processes must map shared and
// writable. While it is open, a thread that needs code copied writes the offset there and
// spins, which takes a fraction of the time of a breakpoint. The tracer marks the request as
// taken, and opens the mailbox again when it is done. If it is slow to do either, the thread
// goes on to the breakpoint.
const (
	mailboxClosed = ^uint32(0)
	mailboxOpen   = mailboxClosed - 1
	requestTaken  = 1 << 31 // is added to the offset

	// A thread counts its wait in pause instructions, each of 5 to 70 ns. A tracer with a core of
	// its own takes a request within 100 µs, and copies nearly any function within 1 ms.
	spinsUntilTaken  = 1 << 14
	spinsUntilCopied = 1 << 17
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
func (c *Cache) HasRequest() bool { return c.mailbox().Load() < uint32(c.outside) }

// Serve copies the code that a thread is waiting for. After a failure the thread
// goes on to a breakpoint, which reports it.
func (c *Cache) Serve() {
	if at := c.mailbox().Load(); uint64(at) < c.TextSize {
		c.mailbox().Store(at | requestTaken)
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

	c.emitWait(spinsUntilTaken)
	a.text("\x81\xc9") // or $requestTaken, %ecx
	a.field(requestTaken)
	c.emitWait(spinsUntilCopied)

	a.land(refused)
	a.text("\x58") // pop %rax
	c.markStack(16)
	a.text(restoreFlags + "\x59") // pop %rcx
	c.markStack(8)
	a.text("\x58") // pop %rax
	c.markStack(0)
	a.text("\xc2\x08\x00") // ret $8
	return start
}

// emitWait adds a loop that ends when the mailbox no longer holds ecx, or after so many turns.
func (c *Cache) emitWait(spins uint32) {
	a := &c.asm
	a.bytes(0xb8) // mov $spins, %eax
	a.field(spins)
	spin := a.here()
	a.text("\xf3\x90\x39\x0d") // pause; cmp %ecx, mailbox(%rip)
	a.bind(a.field(0), position(c.MailboxAt()))
	changed := a.skip(jne)
	a.text("\xff\xc8") // dec %eax
	a.back(jne, spin)
	a.land(changed)
}
