package rewrite

import (
	"debug/elf"
	"iter"
	"strings"

	"github.com/pgogate/pgogate/internal/isa"
)

// findEntries notes the addresses that the binary itself declares to be code.
func (p *Plan) findEntries() error {
	p.entries = make(bitset, p.TextSize/64+1)
	clear(p.entries) // a new page that is read before it is written faults twice
	if p.bin.Entry != 0 && !p.Library() {
		p.addEntry(p.bin.Entry)
	}
	symbols := p.bin.Symbols()
	for i := range symbols.Len() {
		s := symbols.Unnamed(i)
		if s.Defined() && (s.Type == elf.STT_FUNC || s.Type == elf.STT_GNU_IFUNC) {
			p.addEntry(s.Addr)
		}
	}
	var framed uint64
	text := p.bin.Section(".text")
	for _, frame := range p.bin.Frames {
		p.addEntry(frame.Addr)
		if text != nil && text.Contains(frame.Addr) {
			framed += frame.Size
		}
	}
	p.bare = p.bin.Stripped() && text != nil && framed < text.Size/10
	p.findInitialisers()

	exported, err := p.bin.SymbolTable(p.bin.Section(".dynsym"))
	if err != nil {
		return err
	}
	for i := range exported.Len() {
		s := exported.Unnamed(i)
		if at, ok := p.offsetOf(s.Addr); ok && s.Defined() && s.Type == elf.STT_NOTYPE {
			p.untyped = append(p.untyped, at)
		}
	}
	return nil
}

func (p *Plan) addEntry(addr uint64) {
	if at, ok := p.offsetOf(addr); ok {
		p.entries.add(at)
	}
}

// findInitialisers notes what the loader calls. In a stripped file nothing else names it.
func (p *Plan) findInitialisers() {
	for _, tag := range []elf.DynTag{elf.DT_INIT, elf.DT_FINI} {
		if addr, ok := p.dynamic(tag); ok {
			p.addEntry(addr)
		}
	}
	for _, s := range p.bin.Sections {
		if s.Type != elf.SHT_INIT_ARRAY && s.Type != elf.SHT_FINI_ARRAY && s.Type != elf.SHT_PREINIT_ARRAY {
			continue
		}
		for data := p.loaded(&s); len(data) >= 8; data = data[8:] {
			p.addEntry(le.Uint64(data))
		}
		for addr, value := range p.relativeRelocations() {
			if s.Contains(addr) {
				p.addEntry(value)
			}
		}
	}
}

// relativeRelocations yields each place where the loader stores one of the binary's addresses, and that address.
func (p *Plan) relativeRelocations() iter.Seq2[uint64, uint64] {
	return func(yield func(addr, value uint64) bool) {
		const entrySize = 24
		for data := p.loaded(p.bin.Section(".rela.dyn")); len(data) >= entrySize; data = data[entrySize:] {
			if le.Uint64(data[8:]) == uint64(elf.R_X86_64_RELATIVE) && !yield(le.Uint64(data), le.Uint64(data[16:])) {
				return
			}
		}
	}
}

// declared reports whether addr lies in a function that has a symbol or an unwind entry.
func (p *Plan) declared(addr uint64) bool {
	i := p.bin.FuncAt(addr)
	if i < 0 {
		return false
	}
	at, ok := p.offsetOf(p.bin.Funcs[i].Addr)
	return ok && p.entries.has(at)
}

// pointer returns the address that an instruction puts in a register or in memory, or 0.
func (p *Plan) pointer(in *inst) uint64 {
	switch op := in.opcode(); {
	case op[0] == 0x8d && in.PCRelative(): // lea
		return in.target()
	case !p.bin.PIC && (op[0]&0xf8 == 0xb8 && len(op) == 5 || op[0] == 0xc7 && len(op) >= 6): // mov
		// What points into the middle of another function is only a number.
		if n := uint64(le.Uint32(op[len(op)-4:])); !p.declared(n) || p.bin.FuncAt(n) == p.bin.FuncAt(in.addr) {
			return n
		}
	}
	return 0
}

// notePointer deals with an instruction that takes an address in the text where no
// function is known to start. Another object may call that address, which then needs
// a breakpoint, or it may be read, which a breakpoint would spoil. So it gets one
// only on good evidence, and is otherwise kept for [Cache.Warnings].
func (c *Cache) notePointer(in *inst) {
	addr := c.pointer(in)
	at, ok := c.offsetOf(addr)
	if !ok || c.entries.has(at) {
		return
	}
	isMain := in.addr-c.bin.Entry < 64 && !c.Library()
	if (c.bare || isMain) && !c.declared(addr) && c.looksLikeCode(addr) {
		c.expectArrival(at)
		return
	}
	c.keepClear(at)
	c.unsure[at] = true
}

// noteRead deals with an instruction that reads from the text. That is data, though
// it may follow a call as code would, or the program is looking at its own code.
func (c *Cache) noteRead(in *inst) {
	at, ok := c.offsetOf(in.target())
	if op := in.opcode(); !ok || op[0] == 0x8d || op[0] == 0x0f && (op[1] == 0x18 || op[1] == 0x1f) { // lea, prefetch, nop
		return
	}
	c.read[at] = true
	if c.state[at]&reclaimed == 0 && !c.entries.has(at) {
		c.text[at] = c.bin.From(in.target())[0]
	}
}

// looksLikeCode follows the bytes at addr to the first call or return, and reports
// whether a compiler could have written them.
func (p *Plan) looksLikeCode(addr uint64) bool {
	// add %al, adc and sbb of bytes, port I/O, far transfers, interrupts and the like.
	const odd = "\x00\x10\x12\x18\x1a\x6c\x6d\x6e\x6f\x9b\x9e\xa0\xa1\xa2\xa3\xc2\xc8\xca\xcb\xcc\xcd\xcf\xd7" +
		"\xe0\xe1\xe4\xe5\xe6\xe7\xec\xed\xee\xef\xf1\xfa\xfb"
	for range 64 {
		in, ok := p.decode(addr)
		if _, inCode := p.offsetOf(addr); !ok || !inCode || strings.IndexByte(odd, in.opcode()[0]) >= 0 {
			return false
		}
		if _, inCode := p.offsetOf(in.target()); in.Kind.IsDirect() && !inCode {
			return false
		}
		switch {
		case in.Kind == isa.Jump:
			addr = in.target()
		case in.Kind.FallsThrough():
			addr = in.end()
		default:
			return true
		}
	}
	return true
}
