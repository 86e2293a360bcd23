// Package symbol turns linker symbols into names for people, and into keys that
// survive a rebuild.
package symbol

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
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
	if name = Demangle(name); len(name) > most {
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
// function. Before LLVM 18 the separator was a colon.
func SplitPath(name string) (path, rest string) {
	i := strings.LastIndexByte(name, ';')
	if j := strings.LastIndexByte(name, ':'); i < 0 && j > 0 && name[j-1] != ':' && strings.Contains(name[:j], ".") {
		i = j
	}
	if i < 0 {
		return "", name
	}
	return name[:i], name[i+1:]
}

// Key returns what is left of a function's name once everything that an innocent
// rebuild can change is gone: the source-path prefix, the suffixes of clones and
// split parts, and Rust's hashes. C++ names stay mangled, because different
// functions can demangle alike. Several functions may share a key.
func Key(name string) string {
	_, name = SplitPath(name)
	name = TrimClone(name)
	if isRust(name) {
		name = Demangle(name)
	}
	const most = 200
	if len(name) > most {
		sum := sha256.Sum256([]byte(name))
		return cut(name, most-20) + "~" + hex.EncodeToString(sum[:6])
	}
	return name
}

var cloneMarks = []string{"llvm", "cold", "warm", "part", "isra", "constprop", "lto_priv", "localalias", "specialized", "__uniq", "__part"}

// TrimClone cuts name at the first suffix that a compiler or linker adds.
func TrimClone(name string) string {
	for i := 1; i < len(name); i++ {
		// Rust's older mangling spells a path's "::" as "..".
		if name[i] != '.' || name[i-1] == '.' {
			continue
		}
		word, _, _ := strings.Cut(name[i+1:], ".")
		if slices.Contains(cloneMarks, word) {
			return name[:i]
		}
	}
	return name
}

// isRust reports whether name is in Rust's v0 mangling, or in the older one that
// ends in 17h, sixteen digits and E.
func isRust(name string) bool {
	const hash = len("17h0123456789abcdefE")
	n := len(name)
	return strings.HasPrefix(name, "_R") ||
		strings.HasPrefix(name, "_ZN") && n > hash && name[n-1] == 'E' && name[n-hash:n-hash+3] == "17h"
}

// Parent returns the function that a split-off part such as "f.cold" or
// "f.cold.1" belongs to.
func Parent(name string) (parent string, ok bool) {
	for i := strings.IndexByte(name, '.'); i > 0; {
		word, _, more := strings.Cut(name[i+1:], ".")
		if (word == "cold" || word == "warm" || word == "__part" || word == "eh") && name[i-1] != '.' {
			return name[:i], true
		}
		if !more {
			break
		}
		i += 1 + len(word)
	}
	return "", false
}

// List words the display names of the first few items, as in "a, b, c and 4 more".
func List[T any](items []T, symbol func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items[:min(len(items), text.Listed)] {
		names[i] = Display(symbol(item))
	}
	return text.List(names)
}
