// Package preagg reads and writes BOLT's pre-aggregated profiles.
//
// Each line is one record. Addresses are hexadecimal and counts decimal:
//
//	B from to count [mispredicted]       a taken branch
//	T from to end count [mispredicted]   a taken branch, then a straight run from to up to end
//	R from to end count [mispredicted]   the same, where the branch is a return
//	F start end count                    a straight run
//	f start end count                    one that was entered from another function
//	r start end count                    one that was entered by a return from another object
//	S address count                      a plain sample
//	E name                               the event that was sampled
//
// An address may carry a prefix that names its object: a build-id, or X for an
// unknown one, as in X:7f3a10. Without a prefix it is the main binary's. The values
// that stand in for an address in a [branch.Record] may be spelled -1, -2 and -3.
package preagg

import (
	"bufio"
	"io"
	"slices"
	"strconv"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/parallel"
)

// Write writes a set so that reading it gives the same records. LLVM 22 reads the result,
// unless a record has both a run and mispredictions.
func Write(w io.Writer, set *branch.Set) error {
	out := bufio.NewWriter(w) // it keeps its first error for Flush
	put := func(line []byte) { _, _ = out.Write(append(line, '\n')) }
	for _, event := range set.Events {
		put([]byte("E " + event))
	}
	// Records are spelled on all cores, some at a time, so that memory does not grow with their number.
	const recordsPerPart, partsAtOnce = 4096, 8
	var texts [partsAtOnce][]byte
	for records := range slices.Chunk(set.Records, recordsPerPart*partsAtOnce) {
		parts := slices.Collect(slices.Chunk(records, recordsPerPart))
		parallel.For(len(parts), func(i int) { texts[i] = appendRecords(texts[i][:0], parts[i]) })
		for _, text := range texts[:len(parts)] {
			_, _ = out.Write(text)
		}
	}
	for _, s := range set.Samples {
		line := append(out.AvailableBuffer(), 'S')
		line = appendAddress(line, s.Addr, false)
		put(appendCount(line, s.Count))
	}
	return out.Flush()
}

func letterOf(r *branch.Record) byte {
	switch {
	case r.Return:
		return 'R'
	case !r.HasRun():
		return 'B'
	case r.HasBranch() || r.Mispredicted > 0:
		return 'T'
	case r.From == branch.FromOutside:
		return 'f'
	case r.From == branch.FromReturn:
		return 'r'
	}
	return 'F'
}

func appendRecords(text []byte, records []branch.Record) []byte {
	for i := range records {
		text = append(appendRecord(text, &records[i]), '\n')
	}
	return text
}

func appendRecord(line []byte, r *branch.Record) []byte {
	letter := letterOf(r)
	line = append(line, letter)
	if letter == 'B' || letter == 'T' || letter == 'R' {
		line = appendAddress(line, r.From, r.Foreign&branch.From != 0)
	}
	line = appendAddress(line, r.To, r.Foreign&branch.To != 0)
	if letter != 'B' {
		line = appendAddress(line, r.End, r.Foreign&branch.End != 0)
	}
	line = appendCount(line, r.Count)
	if letter == 'B' || r.Mispredicted > 0 {
		line = appendCount(line, r.Mispredicted)
	}
	return line
}

func appendAddress(line []byte, addr uint64, foreign bool) []byte {
	line = append(line, ' ')
	if foreign {
		line = append(line, "X:"...)
	}
	return strconv.AppendUint(line, addr, 16)
}

func appendCount(line []byte, n uint64) []byte { return strconv.AppendUint(append(line, ' '), n, 10) }
