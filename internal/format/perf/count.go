package perf

import (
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
		c.processes.addMapping(ch.pid, &m)
		if c.pidless {
			shared := m
			c.processes.addMapping(anyProcess, &shared)
		}
	}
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
