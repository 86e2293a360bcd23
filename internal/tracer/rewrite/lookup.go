package rewrite

// A lookup is a routine that serves the branches whose target varies. It finds the
// target and then the source's half of a [Ledger] key on the stack. It counts the
// pair, drops the source, and replaces a target in the text with its copy. It
// changes no register and no flag.
type lookup struct {
	start   position
	unknown position // a breakpoint: the offset in rcx has no copy yet
	full    position // a breakpoint: the table has no room for the key in rcx
}

// The two routines.
const (
	forReturn = iota // is jumped to, and returns to the target
	forJump          // is called
)

func (c *Code) emitLookup(which int) (l lookup) {
	const (
		jb, jae, je, jne = 0x72, 0x73, 0x74, 0x75
		golden           = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio, which spreads near keys apart
	)
	a := &c.asm
	source := byte(4*8 + which*8) // above the saved registers and any return address
	target := source + 8
	for a.here()%64 != 0 {
		a.bytes(int3)
	}
	l.start = a.here()
	a.text("\x50\x51\x52\x56" + saveFlags)  // push %rax, %rcx, %rdx and %rsi
	a.bytes(0x48, 0x8b, 0x4c, 0x24, target) // mov target(%rsp), %rcx
	a.text("\x48\x8d\x15")                  // lea text(%rip), %rdx
	c.aim(a.field(0), a.here(), c.Low)
	a.text("\x48\x29\xd1\x48\x81\xf9") // sub %rdx, %rcx; cmp $outside, %rcx
	a.field(uint32(c.outside))
	outside := a.skip(jae)

	a.text("\x48\x8d\x35") // lea directory(%rip), %rsi
	a.bind(a.field(0), 0)
	retry := a.here()
	a.text("\x8b\x14\x8e\x85\xd2") // mov (%rsi,%rcx,4), %edx; test %edx, %edx
	unknown := a.skip(je)
	a.text("\x48\x01\xf2")                  // add %rsi, %rdx
	a.bytes(0x48, 0x89, 0x54, 0x24, target) // mov %rdx, target(%rsp)

	count := a.here()
	a.text("\x48\xc1\xe1\x20")              // shl $32, %rcx
	a.bytes(0x48, 0x0b, 0x4c, 0x24, source) // or source(%rsp), %rcx
	a.text("\x48\xba")                      // mov $golden, %rdx
	a.code = le.AppendUint64(a.code, golden)
	a.text("\x48\x0f\xaf\xd1")                      // imul %rcx, %rdx
	a.bytes(0x48, 0xc1, 0xea, byte(64-c.tableBits)) // shr $n, %rdx
	a.text("\xc1\xe2\x04")                          // shl $4, %edx
	probe := a.here()
	a.text("\x65\x48\x39\x0a") // cmp %rcx, %gs:(%rdx)
	other := a.skip(jne)
	a.text("\x65\x48\xff\x42\x08") // incq %gs:8(%rdx)
	done := a.here()
	a.text(restoreFlags + "\x5e\x5a\x59\x58") // pop %rsi, %rdx, %rcx and %rax
	a.text([]string{
		forReturn: "\x48\x8d\x64\x24\x08\xc3", // lea 8(%rsp), %rsp; ret
		forJump:   "\xc2\x08\x00",             // ret $8
	}[which])

	a.land(outside)
	a.bytes(0xb9) // mov $outside, %ecx
	a.field(uint32(c.outside))
	a.back(jmp8, count)

	a.land(unknown)
	l.unknown = a.here()
	a.bytes(int3)
	a.back(jmp8, retry)

	// An empty entry is claimed in one instruction, since a signal handler may want it too.
	a.land(other)
	a.text("\x65\x48\x83\x3a\x00") // cmpq $0, %gs:(%rdx)
	inUse := a.skip(jne)
	a.text("\x89\xc6\x31\xc0\x65\x48\x0f\xb1\x0a\x89\xf0") // mov %eax, %esi; xor %eax, %eax; cmpxchg %rcx, %gs:(%rdx); mov %esi, %eax
	a.back(jmp8, probe)
	a.land(inUse)
	a.text("\x83\xc2\x10\x81\xfa") // add $16, %edx; cmp $size, %edx
	a.field(uint32(c.tableSize()))
	a.back(jb, probe)
	l.full = a.here()
	a.bytes(int3)
	a.back(jmp8, done)
	return l
}
