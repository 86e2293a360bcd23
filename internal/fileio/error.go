package fileio

import (
	"fmt"
	"strconv"
)

// An Error is a fault in an input: where it is, what was found and wanted, and what to do.
type Error struct {
	Path    string
	Line    int    // from 1; 0 when the fault has no line
	Message string // lower case: what was found, then what was expected
	Remedy  string // may be empty

	cause error
}

// Errorf returns an Error about the file at path as a whole.
func Errorf(path, format string, args ...any) *Error {
	return &Error{Path: path, Message: fmt.Sprintf(format, args...)}
}

// Hint sets the remedy and returns e.
func (e *Error) Hint(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	s := e.Path
	if s == Stdin {
		s = "standard input"
	}
	if e.Line > 0 {
		s += ":" + strconv.Itoa(e.Line)
	}
	s += ": " + e.Message
	if e.Remedy != "" {
		s += "; " + e.Remedy
	}
	return s
}

func (e *Error) Unwrap() error { return e.cause }

// Quote shows a piece of input in a message: quoted, with unprintable bytes
// escaped, and cut short when it is long.
func Quote[T string | []byte](text T) string {
	const most = 80
	if len(text) > most {
		return strconv.Quote(string(text[:most])) + "..."
	}
	return strconv.Quote(string(text))
}
