package rewrite

import (
	"hash/crc32"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// WindowSize is the size and the alignment of the addresses that one [Window] translates.
const WindowSize = 4 << 20

// WindowLayout is that of every window.
var WindowLayout = layoutOf(WindowSize, 8*WindowSize)

// BlockSize is the most bytes of a window that are translated at once.
const BlockSize = 128

// A Window translates code that no file holds, such as what a just-in-time compiler makes. That may change at
// any time. So it is translated in blocks, each of which first checks that the program's bytes are still the same.
type Window struct {
	writer
	versions map[version]int // the positions of the blocks
}

type version struct {
	at   offset
	code string
}

// NewWindow begins the translation of the addresses from start on, in zeroed memory of the sizes of [WindowLayout].
func NewWindow(code, tables []byte, start uint64) *Window {
	w := &Window{versions: map[version]int{}}
	w.init(code, tables, WindowLayout, Place{Start: start})
	return w
}

// Translate has an offset lead to the translation of some code, which is what the program has there now.
func (w *Window) Translate(at uint32, code []byte) error {
	block := code[:blockLength(code)]
	position, ok := w.versions[version{at, string(block)}]
	if !ok {
		position = w.block(at, block)
		w.versions[version{at, string(block)}] = position
	}
	// Threads come in by one jump, which can be turned to another version.
	slot := w.positions.entry(at)
	entry := int(*slot)
	if entry == 0 {
		w.patchable(1)
		entry = w.Len()
		w.Mark(agent.Clean, at)
		w.Jump(asm.Always)
	}
	if err := w.publishMarks(); err != nil {
		return err
	}
	w.Point(asm.Field(entry+1), position)
	*slot = int32(entry)
	return nil
}

// blockLength returns the length of the code up to a branch that is always taken, or to something that
// cannot be translated. Such an instruction at the start is a block by itself.
func blockLength(code []byte) int {
	var in inst
	length := 0
	for in.decode(code[length:], 0) {
		length += int(in.Len)
		if in.stops() || in.Kind.IsBranch() && in.Kind != isa.CondJump {
			break
		}
	}
	return max(length, 1)
}

func (w *Window) block(at offset, code []byte) (position int) {
	position = w.Len()
	w.check(at, code)
	var in inst
	for copying := false; len(code) > 0; code = code[in.Len:] {
		if !in.decode(code, at) {
			w.leaveFor(at, agent.Unsupported)
			return position
		}
		at = in.next()
		if in.Kind == isa.Plain && !in.isSyscall() {
			copying = w.copy(&in, copying)
			continue
		}
		copying = false
		if !w.general(&in, agent.Outside) {
			return position
		}
	}
	w.leaveFor(at, agent.Outside)
	return position
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// check compares a checksum of the program's bytes with that of the code, which takes no flags.
func (w *Window) check(at offset, code []byte) {
	w.Mark(agent.Clean, at)
	w.Spill()
	w.Mark(agent.Spilled, at)
	w.address(agent.Target, at, 0)
	w.Mov32(asm.RCX, asm.Imm(-1))
	// Only aligned words are read, since the program may have set the flag that checks that, as Java does to identify the processor.
	for i := 0; i < len(code); i++ {
		if from := asm.At(agent.Target, int32(i)); (int(at)+i)%8 == 0 && i+8 <= len(code) {
			w.CRC(asm.RCX, from)
			i += 7
		} else {
			w.CRC8(asm.RCX, from)
		}
	}
	w.Mov(agent.Target, -asm.Imm(^crc32.Checksum(code, castagnoli)))
	w.Lea(asm.RCX, asm.Sum(asm.RCX, agent.Target))
	same := w.SkipIfRCXZero()
	w.leaveSpilled(at, agent.Changed)
	w.End(same)
	w.Unspill()
}
