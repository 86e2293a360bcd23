// Package symbol turns linker symbols into names for people, and into keys that
// survive a rebuild.
//
// [Key] is the one normaliser. It has a rule for each [Language], and tells the language
// from the name. A caller that knows the language calls [Language.Key] instead.
package symbol

import (
	"strings"
	"unicode/utf8"

	"github.com/ianlancetaylor/demangle"

	"github.com/pgogate/pgogate/internal/text"
)

// Demangle returns the source-level form of a C++ or Rust symbol, and any other
// name as it is. It is slow: call it only for what is printed.
func Demangle(name string) string {
	const log2MaxLength = 14 // a short symbol can demangle to megabytes
	return demangle.Filter(name, demangle.MaxLength(log2MaxLength))
}

// Display is Demangle for a report: without a profile's source-path prefix, and
// cut to a length that fits a line or two.
func Display(name string) string {
	const most = 160
	_, name = SplitPath(name)
	name = Demangle(name)
	if len(name) > most {
		return cut(name, most) + "…"
	}
	return name
}

// cut returns at most n bytes of s, ending between characters.
func cut(s string, n int) string {
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// SplitPath splits the "path;name" under which LLVM's profiles file a static
// function. Before LLVM 18 the separator was a colon. One inside brackets belongs
// to the name, as in Rust's "[u8; 4]" and Go's "struct { a int; b int }".
func SplitPath(name string) (path, rest string) {
	if i := lastOutsideBrackets(name, ';'); i >= 0 {
		return name[:i], name[i+1:]
	}
	i := lastOutsideBrackets(name, ':')
	if i <= 0 || name[i-1] == ':' {
		return "", name
	}
	if !strings.Contains(name[:i], ".") { // no source file, as in Go's "type:.eq.main.T"
		return "", name
	}
	return name[:i], name[i+1:]
}

// lastOutsideBrackets returns the index of the last separator that no bracket encloses,
// or -1. It reads from the right, since a path's brackets need not balance.
func lastOutsideBrackets(s string, separator byte) int {
	if strings.IndexByte(s, separator) < 0 {
		return -1
	}
	depth := 0
	for i := len(s) - 1; i >= 0; i-- {
		switch s[i] {
		case ']', '}':
			depth++
		case '[', '{':
			depth--
		case separator:
			if depth <= 0 {
				return i
			}
		}
	}
	return -1
}

// Names words the display names of the first few symbols or keys.
func Names(symbols []string) string { return List(symbols, func(name string) string { return name }) }

// List words the display names of the first few items, as in "a, b, c and 4 more".
func List[T any](items []T, symbol func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items[:min(len(items), text.Listed)] {
		names[i] = Display(symbol(item))
	}
	return text.List(names)
}
