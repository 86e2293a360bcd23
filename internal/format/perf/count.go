package perf

import (
	"encoding/hex"
	"slices"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/program/elfbin"
	"github.com/pgogate/pgogate/internal/text"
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

// An entry is a taken branch.
type entry struct {
	from, to     uint64
	mispredicted bool
}

// isKernel reports whether an address lies in the upper half, which is the kernel's on x86-64 and AArch64.
func isKernel(addr uint64) bool { return addr>>63 != 0 }

// A counter adds up samples, for each file that may be the binary.
type counter struct {
	*files
	processes processes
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

func newCounter(binary *elfbin.File, buildIDs map[string][]string, tableToCome bool) *counter {
	return &counter{
		files:      newFiles(binary, buildIDs, tableToCome),
		processes:  processes{},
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
			m.file = &mappedFile{fileKey: m.file.fileKey}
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
		at.file.set.AddSample(branch.Sample{Addr: at.addr, Count: s.count})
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

// userEntries drops from a stack what is no branch of the program. An interrupt's entries
// lie between two of the program's that follow each other.
func (c *counter) userEntries(stack []entry) []entry {
	const skylakeDepth = 32
	stack = slices.DeleteFunc(stack, func(e entry) bool { return isKernel(e.from | e.to) })
	if c.translated && len(stack) == skylakeDepth {
		c.skipsNewest = true
	}
	if c.skipsNewest {
		stack = stack[min(2, len(stack)):]
	}
	// A zero is a register that was never filled, or a kernel address that was withheld, as by Arm's BRBE.
	return slices.DeleteFunc(stack, func(e entry) bool { return e.from == 0 || e.to == 0 })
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
	for i, e := range stack {
		from := c.locate(e.from)
		to := c.locate(e.to)
		r := branch.Record{From: from.addr, To: to.addr, End: end.addr, Count: count}
		if e.mispredicted {
			r.Mispredicted = count
		}
		switch {
		case i == 0:
			r.End = branch.None
			r.InStack = branch.Newest
		case i == 1 && repeats:
			r.InStack = branch.Repeated
		}
		if i == oldest {
			r.InStack |= branch.Oldest
		}
		if from.file != nil {
			from.file.addRecord(r, from.file, to.file, end.file)
		}
		if to.file != nil && to.file != from.file {
			to.file.addRecord(r, from.file, to.file, end.file)
		}
		end = from
	}
}

// addRecord adds a record whose addresses lie in the given files.
func (f *mappedFile) addRecord(r branch.Record, from, to, end *mappedFile) {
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
	f.set.Add(r)
}

// finish returns the binary's records, or says why the recording at path has none.
func (c *counter) finish(path string) (*Recording, error) {
	matching := c.matching()
	r := &Recording{Coverage: c.Coverage}
	for _, f := range matching {
		r.InBinary += f.samples
		r.Take(&f.set)
	}
	if c.stacks > 0 {
		r.DropSamples()
	}
	if r.Own == 0 {
		return nil, c.whyEmpty(path, matching)
	}
	if c.stacks > 0 && !slices.ContainsFunc(r.Records, func(t branch.Record) bool { return t.HasRun() }) {
		return nil, input.Errorf(path, "found only one branch in each stack, want the runs between several").Hint(recordStacks)
	}
	c.addForeignRuns(r, matching)
	return r, nil
}

// addForeignRuns adds one record for the runs that the binary's processes made wholly in other files.
func (c *counter) addForeignRuns(r *Recording, matching []*mappedFile) {
	var all, own uint64
	for _, spaces := range c.processes {
		for _, space := range spaces {
			if slices.ContainsFunc(space.relevant, func(m *mapping) bool { return slices.Contains(matching, m.file) }) {
				all += space.runs
			}
		}
	}
	for i := range r.Records {
		if r.Records[i].HasRun() {
			own += r.Records[i].Count
		}
	}
	if all > own {
		r.Set.Add(branch.Record{Count: all - own, Foreign: branch.From | branch.To | branch.End})
	}
}

func (c *counter) whyEmpty(path string, matching []*mappedFile) error {
	binary := c.binary
	elsewhere := ""
	if list := c.mostSampled(c.Taken); list != "" {
		elsewhere = "; the most sampled files are " + list
	}
	otherBuilds := c.filter(c.hasItsName)
	switch {
	case c.Taken == 0:
		return input.Errorf(path, "found no samples").Hint("check that the recorded run did some work, and that perf can count the event")
	case len(matching) == 0 && len(otherBuilds) > 0:
		f := otherBuilds[0]
		return input.Errorf(path, "this is a recording of another build: it has %s with build-id %x, and %s has %s",
			text.Printable(f.path), c.idsOf(f)[0], binary.Path, describeID(binary.BuildID)).Hint("record it again from this very build")
	case len(matching) == 0:
		return input.Errorf(path, "none of its %s lies in a file with the name or the build-id of %s%s", text.Plural(c.Taken, "sample"), binary.Path, elsewhere).
			Hint("pass the binary that ran; if it has no build-id in the recording, give it the name that it had then")
	case c.stacks > 0 && c.entries == 0:
		return input.Errorf(path, "found %d samples whose branch stacks are all empty", c.Taken).
			Hint("the machine hides its branch records, as most virtual ones do: record on another, or use `pgogate trace`")
	case c.stacks > 0:
		return input.Errorf(path, "found no branch of %s in %d samples%s", binary.Path, c.Taken, elsewhere).Hint("%s, for long enough", recordStacks)
	}
	return input.Errorf(path, "found none of its %s in %s%s", text.Plural(c.Taken, "sample"), binary.Path, elsewhere).Hint("record for longer, or sample more often")
}

func describeID(id []byte) string {
	if len(id) == 0 {
		return "none"
	}
	return hex.EncodeToString(id)
}
