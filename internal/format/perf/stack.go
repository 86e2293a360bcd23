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
	// The newest entry has no run.
	t := step{end: location{addr: branch.None}, count: count}
	for i := 0; i < len(stack); i++ {
		if i > 1 && i < oldest && t.end.file == c.recent.file {
			i += c.addMiddle(stack[i:oldest], &t)
		}
		e := &stack[i]
		t.from = c.locate(e.from)
		t.to = c.locate(e.to)
		t.mispredicted = e.mispredicted
		t.position = 0
		switch {
		case i == 0:
			t.position = branch.Newest
		case i == 1 && repeats:
			t.position = branch.Repeated
		}
		if i == oldest {
			t.position |= branch.Oldest
		}
		if t.from.file != nil {
			c.addStep(&t, t.from.file)
		}
		if t.to.file != nil && t.to.file != t.from.file {
			c.addStep(&t, t.to.file)
		}
		t.end.file = t.from.file
		t.end.addr = t.from.addr
	}
}

// addMiddle adds entries from the middle of a stack, as long as they lie in the mapping that was used last,
// as nearly all do. The run of the first ends there too. It returns how many it has added.
func (c *counter) addMiddle(entries []entry, t *step) int {
	m := c.recent
	for i := range entries {
		e := &entries[i]
		key, fits := keyOf(e.from+m.bias, e.to+m.bias, t.end.addr, 0, 0)
		if !fits || !m.contains(e.from) || !m.contains(e.to) {
			return i
		}
		s := sum{key: key, count: t.count}
		if e.mispredicted {
			s.mispredicted = t.count
		}
		c.adder.addSum(m.file, s)
		t.end.addr = e.from + m.bias
	}
	return len(entries)
}

// A step is an entry and the run that follows it.
type step struct {
	from, to, end location
	count         uint64
	mispredicted  bool
	position      branch.Position
}

// addStep adds the step as f sees it, without the addresses that lie in other files.
func (c *counter) addStep(t *step, f *mappedFile) {
	r := branch.Record{Count: t.count, InStack: t.position}
	if t.mispredicted {
		r.Mispredicted = t.count
	}
	if t.from.file == f {
		r.From = t.from.addr
	} else {
		r.Foreign |= branch.From
	}
	if t.to.file == f {
		r.To = t.to.addr
	} else {
		r.Foreign |= branch.To
	}
	if t.end.file == f || t.position&branch.Newest != 0 {
		r.End = t.end.addr
	} else {
		r.Foreign |= branch.End
	}
	c.adder.add(f, &r)
}
