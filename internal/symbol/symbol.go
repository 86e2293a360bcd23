// Package symbol turns linker symbols into names for people, and into keys that
// survive a rebuild.
//
// [Key] is the one normaliser. It has a rule for each [Language], and tells the language
// from the name. A caller that knows the language calls [Language.Key] instead.
package symbol

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ianlancetaylor/demangle"

	"github.com/pgogate/pgogate/internal/text"
)

// Demangle returns the source-level form of a C++ or Rust symbol, and any other
// name as it is. It is slow: call it only for what is printed.
func Demangle(name string) string { return demangled(name) }

func demangled(name string, options ...demangle.Option) string {
	const log2MaxLength = 14 // a short symbol can demangle to megabytes
	return demangle.Filter(name, append(options, demangle.MaxLength(log2MaxLength))...)
}

// Display returns a function's name for a reader: without a signature, template arguments, a
// profile's source-path prefix, or a suffix such as ".llvm.123". For several, see [Distinct].
func Display(name string) string {
	return fitted(TrimClone(withoutPath(name)), demangle.NoParams, demangle.NoTemplateParams)
}

// Whole is Demangle without a profile's source-path prefix, and cut to a length that fits a line or two.
func Whole(name string) string { return fitted(withoutPath(name)) }

// Distinct returns a name for each symbol, with only as much of its signature as tells it from the others.
func Distinct(symbols []string) []string {
	spellings := []func(string) string{
		func(name string) string { return fitted(TrimClone(withoutPath(name)), demangle.NoTemplateParams) },
		func(name string) string { return fitted(TrimClone(withoutPath(name))) },
		Whole,
	}
	names := make([]string, len(symbols))
	for i, symbol := range symbols {
		names[i] = Display(symbol)
	}
	for _, spell := range spellings {
		alike := map[string][]int{}
		for i, name := range names {
			alike[name] = append(alike[name], i)
		}
		for _, group := range alike {
			if len(group) == 1 {
				continue
			}
			longer := make([]string, len(group))
			for k, i := range group {
				longer[k] = spell(symbols[i])
			}
			if slices.Min(longer) == slices.Max(longer) { // the longer names tell none apart
				continue
			}
			for k, i := range group {
				names[i] = longer[k]
			}
		}
	}
	return names
}

func withoutPath(name string) string {
	_, name = SplitPath(name)
	return name
}

func fitted(name string, options ...demangle.Option) string {
	const most = 160
	name = demangled(name, options...)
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
		names[i] = symbol(item)
	}
	copy(names, Distinct(names[:min(len(items), text.Listed)]))
	return text.List(names)
}
