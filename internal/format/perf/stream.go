package perf

import (
	"io"
	"math"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
)

// longestRound bounds the samples that wait, in bytes, for a recording without rounds.
// A round is at most all of perf's buffers, which by default are 512 KiB a processor.
const longestRound = 48 << 20

// A round holds the samples from one of perf's visits to all of its buffers. Every record
// that is no later than one round's latest has come by the end of the next round.
type round struct {
	bodies  []byte
	samples []waitingSample
	latest  uint64
}

type waitingSample struct {
	size   int
	offset int64
	number uint64
}

// readOnce reads a recording that cannot be read again.
func (r *dataReader) readOnce(stream io.Reader, binary func() *elfbin.File) error {
	h := r.header
	const passFile = "pass it as a plain, uncompressed file"
	switch {
	case r.isDirectory():
		return fileio.Errorf(r.path, "found the head of a directory of recordings, which cannot be piped or compressed").Hint("pass the directory")
	case h != nil && (h.data.offset > largestSection || h.attrs.offset > h.data.offset):
		return fileio.Errorf(r.path, "found a recording whose events are not described at its start, which cannot be read from a stream").Hint(passFile)
	}
	start, err := io.ReadAll(io.LimitReader(stream, r.dataOffset()))
	if err != nil {
		return corrupt(r.path, int64(len(start)), "%v", err)
	}
	if h != nil {
		if err := r.readEvents(h, windowOf(r.path, 0, start)); err != nil {
			return err
		}
	}
	if err := r.startCounting(binary, h == nil || h.has(featureBuildIDs)); err != nil {
		return err
	}
	if err := r.countInRounds(stream); err != nil || h == nil {
		return err
	}
	end := h.data.offset + h.data.size
	rest, err := io.ReadAll(io.LimitReader(stream, largestSection))
	if err != nil {
		return corrupt(r.path, int64(end), "%v", err)
	}
	return r.readFeatures(h, windowOf(r.path, end, rest))
}

func (r *dataReader) countInRounds(stream io.Reader) error {
	previous := &round{}
	current := &round{}
	endRound := func() error {
		err := r.countRound(previous)
		previous, current = current, previous
		return err
	}
	err := r.scan(stream, func(rec record) error {
		if err := r.note(rec); err != nil {
			return err
		}
		if rec.kind == recordSample {
			current.latest = max(current.latest, r.timeOfSample(rec.body))
			current.bodies = append(current.bodies, rec.body...)
			current.samples = append(current.samples, waitingSample{len(rec.body), rec.offset, r.number})
		}
		if rec.kind == recordRound || len(current.bodies) > longestRound {
			return endRound()
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.applyChanges(math.MaxUint64)
	if err := endRound(); err != nil {
		return err
	}
	return endRound()
}

func (r *dataReader) timeOfSample(body []byte) uint64 {
	if r.untimed {
		return r.number
	}
	return wordAt(body, r.eventOfSample(body).size(sampleIdentifier|sampleIP|sampleTID))
}

// countRound counts a round's samples, and leaves it empty.
func (r *dataReader) countRound(waiting *round) error {
	if len(waiting.samples) == 0 {
		return nil
	}
	r.applyChanges(waiting.latest)
	bodies := waiting.bodies
	for _, s := range waiting.samples {
		if err := r.count(record{body: bodies[:s.size], offset: s.offset}, s.number); err != nil {
			return err
		}
		bodies = bodies[s.size:]
	}
	*waiting = round{bodies: waiting.bodies[:0], samples: waiting.samples[:0]}
	return nil
}
