package perf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	"github.com/pgogate/pgogate/internal/fileio"
)

// The types of record that matter here.
const (
	recordMmap         = 1
	recordLost         = 2
	recordComm         = 3
	recordFork         = 7
	recordSample       = 9
	recordMmap2        = 10
	recordLostSamples  = 13
	recordAttr         = 64
	recordTracingData  = 66
	recordBuildID      = 67
	recordRound        = 68
	recordAuxtraceInfo = 70
	recordAuxtrace     = 71
	recordFeature      = 80
	recordCompressed   = 81
	recordCompressed2  = 83
)

const recordHeaderSize = 8

// A record is valid until the next one is read.
type record struct {
	kind uint32
	misc uint16
	body []byte // what follows the header
	// offset is where it starts in its file, or where the compressed record does that holds its end.
	offset int64
}

// corrupt returns the error for damage at an offset.
func corrupt(path string, offset int64, format string, args ...any) *fileio.Error {
	return fileio.Errorf(path, "offset %#x: %s", offset, fmt.Sprintf(format, args...)).
		Hint("the recording is cut off or corrupt: copy or record it again")
}

// A scanner cuts a stream into records.
type scanner struct {
	path   string
	in     *bufio.Reader
	offset int64
}

func newScanner(path string, r io.Reader, offset int64) *scanner {
	const bufferSize = 256 << 10 // several of the longest record, and still within the processor's cache
	return &scanner{path, bufio.NewReaderSize(r, bufferSize), offset}
}

// next returns the next record, or io.EOF if the stream ends before one starts.
func (s *scanner) next() (record, error) {
	header, err := s.in.Peek(recordHeaderSize)
	if len(header) == 0 && errors.Is(err, io.EOF) {
		return record{}, io.EOF
	}
	if err != nil {
		return record{}, s.failed(err)
	}
	if string(header) == "[ perf record:"[:recordHeaderSize] {
		return record{}, corrupt(s.path, s.offset, "found one of perf's messages, want a record").Hint("record it again, and keep standard error out of the file")
	}
	size := int(le.Uint16(header[6:]))
	if size < recordHeaderSize {
		return record{}, corrupt(s.path, s.offset, "found a record of %d bytes, want at least %d", size, recordHeaderSize)
	}
	data, err := s.in.Peek(size)
	if err != nil {
		return record{}, s.failed(err)
	}
	r := record{kind: le.Uint32(data), misc: le.Uint16(data[4:]), body: data[recordHeaderSize:], offset: s.offset}
	_, _ = s.in.Discard(size) // it has just been peeked at
	s.offset += int64(size)
	return r, nil
}

func (s *scanner) failed(err error) error {
	if known, ok := errors.AsType[*fileio.Error](err); ok {
		return known
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return corrupt(s.path, s.offset, "the data ends in the middle of a record")
	}
	return corrupt(s.path, s.offset, "%v", err)
}

// skipPayload passes over the data that follows two types of record, and that their size leaves out.
func (s *scanner) skipPayload(r record) error {
	var size uint64
	switch {
	case r.kind == recordTracingData && len(r.body) >= 4:
		size = (uint64(le.Uint32(r.body)) + 7) &^ 7
	case r.kind == recordAuxtrace:
		size = wordAt(r.body, 0)
	default:
		return nil
	}
	n, err := io.CopyN(io.Discard, s.in, int64(min(size, math.MaxInt64)))
	if err != nil {
		return s.failed(err)
	}
	s.offset += n
	return nil
}

// each visits the records in order, with those in place of the compressed records that they were packed in.
func (s *scanner) each(visit func(record) error) error {
	pieces := &pieces{scanner: s, visit: visit}
	pieces.advance()
	if pieces.err == nil {
		if err := pieces.expand(); err != nil {
			return err
		}
	}
	if errors.Is(pieces.err, io.EOF) {
		return nil
	}
	return pieces.err
}

// pieces joins the content of a file's compressed records, and visits the other records that lie between.
type pieces struct {
	*scanner
	visit func(record) error
	rest  []byte // of the current piece
	start int64  // its offset
	err   error
}

// advance moves to the next piece, or sets err.
func (p *pieces) advance() {
	for len(p.rest) == 0 && p.err == nil {
		var r record
		r, p.err = p.next()
		p.start = r.offset
		switch {
		case p.err != nil:
		case r.kind == recordCompressed:
			p.rest = r.body
		case r.kind == recordCompressed2:
			f := fields{rest: r.body}
			p.rest = f.take(f.word(), 1)
			if f.short {
				p.err = corrupt(p.path, r.offset, "found more compressed data than its record holds")
			}
		default:
			p.err = p.visit(r)
			if p.err == nil {
				p.err = p.skipPayload(r)
			}
		}
	}
}

func (p *pieces) Read(buffer []byte) (int, error) {
	p.advance()
	if p.err != nil {
		return 0, p.err
	}
	n := copy(buffer, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

// expand visits the records in the pieces. They are one zstd frame, which perf never closes.
func (p *pieces) expand() error {
	const maxWindow = 128 << 20 // that of zstd's highest level
	decoder, err := zstd.NewReader(p, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	inner := newScanner(p.path, openFrame{decoder}, 0)
	for {
		inner.offset = p.start
		r, err := inner.next()
		outerFailed := p.err != nil && !errors.Is(p.err, io.EOF)
		if outerFailed || errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := p.visit(r); err != nil {
			return err
		}
	}
}

// An openFrame reads a zstd frame that ends without being closed.
type openFrame struct{ io.Reader }

func (f openFrame) Read(buffer []byte) (int, error) {
	n, err := f.Reader.Read(buffer)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}
