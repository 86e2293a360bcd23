package rewrite

import "unsafe"

// Opcodes that more than one place writes.
const (
	int3   = 0xcc
	nop    = 0x90
	call32 = 0xe8
	jmp32  = 0xe9
	jmp8   = 0xeb
	push32 = 0x68
	gs     = 0x65
)

// The 128 bytes below the stack pointer are the running function's, so added code
// steps over them before it pushes anything.
const (
	redZone      = 128
	enterRedZone = "\x48\x8d\x64\x24\x80"             // lea -128(%rsp), %rsp
	leaveRedZone = "\x48\x8d\xa4\x24\x80\x00\x00\x00" // lea 128(%rsp), %rsp
	saveFlags    = "\x9f\x0f\x90\xc0"                 // lahf; seto %al
	restoreFlags = "\x04\x7f\x9e"                     // add $127, %al; sahf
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

// bind makes the displacement that ends an instruction lead to target.
func (a *assembler) bind(field, target position) {
	le.PutUint32(a.code[field-a.base:], uint32(target-field-4))
}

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

// store changes four bytes in one write, so that a running thread finds the old
// ones or the new. They must not cross a multiple of 16.
func store(memory []byte, at position, value uint32) {
	*(*uint32)(unsafe.Pointer(&memory[at : at+4][0])) = value
}
