package rewrite

// A lookup is a routine that serves the branches whose target varies. It finds the site's
// tag in edx, and the program's rdx and then the target on the stack. It counts the pair
// in a node of the [CounterMap], and replaces a target in the text with its copy. It
// changes no other register and no flag.
type lookup struct {
	start   position
	saved   position // where to go on once rax is on the stack, and the flags are in rax
	unknown position // a breakpoint: the offset in rcx has no copy yet
	full    position // a breakpoint: the node at rsi lies beyond the slab's limit
}

// The two routines.
const (
	forReturn = iota // is jumped to, restores rdx, and returns to the target
	forJump          // is called
)

// Short jumps.
const (
	jb  = 0x72
	je  = 0x74
	jne = 0x75
)

func (c *Cache) emitLookup(which int) (l lookup) {
	a := &c.asm
	target := byte(3 * 8) // how deep it lies: under three saved registers
	if which == forJump {
		target += 8 // and the return address
	}
	a.align(cacheLine)
	c.mark(mark{kind: counted})
	l.start = a.here()
	a.text("\x50" + saveFlags) // push %rax
	l.saved = a.here()
	a.text("\x51\x48\x8d\x0d") // push %rcx; lea textEnd(%rip), %rcx
	c.emitDisplacement(c.address(c.outside))
	a.bytes(0x48, 0x2b, 0x4c, 0x24, target) // sub target(%rsp), %rcx
	a.text("\x48\x81\xf9")                  // cmp $textSize, %rcx
	a.field(uint32(c.outside))
	a.text("\x65\x0f\x47\x0c\x25") // cmova %gs:0, %ecx, which holds 0
	a.field(0)
	a.text("\x01\xca\x48\xc1\xe1\x20\x48\x09\xd1") // add %ecx, %edx; shl $32, %rcx; or %rdx, %rcx
	a.text("\x81\xe2")                             // and $mask, %edx
	a.field(recent - 1)
	a.text("\x65\x8b\x14\x95") // mov %gs:recent(,%rdx,4), %edx
	a.field(recentAt)
	a.text("\x65\x48\x39\x0a") // cmp %rcx, %gs:(%rdx)
	other := a.skip(jne)

	found := a.here()
	a.bytes(gs, 0x48, 0xff, 0x42, nodeCount) // incq %gs:count(%rdx)
	depth := int16(target)
	c.markStack(depth)
	a.bytes(gs, 0x48, 0x8b, 0x52, nodeShift) // mov %gs:shift(%rdx), %rdx
	a.bytes(0x48, 0x01, 0x54, 0x24, target)  // add %rdx, target(%rsp)
	a.text("\x59")                           // pop %rcx
	c.markStack(depth - 8)
	a.text(restoreFlags + "\x58") // pop %rax
	c.markStack(depth - 16)
	if which == forReturn {
		a.text("\x5a") // pop %rdx
		c.markStack(0)
	}
	a.bytes(ret)

	a.land(other)
	c.mark(mark{kind: counted})
	c.emitSearch(&l)
	a.jump(jmp32, found)
	return l
}

// emitSearch finds or makes the node for the key in rcx, leaves it in rdx, and notes it as recent.
func (c *Cache) emitSearch(l *lookup) {
	a := &c.asm
	a.text("\x56\x57\x89\xca\x81\xe2") // push %rsi; push %rdi; mov %ecx, %edx; and $mask, %edx
	a.field(c.buckets - 1)
	a.text("\x65\x8b\x34\x95") // mov %gs:buckets(,%rdx,4), %esi
	a.field(bucketsAt)
	probe := a.here()
	a.text("\x65\x48\x39\x0e") // cmp %rcx, %gs:(%rsi)
	a.bytes(0x0f, je+0x10)
	found := a.field(0)
	a.bytes(gs, 0x8b, 0x76, nodeNext, 0x85, 0xf6) // mov %gs:next(%rsi), %esi; test %esi, %esi
	a.back(jne, probe)
	c.emitNewNode(l)
	a.bind(found, a.here())
	a.text("\x81\xe2") // and $mask, %edx
	a.field(recent - 1)
	a.text("\x65\x89\x34\x95") // mov %esi, %gs:recent(,%rdx,4)
	a.field(recentAt)
	a.text("\x89\xf2\x5f\x5e") // mov %esi, %edx; pop %rdi; pop %rsi
}

// emitNewNode makes a node in rsi, for the key in rcx and the bucket in edx.
// A signal handler that comes between can lose its own node from the bucket, but not from the count.
func (c *Cache) emitNewNode(l *lookup) {
	a := &c.asm
	a.bytes(0xbe) // mov $nodeSize, %esi
	a.field(nodeSize)
	a.text("\x65\x0f\xc1\x34\x25") // xadd %esi, %gs:used
	a.field(UsedAt)
	a.text("\x81\xc6") // add $nodes, %esi
	a.field(c.NodesAt())
	a.text("\x65\x3b\x34\x25") // cmp %gs:limit, %esi
	a.field(LimitAt)
	fits := a.skip(jb)
	l.full = a.here()
	a.bytes(int3)
	a.land(fits)
	a.text("\x65\x48\x89\x0e\x48\xc1\xe9\x20") // mov %rcx, %gs:(%rsi); shr $32, %rcx
	a.bytes(0x0f, je+0x10)
	outside := a.field(0)
	a.text("\xf7\xd9\x81\xc1") // neg %ecx; add $textSize, %ecx, which gives the target's offset
	a.field(uint32(c.outside))
	c.emitFindCopy(l)
	a.text("\x48\x29\xcf\x48\x81\xc7") // sub %rcx, %rdi; add $(place-low), %rdi
	a.field(uint32(c.Place - c.Low))
	a.bytes(gs, 0x48, 0x89, 0x7e, nodeShift) // mov %rdi, %gs:shift(%rsi)

	a.bind(outside, a.here())
	a.text("\x65\x8b\x3c\x95") // mov %gs:buckets(,%rdx,4), %edi
	a.field(bucketsAt)
	a.bytes(gs, 0x89, 0x7e, nodeNext) // mov %edi, %gs:next(%rsi)
	a.text("\x65\x89\x34\x95")        // mov %esi, %gs:buckets(,%rdx,4)
	a.field(bucketsAt)
}

// emitFindCopy loads rdi with the position of the copy of the offset in rcx, and has that made if need be.
func (c *Cache) emitFindCopy(l *lookup) {
	a := &c.asm
	known := c.emitMapSearch()
	a.text("\x51") // push %rcx
	a.jump(call32, c.request)
	retry := a.here()
	served := c.emitMapSearch()
	l.unknown = a.here()
	a.bytes(int3)
	a.back(jmp8, retry)
	a.land(known)
	a.land(served)
	a.text("\x8b\x7f\x04") // mov 4(%rdi), %edi
}
