package rewrite

// A lookup is a routine that serves the branches whose target varies. It finds the
// target and then the site's number on the stack. It counts the pair in a node of
// the [CounterMap], drops the site, and replaces a target in the text with its copy.
// It changes no register and no flag.
type lookup struct {
	start   position
	unknown position // a breakpoint: the offset in rcx has no copy yet
	hot     position // a breakpoint: the key in rcx deserves an inline cache
	full    position // a breakpoint: the slab has no room for another node
}

// The two routines.
const (
	forReturn = iota // is jumped to, and returns to the target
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
	source := byte(3*8 + which*8) // above the saved registers and any return address
	target := source + 8
	for a.here()%64 != 0 {
		a.bytes(int3)
	}
	l.start = a.here()
	a.text("\x50\x51\x52" + saveFlags)      // push %rax, %rcx and %rdx
	a.bytes(0x48, 0x8b, 0x4c, 0x24, target) // mov target(%rsp), %rcx
	a.text("\x48\x8d\x15")                  // lea text(%rip), %rdx
	c.emitDisplacement(c.Low)
	a.text("\x48\x29\xd1\xba") // sub %rdx, %rcx; mov $outside, %edx
	a.field(uint32(c.outside))
	a.text("\x48\x39\xd1\x0f\x43\xca") // cmp %rdx, %rcx; cmovae %edx, %ecx
	c.emitHash(source, recent)
	a.text("\x48\xc1\xe1\x20")              // shl $32, %rcx
	a.bytes(0x48, 0x0b, 0x4c, 0x24, source) // or source(%rsp), %rcx
	a.text("\x65\x8b\x14\x95")              // mov %gs:recent(,%rdx,4), %edx
	a.field(recentAt)
	a.text("\x65\x48\x39\x0a") // cmp %rcx, %gs:(%rdx)
	other := a.skip(jne)
	found := a.here()
	a.bytes(gs, 0x48, 0xff, 0x42, nodeCount) // incq %gs:count(%rdx)
	isHot := a.skip(je)
	counted := a.here()
	a.bytes(gs, 0x48, 0x8b, 0x52, nodeShift) // mov %gs:shift(%rdx), %rdx
	a.bytes(0x48, 0x01, 0x54, 0x24, target)  // add %rdx, target(%rsp)
	a.text(restoreFlags + "\x5a\x59\x58")    // pop %rdx, %rcx and %rax
	a.text([]string{
		forReturn: dropWord + "\xc3", // ret
		forJump:   "\xc2\x08\x00",    // ret $8
	}[which])

	a.land(isHot)
	l.hot = a.here()
	a.bytes(int3)
	a.back(jmp8, counted)

	a.land(other)
	c.emitSearch(&l, source)
	a.jump(jmp32, found)
	return l
}

// emitSearch finds or makes the node for the key in rcx, leaves it in rdx, and notes it as recent.
func (c *Cache) emitSearch(l *lookup, source byte) {
	a := &c.asm
	a.text("\x56\x57\x48\x89\xcf\x48\xc1\xe9\x20") // push %rsi; push %rdi; mov %rcx, %rdi; shr $32, %rcx
	c.emitHash(source+2*8, c.buckets)
	a.text("\x65\x8b\x34\x95") // mov %gs:buckets(,%rdx,4), %esi
	a.field(bucketsAt)
	probe := a.here()
	a.text("\x65\x48\x39\x3e") // cmp %rdi, %gs:(%rsi)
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
	a.text("\x65\x48\x8b\x0e\x89\xf2\x5f\x5e") // mov %gs:(%rsi), %rcx; mov %esi, %edx; pop %rdi; pop %rsi
}

// emitHash hashes the site and the target's offset in ecx to a number below size in edx.
func (c *Cache) emitHash(source byte, size uint32) {
	const golden = 0x9e3779b1             // 2^32 divided by the golden ratio, which spreads near values apart
	c.asm.bytes(0x69, 0x54, 0x24, source) // imul $golden, source(%rsp), %edx
	c.asm.field(golden)
	c.asm.text("\x01\xca\x81\xe2") // add %ecx, %edx; and $mask, %edx
	c.asm.field(size - 1)
}

// emitNewNode makes a node in rsi, for the key in rdi, the target in ecx and the bucket in edx.
// A signal handler that comes between can lose its own node from the bucket, but not from the count.
func (c *Cache) emitNewNode(l *lookup) {
	a := &c.asm
	a.bytes(0xbe) // mov $nodeSize, %esi
	a.field(nodeSize)
	a.text("\x65\x0f\xc1\x34\x25") // xadd %esi, %gs:used
	a.field(usedAt)
	a.text("\x81\xc6") // add $nodes, %esi
	a.field(c.nodesAt())
	a.text("\x81\xfe") // cmp $counters, %esi
	a.field(c.countersAt())
	fits := a.skip(jb)
	l.full = a.here()
	a.bytes(int3)
	a.land(fits)
	a.bytes(gs, 0x48, 0xc7, 0x46, nodeCount) // movq $-hot, %gs:count(%rsi)
	a.field(1<<32 - hot)
	a.text("\x65\x48\x89\x3e\x81\xf9") // mov %rdi, %gs:(%rsi); cmp $outside, %ecx
	a.field(uint32(c.outside))
	outside := a.skip(je)

	retry := a.here()
	a.text("\x48\x8d\x3d") // lea addressMap(%rip), %rdi
	a.bind(a.field(0), 0)
	a.text("\x8b\x3c\x8f\x85\xff") // mov (%rdi,%rcx,4), %edi; test %edi, %edi
	known := a.skip(jne)
	l.unknown = a.here()
	a.bytes(int3)
	a.back(jmp8, retry)
	a.land(known)
	a.text("\x48\x29\xcf\x48\x81\xc7") // sub %rcx, %rdi; add $(place-low), %rdi
	a.field(uint32(c.Place - c.Low))
	a.bytes(gs, 0x48, 0x89, 0x7e, nodeShift) // mov %rdi, %gs:shift(%rsi)

	a.land(outside)
	a.text("\x65\x8b\x3c\x95") // mov %gs:buckets(,%rdx,4), %edi
	a.field(bucketsAt)
	a.bytes(gs, 0x89, 0x7e, nodeNext) // mov %edi, %gs:next(%rsi)
	a.text("\x65\x89\x34\x95")        // mov %esi, %gs:buckets(,%rdx,4)
	a.field(bucketsAt)
}
