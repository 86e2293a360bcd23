package perf

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
)

const (
	magic          = "PERFILE2"
	pipeHeaderSize = 16
	fileHeaderSize = 104
	// largestSection bounds what is read into memory. A table of 100,000 build-ids has 20 MB.
	largestSection = 128 << 20
)

// The features that matter here. Each is a section after the data, or a record in pipe mode.
const (
	featureBuildIDs     = 2
	featureArchitecture = 6
	featureEventNames   = 12
	featureDirectory    = 24
)

// A section is a part of a file.
type section struct{ offset, size uint64 }

func sectionAt(data []byte) section { return section{le.Uint64(data), le.Uint64(data[8:])} }

// A header says where the parts of a file-mode recording are.
type header struct {
	attrSize    uint64
	attrs, data section
	features    [32]byte // a bit for each
}

func (h *header) has(feature int) bool { return h.features[feature/8]>>(feature%8)&1 != 0 }

// parseHeader reads the start of a file. It returns nil for pipe mode, where all comes in records.
func parseHeader(path string, head []byte) (*header, error) {
	if !bytes.HasPrefix(head, []byte(magic)) {
		return nil, fileio.Errorf(path, "found perf.data from a big-endian machine or from before Linux 3.4, want one that starts with %s", magic).Hint(printStacks)
	}
	size := wordAt(head, 8)
	if size == pipeHeaderSize {
		return nil, nil
	}
	if len(head) < fileHeaderSize {
		return nil, corrupt(path, int64(len(head)), "the file ends in its header")
	}
	if size != fileHeaderSize {
		return nil, corrupt(path, 8, "found a header of %d bytes, want %d or %d", size, pipeHeaderSize, fileHeaderSize)
	}
	h := &header{attrSize: le.Uint64(head[16:]), attrs: sectionAt(head[24:]), data: sectionAt(head[40:]), features: [32]byte(head[72:])}
	switch {
	case h.data.size == 0:
		return nil, fileio.Errorf(path, "found a recording that was never finished: perf was killed, or is still running").
			Hint("record it again, and stop perf with SIGINT or let the program end")
	case h.data.offset < fileHeaderSize, (h.data.offset|h.data.size)>>62 != 0:
		return nil, corrupt(path, 40, "found %d bytes of data at offset %#x", h.data.size, h.data.offset)
	}
	return h, nil
}

// A window is as much of a file as can be read at any offset: all of it, or a part that a stream has passed.
type window struct {
	path  string
	start uint64 // the file's offset of the first byte
	data  *io.SectionReader
}

func windowOf(path string, start uint64, data []byte) window {
	return window{path, start, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))}
}

func (w window) read(s section, what string) ([]byte, error) {
	if s.size == 0 {
		return nil, nil
	}
	at := s.offset - w.start
	have := uint64(w.data.Size())
	if s.size > largestSection || at > have || s.size > have-at {
		return nil, corrupt(w.path, int64(s.offset), "found no room for %s, of %d bytes", what, s.size)
	}
	data := make([]byte, s.size)
	if _, err := w.data.ReadAt(data, int64(at)); err != nil {
		return nil, corrupt(w.path, int64(s.offset), "cannot read %s (%v)", what, err)
	}
	return data, nil
}

// metadata is what a recording says about its samples.
type metadata struct {
	events       []*event
	byID         map[uint64]*event
	buildIDs     map[string][]string // by path
	architecture string
	// stacksOnly says that some event has branch stacks, so that the others' samples do not count.
	stacksOnly bool
	// untimed says that some records have no time. Their numbers in the file then stand in for all.
	untimed bool
	// pidless says that some samples do not name their process.
	pidless bool
}

func (m *metadata) addEvent(attr, ids []byte) {
	e := parseEvent(attr)
	m.events = append(m.events, e)
	m.stacksOnly = m.stacksOnly || e.hasStacks()
	m.untimed = m.untimed || !e.has(sampleTime) || !e.hasTrailer
	m.pidless = m.pidless || !e.has(sampleTID)
	for ; len(ids) >= 8; ids = ids[8:] {
		m.byID[le.Uint64(ids)] = e
	}
}

// eventOf returns the event with an id. What perf makes up itself has none, and goes by the first.
func (m *metadata) eventOf(id uint64) *event {
	if e, ok := m.byID[id]; ok {
		return e
	}
	return m.events[0]
}

// readEvents reads the attrs, each of which ends with the section of its ids.
func (m *metadata) readEvents(h *header, w window) error {
	const (
		sectionSize = 16
		mostEvents  = 1 << 12 // all tracepoints of a kernel are about 2,000
	)
	if h.attrSize <= sectionSize || h.attrSize > h.attrs.size || h.attrs.size/h.attrSize > mostEvents {
		return corrupt(w.path, 16, "found %d bytes of events with %d each", h.attrs.size, h.attrSize)
	}
	attrs, err := w.read(h.attrs, "the list of events")
	if err != nil {
		return err
	}
	for size := int(h.attrSize); len(attrs) >= size; attrs = attrs[size:] {
		ids, err := w.read(sectionAt(attrs[size-sectionSize:]), "an event's ids")
		if err != nil {
			return err
		}
		m.addEvent(attrs[:size-sectionSize], ids)
	}
	return nil
}

// readFeatures reads the sections that the table after the data lists, one for each bit that is set.
func (m *metadata) readFeatures(h *header, w window) error {
	at := section{h.data.offset + h.data.size, 16}
	for feature := range featureEventNames + 1 {
		if !h.has(feature) {
			continue
		}
		entry, err := w.read(at, "the table that follows the data")
		if err != nil {
			return err
		}
		at.offset += at.size
		if feature != featureBuildIDs && feature != featureArchitecture && feature != featureEventNames {
			continue
		}
		data, err := w.read(sectionAt(entry), "a section of the header")
		if err != nil {
			return err
		}
		if err := m.addFeature(w.path, uint64(feature), data); err != nil {
			return err
		}
	}
	return nil
}

func (m *metadata) addFeature(path string, feature uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	c := fileio.NewCursor(path, fmt.Sprint("feature ", feature), data)
	text := func() string { return cString(c.Bytes(uint64(c.U32()))) }
	switch feature {
	case featureBuildIDs:
		for c.Left() > 0 {
			c.U32() // the type
			misc := c.U16()
			m.addBuildID(misc, c.Bytes(uint64(c.U16())-recordHeaderSize))
		}
	case featureArchitecture:
		m.architecture = text()
	case featureEventNames:
		count := c.U32()
		attrSize := c.U32()
		for _, e := range m.events[:min(uint64(count), uint64(len(m.events)))] {
			c.Bytes(uint64(attrSize))
			ids := c.U32()
			e.name = text()
			c.Bytes(8 * uint64(ids))
		}
	}
	return c.Err()
}

// addBuildID reads the body of a build-id record: a pid, 20 bytes, their number, padding and a path.
func (m *metadata) addBuildID(misc uint16, body []byte) {
	const (
		hasLength = 0x8000
		pathAt    = 28
	)
	if len(body) < pathAt {
		return
	}
	id := body[4:24]
	if misc&hasLength != 0 {
		id = id[:min(len(id), int(body[24]))]
	}
	path := cString(body[pathAt:])
	if trimID(string(id)) != "" && !slices.Contains(m.buildIDs[path], string(id)) {
		m.buildIDs[path] = append(m.buildIDs[path], string(id))
	}
}

func cString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

// family returns the same word for all the names that go for one kind of processor.
func family(architecture string) string {
	switch {
	case strings.HasPrefix(architecture, "x86"), strings.HasSuffix(architecture, "86"), architecture == "amd64":
		return "x86"
	case architecture == "aarch64", architecture == "arm64":
		return "arm64"
	}
	return architecture
}
