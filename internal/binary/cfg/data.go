package cfg

import (
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/isa"
)

// hideData makes plain instructions of the data inside a function, such as a literal pool,
// so that none of it is taken for a branch. Where instructions have one size, data cannot
// put the sweep out of step, so this can follow it.
//
// Mapping symbols say where the data is. A stripped file and a Go program have none, and
// there the loads that read it do.
func (fn *Func) hideData(binary *elfbin.File) {
	loader, ok := binary.Arch.(isa.LiteralLoader)
	if !ok {
		return
	}
	size := uint64(binary.Arch.Alignment())
	hidden := make([]bool, len(fn.Insts))
	hide := func(start, end uint64) {
		for addr := max(start, fn.Addr); addr < end; addr += size {
			i := (addr - fn.Addr) / size
			if i >= uint64(len(fn.Insts)) {
				return
			}
			hidden[i] = true
			fn.Insts[i].Inst = isa.Inst{Len: uint8(size)}
		}
	}
	for _, r := range binary.DataIn(fn.Addr, fn.End()) {
		hide(r.Start, r.End)
	}
	for i := range fn.Insts {
		// A pool follows the code that reads it.
		if distance, n := loader.Literal(fn.Bytes(i)); distance > 0 && !hidden[i] {
			start := fn.Address(i) + uint64(distance)
			hide(start, start+uint64(n))
		}
	}
}
