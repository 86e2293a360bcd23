// Package x86 reduces an instruction to its length and its effect on control flow.
//
// [Decode] works from opcode tables, a dozen times faster than a full
// decoder, and so knows the length of any VEX, EVEX, XOP or APX instruction without
// knowing what it does. This is the only package that imports x86asm, which is
// the source of operands and disassembly and which the tests hold the tables to.
package x86

import (
	"bytes"
	"fmt"

	"github.com/pgogate/pgogate/internal/isa"
)

// A Mode is the processor mode: 32 or 64 bits. Each is an [isa.Arch].
type Mode int

// The two modes.
const (
	Mode32 Mode = 32
	Mode64 Mode = 64
)

// Name returns "x86_32" or "x86_64".
func (m Mode) Name() string { return fmt.Sprint("x86_", int(m)) }

// Family returns "x86".
func (Mode) Family() string { return "x86" }

// Alignment returns 1.
func (Mode) Alignment() int { return 1 }

// IsDecision is false for xbegin, whose abort path is no choice of the compiler's.
func (Mode) IsDecision(code []byte, in isa.Inst) bool {
	const xbegin = 0xc7
	return code[in.OpAt] != xbegin
}

// HasSkippablePrefix is true for a lock prefix, which glibc jumps over in a process of one thread.
func (Mode) HasSkippablePrefix(code []byte) bool {
	const lock = 0xf0
	return code[0] == lock
}

// MayCall looks for the opcode of a direct call, wherever it stands.
func (Mode) MayCall(code []byte) bool {
	const call = 0xe8
	return bytes.IndexByte(code, call) >= 0
}

// IsSyscall implements [isa.Arch], for syscall and int $0x80.
func (Mode) IsSyscall(code []byte) bool {
	return len(code) >= 2 && (string(code[:2]) == "\x0f\x05" || string(code[:2]) == "\xcd\x80")
}
