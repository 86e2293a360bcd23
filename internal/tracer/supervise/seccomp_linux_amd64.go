package supervise

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
)

// filters are the seccomp filters that the program has put on a thread. They apply to the tracer's calls
// in it too, and are never changed. So the tracer asks them first, and leaves a process where they would object.
type filters []*bpf.VM

// Offsets in a struct seccomp_data.
const addressAt, argumentsAt, seccompDataSize = 8, 16, 64

// seccomp serves a call that may install a filter, which is at an address.
func (t *thread) seccomp(operation, flags, program uint64) error {
	switch uint32(operation) {
	case unix.SECCOMP_SET_MODE_STRICT:
		return errors.New("it uses seccomp's strict mode")
	case unix.SECCOMP_SET_MODE_FILTER:
	default:
		return t.pass()
	}
	filter, err := t.readFilter(program)
	if err != nil {
		return err
	}
	if filter == nil {
		return t.pass() // the kernel cannot read it either
	}
	if err := (filters{filter}).allowAll(agent.Calls); err != nil {
		return err
	}
	_, succeeded, err := t.perform(0)
	if err != nil {
		return err
	}
	for _, other := range t.space.threads {
		if succeeded && (other == t || flags&unix.SECCOMP_FILTER_FLAG_TSYNC != 0) {
			other.filters = append(slices.Clip(other.filters), filter)
		}
	}
	t.order(agent.Resume)
	return nil
}

// readFilter reads a struct sock_fprog and its instructions. It returns nil if they are not there.
func (t *thread) readFilter(addr uint64) (filter *bpf.VM, err error) {
	const instructionSize = 8
	var header [2]uint64 // the length in 16 bits, and the address
	n, err := t.read(addr, bytesOf(&header))
	data := make([]byte, instructionSize*int(uint16(header[0])))
	if n < len(bytesOf(&header)) || len(data) == 0 {
		return nil, err
	}
	if n, err = t.read(header[1], data); n < len(data) {
		return nil, err
	}
	raw := make([]bpf.RawInstruction, len(data)/instructionSize)
	if _, err := binary.Decode(data, binary.LittleEndian, raw); err != nil {
		return nil, err
	}
	instructions, _ := bpf.Disassemble(raw)
	for _, in := range instructions {
		if load, ok := in.(bpf.LoadAbsolute); ok && load.Off >= addressAt && load.Off < argumentsAt {
			return nil, errors.New("it filters its system calls by address")
		}
	}
	if filter, err = bpf.NewVM(instructions); err != nil {
		return nil, fmt.Errorf("its seccomp filter cannot be understood: %w", err)
	}
	return filter, nil
}

// verdict returns the action that the kernel would take.
func (f filters) verdict(call systemCall) uint32 {
	// The machine is made for network packets, so it reads each half of a word with its highest byte first.
	data := make([]byte, 0, seccompDataSize)
	words := append([]uint64{unix.AUDIT_ARCH_X86_64<<32 | call.number, 0}, call.args[:]...)
	for _, word := range words {
		data = binary.BigEndian.AppendUint64(data, word<<32|word>>32)
	}
	strictest := uint32(unix.SECCOMP_RET_ALLOW)
	for _, filter := range f {
		result, _ := filter.Run(data) // an error gives 0, which kills
		if action := uint32(result) & unix.SECCOMP_RET_ACTION_FULL; int32(action) < int32(strictest) {
			strictest = action
		}
	}
	return strictest
}

// allow fails unless the filters let a call of the tracer's through.
func (f filters) allow(number uint64, args ...uint64) error {
	if len(f) == 0 {
		return nil
	}
	call := systemCall{number: number}
	copy(call.args[:], args)
	if action := f.verdict(call); action != unix.SECCOMP_RET_ALLOW && action != unix.SECCOMP_RET_LOG {
		return fmt.Errorf("its seccomp filter forbids system call %d, which the tracer needs", number)
	}
	return nil
}

// allowAll is allow for some calls, each of which is a number followed by its first arguments.
func (f filters) allowAll(calls [][]uint64) error {
	for _, call := range calls {
		if err := f.allow(call[0], call[1:]...); err != nil {
			return err
		}
	}
	return nil
}

// trap reports whether the filters answer a call with SIGSYS.
func (f filters) trap(call systemCall) bool {
	return len(f) > 0 && f.verdict(call) == unix.SECCOMP_RET_TRAP
}
