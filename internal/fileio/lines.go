package fileio

import (
	"bufio"
	"errors"
	"io"
	"math"
	"math/bits"
)

// Lines reads the lines of a text that mean something: blank lines and lines
// that start with # are skipped, and line endings and trailing blanks are
// removed. Indentation stays.
//
// It keeps the first error, whether from reading or from [Lines.Fail], and Scan
// is false from then on. So a parser reads a record's fields without checking
// each, and returns [Lines.Err] at the end.
type Lines struct {
	file   *File
	reader *bufio.Reader
	raw    []byte // the current line as it was read
	line   []byte
	fields [][]byte
	number int
	err    *Error
}

// Lines starts reading the file as text.
func (f *File) Lines() *Lines {
	return &Lines{file: f, reader: bufio.NewReaderSize(asText(f.content), headSize)}
}

// Scan moves to the next line. It is false at the end and after an error.
func (l *Lines) Scan() bool {
	for l.err == nil && l.next() {
		l.number++
		l.line = clean(l.raw)
		if len(l.line) > 0 {
			return true
		}
	}
	return false
}

// next reads a line into raw. It does not use a bufio.Scanner, which searches a long line
// from its start after every read, and so takes seconds to refuse a file without line breaks.
func (l *Lines) next() bool {
	l.raw = l.raw[:0]
	for {
		part, err := l.reader.ReadSlice('\n')
		l.raw = append(l.raw, part...)
		switch {
		case len(l.raw) > MaxLine:
			l.number++
			l.Fail("line is longer than %d MiB", MaxLine>>20).Hint("check that this is a text file with its line breaks intact")
			return false
		case err == nil, errors.Is(err, io.EOF):
			return len(l.raw) > 0
		case !errors.Is(err, bufio.ErrBufferFull):
			l.err = l.file.failed(err)
			return false
		}
	}
}

// clean returns what a line says: nothing, for a comment.
func clean(line []byte) []byte {
	for n := len(line); n > 0 && (isBlank(line[n-1]) || line[n-1] == '\r' || line[n-1] == '\n'); n-- {
		line = line[:n-1]
	}
	for _, c := range line {
		if c == '#' {
			return nil
		}
		if !isBlank(c) {
			break
		}
	}
	return line
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// Line returns the current line. It is valid until the next Scan.
func (l *Lines) Line() []byte { return l.line }

// Number returns the current line's number, from 1.
func (l *Lines) Number() int { return l.number }

// Fields splits the current line at blanks, up to a # that follows a blank. There
// is at least one field. They are valid until the next Scan.
func (l *Lines) Fields() [][]byte {
	fields := l.fields[:0]
	line := l.line
	for i := 0; i < len(line); i++ {
		if isBlank(line[i]) {
			continue
		}
		if line[i] == '#' {
			break
		}
		start := i
		for i < len(line) && !isBlank(line[i]) {
			i++
		}
		fields = append(fields, line[start:i])
	}
	l.fields = fields
	return fields
}

// Fail records an error on the current line, unless there is one already. The
// result is for adding a remedy with [Error.Hint].
func (l *Lines) Fail(format string, args ...any) *Error {
	e := Errorf(l.file.Path, format, args...)
	e.Line = l.number
	if l.err == nil {
		l.err = e
	}
	return e
}

// Malformed fails on a line that does not have the shape want.
func (l *Lines) Malformed(want string) {
	l.Fail("found %s, want %s", Quote(l.line), want).Hint(damaged)
}

const damaged = "the line may be cut off or run together with another: write the file again"

// Err returns the first error.
func (l *Lines) Err() error {
	if l.err == nil {
		return nil
	}
	return l.err
}

// Hex parses a hexadecimal field. What names it in the error, as in "address".
func (l *Lines) Hex(field []byte, what string) uint64 {
	n, ok := ParseHex(field)
	if !ok {
		l.Fail("%s is %s, want a hexadecimal number of at most 64 bits", what, Quote(field)).Hint(damaged)
	}
	return n
}

// Count parses a decimal field. What names it in the error, as in "count".
func (l *Lines) Count(field []byte, what string) uint64 {
	n, ok := ParseCount(field)
	if !ok {
		l.Fail("%s is %s, want a whole number from 0 to 2^64-1", what, Quote(field)).
			Hint("the line is damaged or a counter overflowed: write the file again")
	}
	return n
}

// Add returns a+b, and fails if the sum of a file's counts leaves 64 bits.
func (l *Lines) Add(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	if carry != 0 {
		l.Fail("the counts add up to more than 2^64-1").Hint("a counter is corrupt: record the profile again")
	}
	return sum
}

// ParseHex parses a hexadecimal number in either case, with or without 0x.
//
// Profiles are little else but numbers. With ParseHex and [ParseCount] in place of
// strconv.ParseUint, reading LLVM's pre-aggregated profile takes 36% less time.
func ParseHex(s []byte) (n uint64, ok bool) {
	if len(s) > 2 && s[0] == '0' && s[1]|0x20 == 'x' {
		s = s[2:]
	}
	for _, c := range s {
		digit := hexDigits[c]
		if digit == 0 || n>>60 != 0 {
			return 0, false
		}
		n = n<<4 | uint64(digit-1)
	}
	return n, len(s) > 0
}

// hexDigits holds each digit's value plus one, and 0 for other bytes.
var hexDigits = func() (table [256]uint8) {
	for i := range uint8(16) {
		table["0123456789abcdef"[i]] = i + 1
		table["0123456789ABCDEF"[i]] = i + 1
	}
	return table
}()

// ParseCount parses a decimal number without a sign.
func ParseCount(s []byte) (n uint64, ok bool) {
	const safeDigits = 19 // so many always fit 64 bits
	for i, c := range s {
		digit := uint64(c - '0')
		if digit > 9 {
			return 0, false
		}
		if i >= safeDigits && n > (math.MaxUint64-digit)/10 {
			return 0, false
		}
		n = n*10 + digit
	}
	return n, len(s) > 0
}
