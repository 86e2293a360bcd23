package pprof

import (
	"bytes"
	"strconv"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

const preprocessedHeader = "GO PREPROFILE V1"

// AddPreprocessed reads what `go tool preprofile` writes: a header, and then three lines for each call.
//
//	CALLER
//	CALLEE
//	OFFSET WEIGHT
//
// Such a file has no samples, so the weight of the calls to a function stands in for them.
func (s *Sum) AddPreprocessed(f *fileio.File) error {
	const (
		again = "write it again with `go tool preprofile`"
		// mostBytes is a hundred times the size that the profile of Go's own compiler has in this form.
		mostBytes = 32 << 20
	)
	// A frame without a symbol has an empty name, so blank lines count here, and Lines would skip them.
	content, err := f.Text(mostBytes, again)
	if err != nil {
		return err
	}
	lines := bytes.Split(bytes.TrimSpace([]byte(content)), []byte("\n"))
	line := func(i int) string { return string(bytes.TrimSpace(lines[i])) }
	fail := func(i int, format string, args ...any) error {
		err := fileio.Errorf(f.Path, format, args...).Hint(again)
		err.Line = i + 1
		return err
	}
	if line(0) != preprocessedHeader {
		return fail(0, "found the header %s, want %q", fileio.Quote(line(0)), preprocessedHeader)
	}
	if len(lines) == 1 {
		return fileio.Errorf(f.Path, "found a profile without calls, want that of a busy program").Hint("record it again, under load")
	}
	if s.unit == "" {
		s.start("count")
		s.preprocessed = true
	}
	seen := map[counts.Call]bool{}
	for i := 1; i < len(lines); i += 3 {
		if i+2 >= len(lines) {
			return fail(len(lines)-1, "found the end of the file within a call, want a caller, a callee, and an offset with a weight")
		}
		offset, weight, ok := parseNumbers(lines[i+2])
		if !ok {
			return fail(i+2, "found %s, want an offset and a weight, as in \"3 1000\"", fileio.Quote(line(i+2)))
		}
		call := counts.Call{Caller: line(i), Callee: line(i + 1), Offset: offset}
		if seen[call] {
			return fail(i, "found a second entry for the call of %s, want one, as the compiler does", fileio.Quote(call.Callee))
		}
		seen[call] = true
		s.addPreprocessed(call, weight)
	}
	return nil
}

func parseNumbers(line []byte) (offset int, weight uint64, ok bool) {
	fields := bytes.Fields(line)
	if len(fields) != 2 {
		return 0, 0, false
	}
	offset, err := strconv.Atoi(string(fields[0]))
	weight, ok = fileio.ParseCount(fields[1])
	return offset, weight, ok && err == nil && weight < 1<<63
}

func (s *Sum) addPreprocessed(call counts.Call, weight uint64) {
	if weight == 0 {
		return
	}
	calls := s.callsIn(executable{})
	calls[call] = counts.Add(calls[call], weight)
	s.places[call.Caller], s.places[call.Callee] = counts.Place{}, counts.Place{}
	s.addSamples([]frame{{name: call.Callee}, {name: call.Caller}}, weight)
}
