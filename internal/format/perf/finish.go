package perf

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/text"
)

// sum ends the counting, and adds up what some files have: their branches if there were stacks, or else their samples.
func (c *counter) sum(files []*mappedFile) *Recording {
	for _, f := range files {
		c.adder.flush(f)
	}
	c.adder.wait()
	r := &Recording{Coverage: c.Coverage}
	for _, f := range files {
		r.InBinary += f.samples
		if c.stacks > 0 {
			f.branches.moveTo(&r.Set)
			r.Take(&f.wide)
		} else {
			r.Take(&f.plain)
		}
	}
	return r
}

// finish returns the binary's records, or says why the recording at path has none.
func (c *counter) finish(path string) (*Recording, error) {
	matching := c.matching()
	r := c.sum(matching)
	if r.Own == 0 {
		return nil, c.whyEmpty(path, matching)
	}
	if c.stacks > 0 && !slices.ContainsFunc(r.Records, func(t branch.Record) bool { return t.HasRun() }) {
		return nil, fileio.Errorf(path, "found only one branch in each stack, want the runs between several").Hint(recordStacks)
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
		r.AddNew(branch.Record{Count: all - own, Foreign: branch.From | branch.To | branch.End})
	}
}

func (c *counter) whyEmpty(path string, matching []*mappedFile) error {
	binary := c.binary
	elsewhere := ""
	if list := c.mostSampled(c.Taken); list != "" {
		elsewhere = "; the most sampled files are " + list
	}
	if slices.ContainsFunc(c.list, func(f *mappedFile) bool {
		return strings.HasPrefix(f.path, "/") && isAnonymous(f.path) && 2*f.samples > c.Taken
	}) {
		elsewhere += "; if the program remaps its code onto huge pages, perf must start it, and not attach to it later"
	}
	otherBuilds := c.filter(c.hasItsName)
	switch {
	case c.Taken == 0:
		return fileio.Errorf(path, "found no samples").Hint("check that the recorded run did some work, and that perf can count the event")
	case len(matching) == 0 && len(otherBuilds) > 0:
		f := otherBuilds[0]
		return fileio.Errorf(path, "this is a recording of another build: it has %s with build-id %x, and %s has %s",
			text.Printable(f.path), c.idsOf(f)[0], binary.Path, describeID(binary.BuildID)).Hint("record it again from this very build")
	case len(matching) == 0:
		return fileio.Errorf(path, "none of its %s lies in a file with the name or the build-id of %s%s", text.Plural(c.Taken, "sample"), binary.Path, elsewhere).
			Hint("pass the binary that ran; if it has no build-id in the recording, give it the name that it had then")
	case c.stacks > 0 && c.entries == 0:
		return fileio.Errorf(path, "found %d samples whose branch stacks are all empty", c.Taken).
			Hint("the machine hides its branch records, as most virtual ones do: record on another, or use `pgogate trace`")
	case c.stacks > 0:
		return fileio.Errorf(path, "found no branch of %s in %d samples%s", binary.Path, c.Taken, elsewhere).Hint("%s, for long enough", recordStacks)
	}
	return fileio.Errorf(path, "found none of its %s in %s%s", text.Plural(c.Taken, "sample"), binary.Path, elsewhere).Hint("record for longer, or sample more often")
}

func describeID(id []byte) string {
	if len(id) == 0 {
		return "none"
	}
	return hex.EncodeToString(id)
}
