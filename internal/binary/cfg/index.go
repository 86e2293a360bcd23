package cfg

import (
	"math/bits"

	"github.com/pgogate/pgogate/internal/isa"
)

// A chunk marks, with a bit for each of 32 bytes of code, where instructions start
// and which of those never fall through. With the counts of earlier marks, that
// answers in one memory access what a search of Insts would need a dozen for.
type chunk struct {
	starts, stops             uint32
	startsBefore, stopsBefore int32
}

const chunkSize = 32

// stopKinds has a bit for each kind that does not fall through. Testing the kind would mispredict.
var stopKinds = func() (kinds uint32) {
	for k := range isa.Return + 1 {
		if !k.FallsThrough() {
			kinds |= 1 << k
		}
	}
	return kinds
}()

func (fn *Func) index() {
	fn.chunks = make([]chunk, len(fn.Code)/chunkSize+1)
	for i := range fn.Insts {
		in := &fn.Insts[i]
		c := &fn.chunks[in.Off/chunkSize]
		c.starts |= 1 << (in.Off % chunkSize)
		// Position-independent 32-bit code calls the next instruction to learn its
		// address, and processors do not record that as a branch.
		if uint32(in.Kind^isa.Call)|uint32(in.Rel) != 0 {
			c.stops |= stopKinds >> (in.Kind % 32) & 1 << (in.Off % chunkSize)
		}
	}
	if n := len(fn.Insts); n > 0 {
		fn.decoded = fn.Insts[n-1].End()
	}
	for i, c := range fn.chunks[:len(fn.chunks)-1] {
		fn.chunks[i+1].startsBefore = fn.chunks[i].startsBefore + int32(bits.OnesCount32(c.starts))
		fn.chunks[i+1].stopsBefore = fn.chunks[i].stopsBefore + int32(bits.OnesCount32(c.stops))
	}
}

// locate returns the index of the instruction that holds the byte at addr, or -1,
// and whether it starts there.
func (fn *Func) locate(addr uint64) (i int, starts bool) {
	off := addr - fn.Addr
	if off >= uint64(fn.decoded) {
		return -1, false
	}
	c := &fn.chunks[off/chunkSize]
	upToHere := c.starts << (chunkSize - 1 - off%chunkSize)
	return int(c.startsBefore) + bits.OnesCount32(upToHere) - 1, int32(upToHere) < 0
}

// Holding returns the index of the instruction that holds the byte at addr, or -1.
func (fn *Func) Holding(addr uint64) int {
	i, _ := fn.locate(addr)
	return i
}

// Find returns the index of the instruction that starts at addr, or -1.
func (fn *Func) Find(addr uint64) int {
	if i, starts := fn.locate(addr); starts {
		return i
	}
	return -1
}

// Straight reports whether control can run from address start up to end with no
// branch taken. Both lie in the function, or at its end.
func (fn *Func) Straight(start, end uint64) bool {
	return start <= end && fn.stopsBefore(start) == fn.stopsBefore(end)
}

func (fn *Func) stopsBefore(addr uint64) int {
	off := addr - fn.Addr
	c := &fn.chunks[off/chunkSize]
	return int(c.stopsBefore) + bits.OnesCount32(c.stops&(1<<(off%chunkSize)-1))
}
