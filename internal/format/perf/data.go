package perf

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
)

// errNoBinary ends reading when the binary cannot be opened, which whoever opened it reports.
var errNoBinary = errors.New("a perf recording needs its binary")

// ReadData reads perf.data in file or pipe mode, compressed or not. For a directory, as `perf record
// --threads` writes, f is its file named data. Binary returns nil if the binary cannot be opened.
//
// perf writes one processor's records after another's, so a sample can come before the mapping
// that it lies in. A regular file is therefore read twice: for its mappings, then for its samples.
// In a stream, each sample waits until perf's rounds show that all earlier records have come.
func ReadData(f *fileio.File, binary func() *elfbin.File) (*Recording, error) {
	h, err := parseHeader(f.Path, f.Head())
	if err != nil {
		return nil, err
	}
	r := &dataReader{path: f.Path, header: h, metadata: metadata{byID: map[uint64]*event{}, buildIDs: map[string][]string{}}}
	defer r.stopCounting()
	if file := f.Regular(); file != nil {
		err = r.readTwice(file, binary)
	} else {
		err = r.readOnce(f.Reader(), binary)
	}
	if err != nil {
		return nil, err
	}
	return r.finish()
}

type dataReader struct {
	path   string
	header *header // nil in pipe mode
	metadata
	counter *counter
	changes []change // not yet applied

	// number counts the records so far.
	number uint64
	// The kernel reports a loss where it happens, and perf sums up the lost samples again at the end.
	lostRecords, lostSamples uint64

	sample sample // scratch space
}

// records returns a scanner over the records of a stream that stands at the start of its data.
func (r *dataReader) records(data io.Reader) *scanner {
	if r.header == nil {
		return newScanner(r.path, data, pipeHeaderSize)
	}
	return newScanner(r.path, io.LimitReader(data, int64(r.header.data.size)), int64(r.header.data.offset))
}

func (r *dataReader) dataOffset() int64 {
	if r.header == nil {
		return pipeHeaderSize
	}
	return int64(r.header.data.offset)
}

// scan visits the records of the data, and makes sure that they are all there.
func (r *dataReader) scan(data io.Reader, visit func(record) error) error {
	s := r.records(data)
	if err := s.each(visit); err != nil {
		return err
	}
	if h := r.header; h != nil && uint64(s.offset) != h.data.offset+h.data.size {
		return corrupt(r.path, s.offset, "the file ends, want data up to offset %#x", h.data.offset+h.data.size)
	}
	return nil
}

func (r *dataReader) readTwice(file *io.SectionReader, binary func() *elfbin.File) error {
	if r.header != nil {
		whole := window{path: r.path, data: file}
		if err := cmp.Or(r.readEvents(r.header, whole), r.readFeatures(r.header, whole)); err != nil {
			return err
		}
	}
	if err := r.scanAll(file, r.note); err != nil {
		return err
	}
	if err := r.startCounting(binary, false); err != nil {
		return err
	}
	r.applyChanges(math.MaxUint64)
	return r.scanAll(file, func(rec record) error {
		r.number++
		if rec.kind != recordSample {
			return nil
		}
		return r.count(rec, r.number)
	})
}

// scanAll visits the records of a regular file, and of the other files of its directory.
func (r *dataReader) scanAll(file *io.SectionReader, visit func(record) error) error {
	r.number = 0
	if err := r.scan(io.NewSectionReader(file, r.dataOffset(), file.Size()), visit); err != nil {
		return err
	}
	if !r.isDirectory() {
		return nil
	}
	parts, err := partsBeside(r.path)
	if err != nil {
		return err
	}
	for _, path := range parts {
		if err := scanPart(path, visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *dataReader) isDirectory() bool { return r.header != nil && r.header.has(featureDirectory) }

func (r *dataReader) startCounting(binary func() *elfbin.File, tableToCome bool) error {
	file := binary()
	if file == nil {
		return errNoBinary
	}
	r.counter = newCounter(file, r.buildIDs, tableToCome)
	return nil
}

func (r *dataReader) stopCounting() {
	if r.counter != nil {
		r.counter.adder.wait()
	}
}

// applyChanges applies, in the order of their times, the changes up to a time.
func (r *dataReader) applyChanges(upTo uint64) {
	slices.SortStableFunc(r.changes, func(a, b change) int { return cmp.Compare(a.time, b.time) })
	r.counter.pidless = r.pidless
	n := 0
	for ; n < len(r.changes) && r.changes[n].time <= upTo; n++ {
		r.counter.apply(&r.changes[n])
	}
	r.changes = slices.Delete(r.changes, 0, n)
}

// eventOfSample returns the event that a sample belongs to.
func (r *dataReader) eventOfSample(body []byte) *event {
	if len(r.events) == 1 {
		return r.events[0]
	}
	return r.eventOf(r.events[0].idOf(body))
}

// count counts a sample, which is the record with that number.
func (r *dataReader) count(rec record, number uint64) error {
	e := r.eventOfSample(rec.body)
	usable := e.hasStacks() && e.filter() == ""
	if r.stacksOnly && !usable {
		return nil
	}
	if !e.parseSample(rec.body, &r.sample) {
		return corrupt(r.path, rec.offset, "found a sample of %d bytes, which is too short for its fields", len(rec.body))
	}
	if r.untimed {
		r.sample.time = number
	}
	r.counter.add(&r.sample)
	return nil
}

func (r *dataReader) finish() (*Recording, error) {
	if err := r.checkFilters(); err != nil {
		return nil, err
	}
	binary := r.counter.binary
	if r.architecture != "" && family(r.architecture) != family(binary.Arch.Name()) {
		return nil, fileio.Errorf(r.path, "found a recording from a machine of the kind %s, want %s, which %s is built for",
			fileio.Quote(r.architecture), binary.Arch.Name(), binary.Path).Hint("pass the binary that ran")
	}
	r.counter.Lost = max(r.lostRecords, r.lostSamples)
	recording, err := r.counter.finish(r.path)
	if err != nil {
		return nil, err
	}
	for _, e := range r.events {
		if recording.Sampled() && !e.isDummy && e.name != "" {
			recording.AddEvent(eventLabel(e.name))
		}
	}
	return recording, nil
}

// eventLabel spells an event as `perf script` does, and so as perf2bolt does in fdata's first line.
func eventLabel(name string) string { return strings.Join(strings.Fields(name), "_") + ":" }
