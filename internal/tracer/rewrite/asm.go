package rewrite

import "unsafe"

// Opcodes that more than one place writes.
const (
	int3   = 0xcc
	call32 = 0xe8
	jmp32  = 0xe9
	jmp8   = 0xeb
	push32 = 0x68
	ret    = 0xc3
	gs     = 0x65
)

// The 128 bytes below the stack pointer are the running function's, so added code
// steps over them before it pushes anything.
const (
	redZone        = 128
	enterRedZone   = "\x48\x8d\x64\x24\x80"             // lea -128(%rsp), %rsp
	leaveRedZone   = "\x48\x8d\xa4\x24\x80\x00\x00\x00" // lea 128(%rsp), %rsp
	dropWord       = "\x48\x8d\x64\x24\x08"             // lea 8(%rsp), %rsp
	dropJumpTarget = "\x48\x8d\xa4\x24\x88\x00\x00\x00" // lea JumpTargetDepth(%rsp), %rsp
	saveFlags      = "\x9f\x0f\x90\xc0"                 // lahf; seto %al
	restoreFlags   = "\x04\x7f\x9e"                     // add $127, %al; sahf
)

// An assembler collects code that is to go at base.
type assembler struct {
	base position
	code []byte
}

func (a *assembler) here() position   { return a.base + position(len(a.code)) }
func (a *assembler) bytes(b ...byte)  { a.code = append(a.code, b...) }
func (a *assembler) text(code string) { a.code = append(a.code, code...) }

// field adds four bytes and returns their position.
func (a *assembler) field(value uint32) position {
	a.code = le.AppendUint32(a.code, value)
	return a.here() - 4
}

// set changes a field that has been added.
func (a *assembler) set(field position, value uint32) { le.PutUint32(a.code[field-a.base:], value) }

// align pads the code, at a place that nothing falls into, to a multiple of size.
func (a *assembler) align(size position) {
	for a.here()%size != 0 {
		a.bytes(int3)
	}
}

// bind makes the displacement that ends an instruction lead to target.
func (a *assembler) bind(field, target position) { a.set(field, uint32(target-field-4)) }

// jump adds a jump or call with a 32-bit displacement.
func (a *assembler) jump(opcode byte, target position) {
	a.bytes(opcode)
	a.bind(a.field(0), target)
}

// skip adds a short jump forward, which [assembler.land] completes.
func (a *assembler) skip(opcode byte) position {
	a.bytes(opcode, 0)
	return a.here()
}

func (a *assembler) land(skip position) { a.code[skip-1-a.base] = byte(a.here() - skip) }

// back adds a short jump to an earlier position.
func (a *assembler) back(opcode byte, target position) { a.bytes(opcode, byte(target-a.here()-2)) }

// keepTogether pads the code so that size bytes, which start skip bytes into the next
// instruction, can be changed with [store].
func (a *assembler) keepTogether(skip, size position) {
	if at := (a.here() + skip) % fetchSize; at+size > fetchSize {
		a.text(nops[fetchSize-at])
	}
}

// nops holds an instruction that does nothing, by its size.
var nops = [...]string{1: "\x90", 2: "\x66\x90", 3: "\x0f\x1f\x00", 4: "\x0f\x1f\x40\x00"}

const (
	fetchSize = 16 // of the aligned pieces in which processors fetch instructions
	cacheLine = 64
)

// store changes up to eight bytes in one write, so that a running thread finds the
// old ones or the new. They must not cross a multiple of fetchSize.
func store(memory []byte, at position, data []byte) {
	from := min(at, at/fetchSize*fetchSize+8)
	word := [8]byte(memory[from:])
	copy(word[at-from:], data)
	*(*uint64)(unsafe.Pointer(&memory[from])) = le.Uint64(word[:])
}

// storeJump writes a jump over an instruction that threads may be running.
func storeJump(memory []byte, at, target position) {
	store(memory, at, le.AppendUint32(append(make([]byte, 0, longJump), jmp32), uint32(target-at-longJump)))
}

// redirect changes a displacement that threads may be running.
func redirect(memory []byte, field, target position) {
	store(memory, field, le.AppendUint32(make([]byte, 0, 4), uint32(target-field-4)))
}
