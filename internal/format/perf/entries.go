package perf

import (
	"bytes"

	"github.com/pgogate/pgogate/internal/fileio"
)

// parseStack reads the entries on a line into r.stack, and returns what comes before the first.
// It leaves out those of a path that the processor speculated on wrongly.
func (r *scriptReader) parseStack(line []byte) (prefix []byte, found bool) {
	r.stack = r.stack[:0]
	for rest := line; len(rest) > 0; {
		if isBlank(rest[0]) {
			rest = rest[1:]
			continue
		}
		e, after, ok := cutEntry(rest)
		next := skipColumn(after)
		if ok && !found {
			prefix, found = line[:len(line)-len(rest)], true
		}
		switch {
		case ok && !bytes.HasSuffix(after[:len(after)-len(next)], []byte("/SPEC_WRONG_PATH")):
			r.stack = append(r.stack, e)
		case !ok && rest[0] == '0' && found:
			r.Fail("found %s among the branches, want 0xFROM/0xTO", fileio.Quote(rest)).Hint("the line is cut off or damaged: print it again")
		}
		rest = next
	}
	return prefix, found
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func skipColumn(text []byte) []byte {
	for len(text) > 0 && !isBlank(text[0]) {
		text = text[1:]
	}
	return text
}

// cutEntry reads 0xFROM/0xTO and the flag that may follow. If text starts otherwise, it is all left.
func cutEntry(text []byte) (e entry, rest []byte, ok bool) {
	e.from, rest, ok = cutAddress(text)
	if !ok || len(rest) == 0 || rest[0] != '/' {
		return e, text, false
	}
	e.to, rest, ok = cutAddress(rest[1:])
	if !ok {
		return e, text, false
	}
	e.mispredicted = bytes.HasPrefix(rest, []byte("/M"))
	return e, rest, true
}

// cutAddress reads 0xADDRESS, and the (PATH) that may follow with slashes and blanks of its own.
func cutAddress(text []byte) (addr uint64, rest []byte, ok bool) {
	if len(text) < 3 || text[0] != '0' || text[1]|0x20 != 'x' {
		return 0, nil, false
	}
	end := 2
	for end < len(text) && text[end] > '/' { // which ends at a slash, a bracket or a blank
		end++
	}
	addr, ok = fileio.ParseHex(text[:end])
	rest = text[end:]
	if len(rest) > 0 && rest[0] == '(' {
		closing := bytes.Index(rest, []byte(")/"))
		rest = rest[closing+1:]
	}
	return addr, rest, ok
}
