package profdata

import (
	"strconv"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

// The sections of an extensible sample profile that are read.
const (
	summarySection  = 1
	namesSection    = 2
	metadataSection = 5
	contextsSection = 6
	bodiesSection   = 32
)

// Their flags. The upper half depends on the section.
const (
	sectionCompressed  = 1 << 0
	namesHashed        = 1 << 32
	namesFixedSize     = 1 << 33
	summaryContexts    = 1 << 33
	summaryVtables     = 1 << 37
	metadataProbes     = 1 << 32
	metadataAttributes = 1 << 33
)

// binarySamples decodes the parts of a binary sample profile. Numbers are LEB128
// unless a comment says otherwise.
type binarySamples struct {
	*reader
	flags uint64 // of the summary, which describe the whole profile
	names []int  // their numbers in the tree
	// leaves holds the innermost function of each calling context.
	leaves []int
}

func (r *reader) readBinarySamples(c *fileio.Cursor) {
	const version, extensible = 103, 4
	r.Level = counts.Samples
	s := binarySamples{reader: r}
	form := uint8(c.ULEB())
	if found := c.ULEB(); found != version {
		c.Fail("found version %d of the sample format, want %d", found, version).
			Hint("convert it with `llvm-profdata merge --sample --text`, using the LLVM that wrote it")
	}
	if form == extensible {
		s.readSections(c)
		return
	}
	s.readSummary(c, 0)
	s.readNames(c, 0)
	s.readBodies(c, 0)
}

// A section is an entry in the table of an extensible profile: four 64-bit numbers.
type section struct{ kind, flags, offset, size uint64 }

func (s *binarySamples) readSections(c *fileio.Cursor) {
	const mostSections = 64 // LLVM writes up to 8
	z, fileSize := newInflater(c), c.Offset()+uint64(c.Left())
	n := c.U64()
	if n > mostSections {
		c.Fail("found %d sections, want at most %d", n, mostSections)
		return
	}
	table := make([]section, n)
	for i := range table {
		sec := section{c.U64(), c.U64(), c.U64(), c.U64()}
		table[i] = sec
		// Even a section that is not read shows that the file is cut off.
		if sec.offset > fileSize || sec.size > fileSize-sec.offset {
			c.Fail("found a section of %d bytes at offset %#x, in a file of %d", sec.size, sec.offset, fileSize)
		}
	}
	read := func(kind uint64, name string, decode func(*fileio.Cursor, uint64)) {
		for _, sec := range table {
			if sec.kind == kind {
				c.Within("section of "+name, sec.content(c, z), func(part *fileio.Cursor) { decode(part, sec.flags) })
			}
		}
	}
	read(summarySection, "the summary", s.readSummary)
	read(namesSection, "names", s.readNames)
	read(contextsSection, "contexts", s.readContexts)
	read(bodiesSection, "samples", s.readBodies)
	read(metadataSection, "metadata", s.readMetadata)
}

func (sec section) content(c *fileio.Cursor, z *inflater) []byte {
	c.Seek(sec.offset)
	if sec.flags&sectionCompressed == 0 || sec.size == 0 {
		return c.Bytes(sec.size)
	}
	return z.next(c, c.ULEB(), c.ULEB())
}

func (s *binarySamples) readSummary(c *fileio.Cursor, flags uint64) {
	stored := &counts.Stored{Total: c.ULEB()}
	c.ULEB() // the largest count
	stored.MaxFunction, stored.Blocks, stored.Functions = c.ULEB(), c.ULEB(), c.ULEB()
	for range c.Count(c.ULEB(), 3) {
		stored.Cutoffs = append(stored.Cutoffs, counts.Cutoff{Millionths: c.ULEB(), MinCount: c.ULEB(), Blocks: c.ULEB()})
	}
	s.Stored, s.flags = stored, flags
}

func (s *binarySamples) readNames(c *fileio.Cursor, flags uint64) {
	s.HashedNames = flags&(namesHashed|namesFixedSize) != 0
	for n := c.Count(c.ULEB(), 1); n > 0 && c.Err() == nil; n-- {
		var name []byte
		switch {
		case flags&namesFixedSize != 0:
			name = strconv.AppendUint(nil, c.U64(), 10)
		case s.HashedNames:
			name = strconv.AppendUint(nil, c.ULEB(), 10)
		default:
			name = c.CString()
		}
		s.names = append(s.names, s.samples.names.number(name))
	}
}

func (s *binarySamples) readContexts(c *fileio.Cursor, _ uint64) {
	if s.flags&summaryContexts == 0 {
		return
	}
	for range c.Count(c.ULEB(), 1) {
		leaf, frames := 0, c.Count(c.ULEB(), 3)
		if frames == 0 {
			c.Fail("found a context without a function")
		}
		for range frames {
			leaf = lookUp(c, s.names)
			readSite(c, 0)
		}
		s.leaves = append(s.leaves, leaf)
	}
}

func lookUp(c *fileio.Cursor, names []int) int {
	i := c.ULEB()
	if i >= uint64(len(names)) {
		c.Fail("found a reference to name %d of %d", i, len(names))
		return 0
	}
	return names[i]
}

func readSite(c *fileio.Cursor, node int) site { return site{node, c.ULEB(), c.ULEB()} }

// topLevelNames returns the table that a function which was not inlined is named by.
func (s *binarySamples) topLevelNames() []int {
	if s.flags&summaryContexts != 0 {
		return s.leaves
	}
	return s.names
}

func (s *binarySamples) readBodies(c *fileio.Cursor, _ uint64) {
	for c.Left() > 0 {
		head, name := c.ULEB(), lookUp(c, s.topLevelNames())
		if c.Err() != nil {
			return
		}
		node := s.samples.function(topLevel, name)
		s.samples.addHead(node, head)
		s.readBody(c, node, 1)
	}
}

func (s *binarySamples) readBody(c *fileio.Cursor, node int, depth int) {
	if depth > maxInlineDepth {
		c.Fail("found more than %d levels of inlining", maxInlineDepth)
	}
	c.ULEB() // the total
	for n := c.Count(c.ULEB(), 4); n > 0 && c.Err() == nil; n-- {
		s.samples.addLine(readSite(c, node), c.ULEB())
		skipTargets(c)
	}
	for n := c.Count(c.ULEB(), 6); n > 0 && c.Err() == nil; n-- {
		from := readSite(c, node)
		name := lookUp(c, s.names)
		if c.Err() == nil {
			s.readBody(c, s.samples.function(from, name), depth+1)
		}
	}
	if s.flags&summaryVtables != 0 {
		for range c.Count(c.ULEB(), 3) {
			readSite(c, node)
			skipTargets(c)
		}
	}
}

// readMetadata takes the checksums of a profile with pseudo-probes, and the marks on copied samples.
func (s *binarySamples) readMetadata(c *fileio.Cursor, flags uint64) {
	for flags&(metadataProbes|metadataAttributes) != 0 && c.Left() > 0 {
		s.readFunctionMetadata(c, flags, topLevel, 1)
	}
}

func (s *binarySamples) readFunctionMetadata(c *fileio.Cursor, flags uint64, from site, depth int) {
	const unsampled = -2 // no node, and not the top level either
	if depth > maxInlineDepth {
		c.Fail("found more than %d levels of inlining", maxInlineDepth)
	}
	node, sampled := s.samples.byCall[call{from, lookUp(c, s.topLevelNames())}]
	var checksum, attributes uint64
	if flags&metadataProbes != 0 {
		checksum = c.ULEB()
	}
	if flags&metadataAttributes != 0 {
		attributes = c.ULEB()
	}
	if sampled {
		s.samples.nodes[node].Hash = checksum
		s.samples.setAttributes(node, attributes)
	} else {
		node = unsampled
	}
	if s.flags&summaryContexts != 0 {
		return
	}
	for n := c.Count(c.ULEB(), 5); n > 0 && c.Err() == nil; n-- {
		s.readFunctionMetadata(c, flags, readSite(c, node), depth+1)
	}
}

// skipTargets passes over a list of names with counts.
func skipTargets(c *fileio.Cursor) {
	for range 2 * c.Count(c.ULEB(), 2) {
		c.ULEB()
	}
}
