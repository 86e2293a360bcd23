// Package profdata reads the profiles that LLVM's compilers take: instrumentation
// profiles as text, indexed (versions 4 to 14) or raw (9 to 11), and sample
// profiles as text or binary. It tells them apart by content.
//
// [Scan] streams the records of one file as they are stored. A [Sum] adds up any
// number of files in memory. Value profiles and coverage bitmaps are skipped.
package profdata

import (
	"bytes"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

// Scan calls visit for each record of f, and fills in h before the first. The
// record and its slices are reused, so visit must copy what it keeps.
func Scan(f *fileio.File, h *counts.Header, visit func(*counts.Record)) error {
	r := reader{Header: h, visit: visit}
	if err := r.read(f); err != nil {
		return err
	}
	r.samples.each(visit)
	return nil
}

// A reader hands instrumentation records to visit at once. Samples are gathered,
// because any line may come again.
type reader struct {
	*counts.Header
	visit   func(*counts.Record)
	record  counts.Record
	samples sampleTree
}

const (
	indexedMagic      = "\xfflprofi\x81"
	raw64Magic        = "\x81rforpl\xff"
	raw32Magic        = "\x81Rforpl\xff"
	bigEndianPrefix   = "\xfflprof"
	extensibleMagic   = "\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8"
	plainSamplesMagic = "\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8"
)

func (r *reader) read(f *fileio.File) error {
	if f.Kind != fileio.Profdata {
		return f.Unexpected("an LLVM profile (.profdata, .profraw, their text form or a sample profile)")
	}
	var decode func(*fileio.Cursor)
	switch magic := f.Head()[:min(8, len(f.Head()))]; string(magic) {
	case indexedMagic:
		decode = r.readIndexed
	case raw64Magic, raw32Magic:
		decode = r.readRaw
	case extensibleMagic, plainSamplesMagic:
		decode = r.readBinarySamples
	default:
		if bytes.HasPrefix(magic, []byte(bigEndianPrefix)) {
			return fileio.Errorf(f.Path, "found a raw profile of a big-endian machine, want a little-endian one").Hint(mergeIt)
		}
		return r.readText(f.Lines())
	}
	data, err := f.Bytes()
	if err != nil {
		return err
	}
	c := fileio.NewCursor(f.Path, "", data)
	decode(c)
	return c.Err()
}

const mergeIt = "convert it with `llvm-profdata merge --text`, using the LLVM that wrote it"
