package profdata

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

// readText reads either text format. An instrumentation profile is
//
//	:ir                  any header lines
//	main                 for each function: its name,
//	1234                 hash,
//	2                    number of counters
//	1                    and counters;
//	50
//	$1                   optionally a bitmap, a byte a line;
//	0x3
//	1                    optionally value profiles
//	...
func (r *reader) readText(lines *fileio.Lines) error {
	t := text{lines}
	switch {
	case !t.Scan():
	case sampleHead.Match(t.Line()):
		r.readSampleText(lines)
	default:
		r.readCounterText(t)
	}
	return t.Err()
}

// sampleHead matches NAME:TOTAL:HEAD, which starts a sample profile.
var sampleHead = regexp.MustCompile(`^[^:].*:\d+:\d+$`)

func (r *reader) readCounterText(t text) {
	r.Level = counts.FrontEnd
	for more := t.header(r.Header); more; {
		if t.item()[0] == ':' { // files joined with cat
			again := counts.Header{Level: counts.FrontEnd}
			more = t.header(&again)
			if again != *r.Header {
				t.Fail("found a second header that differs from the first").Hint("join only profiles of one build")
			}
			continue
		}
		t.counters(&r.record)
		if t.Err() != nil {
			return
		}
		r.visit(&r.record)
		more = t.Scan() && t.skipBitmap() && t.skipValues()
	}
}

// text reads one item a line. Its methods that return a bool start on the current
// line, end on the first line that is not theirs, and report whether there is one.
type text struct{ *fileio.Lines }

func (t text) item() []byte {
	line := t.Line()
	for len(line) > 1 && (line[0] == ' ' || line[0] == '\t') {
		line = line[1:]
	}
	return line
}

// next returns the next line, which must exist.
func (t text) next(what string) []byte {
	if !t.Scan() {
		t.Fail("found the end of the file, want %s", what).Hint("the file is cut off: write it again")
		return nil
	}
	return t.item()
}

func (t text) number(what string) uint64 { return t.Count(t.next(what), what) }

// skip passes over n lines.
func (t text) skip(n uint64, what string) {
	for ; n > 0 && t.next(what) != nil; n-- {
		continue
	}
}

func (t text) header(h *counts.Header) bool {
	for t.item()[0] == ':' {
		switch strings.ToLower(string(t.item()[1:])) {
		case "ir", "csir":
			h.Level = counts.IR
		case "fe":
			h.Level = counts.FrontEnd
		case "entry_first":
			h.EntryFirst = true
		case "not_entry_first":
			h.EntryFirst = false
		case "instrument_loop_entries":
			h.LoopEntries = true
		case "single_byte_coverage":
			h.CoverageOnly = true
		case "temporal_prof_traces":
			traces := t.number("the number of traces")
			t.number("the number of traces seen")
			t.skip(traces, "a trace")
			t.skip(traces, "a trace") // each has two lines
		default:
			t.Fail("found the header %s, want one such as :ir or :fe", fileio.Quote(t.item())).
				Hint("if a newer LLVM wrote it, update pgogate")
		}
		if !t.Scan() {
			return false
		}
	}
	return true
}

func (t text) counters(rec *counts.Record) {
	rec.Name = append(rec.Name[:0], t.item()...)
	hash := t.next("a function's hash")
	if len(hash) > 2 && hash[1]|0x20 == 'x' {
		rec.Hash = t.Hex(hash, "a function's hash")
	} else {
		rec.Hash = t.Count(hash, "a function's hash")
	}
	n := t.number("the number of counters")
	if n == 0 {
		t.Fail("function %s has no counters, want at least one", fileio.Quote(rec.Name)).Hint("write the profile again")
	}
	for rec.Counts = rec.Counts[:0]; n > 0 && t.Err() == nil; n-- {
		rec.Counts = append(rec.Counts, t.number("a counter"))
	}
}

func (t text) skipBitmap() bool {
	size, ok := bytes.CutPrefix(t.item(), []byte("$"))
	if !ok {
		return true
	}
	n, ok := fileio.ParseCount(bytes.TrimSpace(size))
	if !ok {
		return true // a name, as Swift's are
	}
	for ; n > 0 && t.Err() == nil; n-- {
		t.Hex(t.next("a byte of the bitmap"), "a byte of the bitmap")
	}
	return t.Scan()
}

// skipValues passes over value profiles, which start with a number where a name is due.
func (t text) skipValues() bool {
	kinds, ok := fileio.ParseCount(t.item())
	if !ok {
		return true
	}
	if kinds == 0 || kinds > valueKinds {
		t.Fail("found %d, want a function's name or 1 to %d kinds of value", kinds, valueKinds).
			Hint("check the number of counters of the function before it")
	}
	for ; kinds > 0 && t.Err() == nil; kinds-- {
		t.number("a kind of value")
		for sites := t.number("the number of sites"); sites > 0 && t.Err() == nil; sites-- {
			for values := t.number("the number of values"); values > 0 && t.Err() == nil; values-- {
				_, count := cutLast(t.next("VALUE:COUNT"))
				t.Count(count, "a value's count")
			}
		}
	}
	return t.Scan()
}

// cutLast splits at the last colon, since names may hold colons too. Without one,
// after is empty.
func cutLast(s []byte) (before, after []byte) {
	i := bytes.LastIndexByte(s, ':')
	if i < 0 {
		return s, nil
	}
	return s[:i], s[i+1:]
}
