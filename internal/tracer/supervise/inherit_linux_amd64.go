package supervise

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// As a Go program starts, its runtime catches nearly all signals and unblocks some, so a child inherits
// neither what this process ignored nor what it blocked. Only two variables of the runtime remember them.
// No API shows these, so they are read as a debugger would, by this program's own symbols.

const lastSignal = 64

// A heritage is the state of signals that this process was started with.
type heritage struct {
	handlers [lastSignal + 1]uint64
	mask     uint64
}

// ownHeritage is nil if this program has been stripped.
var ownHeritage = sync.OnceValue(func() *heritage {
	file, err := elf.Open("/proc/self/exe")
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	symbols := file.Section(".symtab")
	if symbols == nil {
		return nil
	}
	table, _ := symbols.Data()
	names, _ := file.Sections[symbols.Link].Data()
	var h heritage
	bias := entryPoint() - file.Entry
	if !readVariable(table, names, "runtime.fwdSig", bias, h.handlers[:]) {
		return nil
	}
	mask := []uint64{0}
	if !readVariable(table, names, "runtime.initSigmask", bias, mask) {
		return nil
	}
	h.mask = mask[0]
	return &h
})

func entryPoint() uint64 {
	const atEntry = 9
	vector, _ := unix.Auxv()
	for _, entry := range vector {
		if entry[0] == atEntry {
			return uint64(entry[1])
		}
	}
	return 0
}

// readVariable fills words from a variable of this process, if one has that name and that size.
// Decoding all symbols would take longer than tracing a short program does.
func readVariable(table, names []byte, name string, bias uint64, words []uint64) bool {
	nameAt := 1 + bytes.Index(names, []byte("\x00"+name+"\x00"))
	for entry := range slices.Chunk(table, elf.Sym64Size) {
		if nameAt == 0 || int(binary.LittleEndian.Uint32(entry)) != nameAt {
			continue
		}
		var symbol elf.Sym64
		_, _ = binary.Decode(entry, binary.LittleEndian, &symbol)
		data := make([]byte, symbol.Size)
		n, _ := transfer(unix.ProcessVMReadv).between(os.Getpid(), bias+symbol.Value, data)
		used, _ := binary.Decode(data, binary.LittleEndian, words)
		return n == len(data) && n == used
	}
	return false
}

// inherit gives a held command the ignored and blocked signals that this process was started with.
func inherit(held *ptrace.Held) error {
	const sigIgn, maskSize = 1, 8
	h := ownHeritage()
	if h == nil || !held.Is64Bit() {
		return nil
	}
	held.Mask = h.mask
	e := entry{held: held}
	for signal, handler := range h.handlers {
		if handler == sigIgn {
			action := append(binary.LittleEndian.AppendUint64(nil, sigIgn), make([]byte, 24)...)
			e.call(unix.SYS_RT_SIGACTION, uint64(signal), e.scratch(action), 0, maskSize)
		}
	}
	return e.err
}
