package perf

import (
	"debug/elf"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/branch"
)

// A sample is one interruption of a process.
type sample struct {
	pid   int32
	time  uint64
	ip    uint64
	count uint64 // how many equal samples it stands for
	// hasStack says that its event records branches. The stack, newest first, may still be empty.
	hasStack bool
	stack    []entry
}

// A counter adds up samples, for each file that may be the binary.
type counter struct {
	*files
	processes processes
	adder     *adder
	// pidless says that samples may lack their process, so that anyProcess needs mappings.
	pidless bool
	Coverage
	stacks, entries uint64
	// found says that a sample lay in the binary, so that nobody will ask where the others did.
	found bool

	// skipsNewest says that the two newest entries of each stack are left out. perf2bolt does so for
	// a binary with BOLT's address translation, from the first stack that is as deep as Skylake's.
	skipsNewest, translated bool

	// These serve the sample at hand.
	space  *addressSpace
	time   uint64
	recent *mapping
}

// newCounter returns a counter whose adder the caller must wait for.
func newCounter(binary *elfbin.File, buildIDs map[string][]string, tableToCome bool) *counter {
	return &counter{
		files:      newFiles(binary, buildIDs, tableToCome),
		processes:  processes{},
		adder:      newAdder(),
		translated: binary.Section(".note.bolt_bat") != nil,
	}
}

// apply takes the changes in the order of their times.
func (c *counter) apply(ch *change) {
	switch ch.kind {
	case execed:
		c.processes.start(ch.pid, ch.time, nil)
	case forked:
		c.processes.start(ch.pid, ch.time, c.processes.at(ch.parent, ch.time))
	case mapped:
		m := mapping{start: ch.start, size: ch.size, since: ch.time, file: c.get(fileKey{ch.path, ch.buildID})}
		var holdsCode bool
		m.bias, holdsCode = biasOf(c.binary, ch)
		if m.file.candidate && !holdsCode {
			m.file = newMappedFile(m.file.fileKey)
		}
		if original := c.remapped(ch); original != nil {
			m.file, m.bias = original.file, original.bias
		}
		c.processes.addMapping(ch.pid, &m)
		if c.pidless {
			shared := m
			c.processes.addMapping(anyProcess, &shared)
		}
	}
}

// remapped returns the binary's mapping whose code a new, anonymous one holds, or nil. To get its code
// onto huge pages, a program copies it to such memory, and moves that to the same addresses.
//
// A library may also be unloaded, and its addresses be used again for generated code. So for
// a library, the new mapping must lie wholly in its code.
func (c *counter) remapped(ch *change) *mapping {
	space := c.processes.at(ch.pid, ch.time)
	if space == nil || !isAnonymous(ch.path) {
		return nil
	}
	const pageMask = 4<<10 - 1
	isProgram := !c.binary.PIC || c.binary.Section(".interp") != nil
	for _, m := range slices.Backward(space.relevant) {
		start, end := ch.start+m.bias, ch.start+m.bias+ch.size
		holds := func(s elfbin.Segment) bool {
			low, high := s.Vaddr&^pageMask, (s.Vaddr+s.Memsz+pageMask)&^pageMask
			return s.Flags&elf.PF_X != 0 && (low <= start && end <= high || isProgram && start < high && low < end) && start < end
		}
		if m.file.candidate && slices.ContainsFunc(c.binary.Segments, holds) {
			return m
		}
	}
	return nil
}

// A location is a link-time address in a file that may be the binary. The zero location is elsewhere.
type location struct {
	file *mappedFile
	addr uint64
}

func (c *counter) locate(addr uint64) location {
	if m := c.recent; m.contains(addr) {
		return location{m.file, addr + m.bias}
	}
	return c.search(addr)
}

func (c *counter) search(addr uint64) location {
	m := find(c.space.relevant, addr, c.time)
	if m == nil || !m.file.candidate {
		return location{}
	}
	if !m.covered {
		c.recent = m
	}
	return location{m.file, addr + m.bias}
}

var noMapping mapping

// add counts a sample, once every change before it has been applied.
func (c *counter) add(s *sample) {
	c.Taken += s.count
	if s.hasStack {
		c.stacks++
		c.entries += uint64(len(s.stack))
	}
	if isKernel(s.ip) {
		c.kernel.samples += s.count
	}
	c.space = c.processes.at(s.pid, s.time)
	if c.space == nil {
		return
	}
	c.time = s.time
	c.recent = &noMapping
	at := c.locate(s.ip)
	if at.file == nil {
		c.tallyElsewhere(s)
	} else {
		c.found = c.found || !c.undecided
		at.file.samples += s.count
	}
	switch {
	case s.hasStack && len(c.space.relevant) > 0:
		c.addStack(s.stack, s.count)
	case !s.hasStack && at.file != nil:
		at.file.plain.AddSample(branch.Sample{Addr: at.addr, Count: s.count})
	}
}

// tallyElsewhere notes which other file a sample lies in, for the error if none lies in the binary.
func (c *counter) tallyElsewhere(s *sample) {
	if c.found || isKernel(s.ip) {
		return
	}
	if m := find(c.space.all, s.ip, s.time); m != nil {
		m.file.samples += s.count
	}
}
