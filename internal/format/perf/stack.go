package perf

import (
	"slices"

	"github.com/pgogate/pgogate/internal/branch"
)

// An entry is a taken branch.
type entry struct {
	from, to     uint64
	mispredicted bool
}

// isKernel reports whether an address lies in the upper half, which is the kernel's on x86-64 and AArch64.
func isKernel(addr uint64) bool { return addr>>63 != 0 }

func (e entry) inKernel() bool { return isKernel(e.from | e.to) }

// isStray reports whether an entry is no branch of a program. A zero is a register that was never
// filled, or a kernel address that was withheld, as by Arm's BRBE.
func (e entry) isStray() bool { return e.inKernel() || e.from == 0 || e.to == 0 }

// userEntries drops from a stack what is no branch of the program. An interrupt's entries
// lie between two of the program's that follow each other.
func (c *counter) userEntries(stack []entry) []entry {
	const skylakeDepth = 32
	if !c.translated && !slices.ContainsFunc(stack, entry.isStray) {
		return stack
	}
	stack = slices.DeleteFunc(stack, entry.inKernel)
	if c.translated && len(stack) == skylakeDepth {
		c.skipsNewest = true
	}
	if c.skipsNewest {
		stack = stack[min(2, len(stack)):]
	}
	return slices.DeleteFunc(stack, entry.isStray)
}

// addStack counts each entry with the run that follows it, which ends where the next newer one starts.
func (c *counter) addStack(stack []entry, count uint64) {
	stack = c.userEntries(stack)
	if len(stack) == 0 {
		return
	}
	c.space.runs += uint64(len(stack)-1) * count
	repeats := len(stack) > 1 && stack[0].from == stack[1].from && stack[0].to == stack[1].to
	oldest := len(stack) - 1
	if repeats && oldest == 1 {
		oldest = 0
	}
	var end location
	for i := range stack {
		e := &stack[i]
		from := c.locate(e.from)
		to := c.locate(e.to)
		var position branch.Position
		switch {
		case i == 0:
			position = branch.Newest
		case i == 1 && repeats:
			position = branch.Repeated
		}
		if i == oldest {
			position |= branch.Oldest
		}
		r := branch.Record{From: from.addr, To: to.addr, End: end.addr, Count: count, InStack: position}
		if e.mispredicted {
			r.Mispredicted = count
		}
		if i == 0 {
			r.End = branch.None
		}
		if from.file != nil {
			c.addRecord(from.file, &r, from.file, to.file, end.file)
		}
		if to.file != nil && to.file != from.file {
			c.addRecord(to.file, &r, from.file, to.file, end.file)
		}
		end = from
	}
}

// addRecord gives f a record whose addresses lie in the given files, without those that lie in others.
func (c *counter) addRecord(f *mappedFile, record *branch.Record, from, to, end *mappedFile) {
	r := c.adder.next(f)
	*r = *record
	if from != f {
		r.From = 0
		r.Foreign |= branch.From
	}
	if to != f {
		r.To = 0
		r.Foreign |= branch.To
	}
	if end != f && r.HasRun() {
		r.End = 0
		r.Foreign |= branch.End
	}
}
