package symbol

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// A Language is a way of naming functions.
type Language uint8

// The languages, each with the rule that makes a key of a name.
const (
	// C drops the suffixes of clones and split parts. Assembly counts as C.
	C Language = iota
	// CPlusPlus drops the same suffixes. The name stays mangled, because different
	// functions can demangle alike.
	CPlusPlus
	// Rust drops the same suffixes and demangles the name, which drops its hashes.
	Rust
	// Go keeps the whole name, in which a dot starts no suffix, and drops only the
	// linker's mark on assembly, which profiles do not have.
	Go
)

const (
	goAssemblySuffix = ".abi0"
	rustHashLength   = len("17h0123456789abcdefE")
)

// LanguageOf tells the language from a name that has no source-path prefix.
//
// A name such as "sort.cold" could be Go's function or the split-off part of C's. It is
// taken for C, except in Go's package main.
func LanguageOf(name string) Language {
	switch {
	case isRust(name):
		return Rust
	case strings.HasPrefix(name, "_Z"):
		return CPlusPlus
	case isGo(name):
		return Go
	}
	return C
}

// isRust reports whether name is in Rust's v0 mangling, or in the older one that
// ends in 17h, sixteen digits and E.
func isRust(name string) bool {
	if strings.HasPrefix(name, "_R") {
		return true
	}
	if !strings.HasPrefix(name, "_ZN") {
		return false
	}
	name = trimSuffixes(name)
	hashAt := len(name) - rustHashLength
	return hashAt > 0 && strings.HasPrefix(name[hashAt:], "17h") && strings.HasSuffix(name, "E")
}

func isGo(name string) bool {
	const notInC = "/([:" // of an import path, a receiver, type arguments and generated code
	switch {
	case hasNumberedSuffix(name):
		return false
	case strings.HasPrefix(name, "main."), strings.HasSuffix(name, goAssemblySuffix):
		return true
	}
	return strings.Contains(name, ".") && strings.ContainsAny(name, notInC)
}

// Key returns what is left of a function's name once everything that an innocent
// rebuild can change is gone: the source-path prefix, and what its language's rule
// drops. Several functions may share a key. The key of a key is the key itself.
func Key(name string) string {
	_, name = SplitPath(name)
	return LanguageOf(name).Key(name)
}

// Key is [Key] for a name of this language, without a source-path prefix.
func (l Language) Key(name string) string {
	switch l {
	case C, CPlusPlus:
		name = trimSuffixes(name)
	case Rust:
		name = Demangle(trimSuffixes(name))
	case Go:
		name = strings.TrimSuffix(name, goAssemblySuffix)
	}
	return shorten(name)
}

// Stable survives a rebuild as [Key] does, but is not meant to be read. It spares demangling
// the usual Rust name, and so is fast enough for every function of a large program.
func Stable(name string) string {
	_, name = SplitPath(name)
	if strings.HasPrefix(name, "_ZN") && isRust(name) {
		name = trimSuffixes(name)
		return name[:len(name)-rustHashLength]
	}
	return Key(name)
}

// shorten puts a hash in place of the end of a key that would not fit a golden's line.
func shorten(key string) string {
	const (
		longest = 200
		kept    = 180
	)
	if len(key) <= longest {
		return key
	}
	sum := sha256.Sum256([]byte(key))
	return cut(key, kept) + "~" + hex.EncodeToString(sum[:6])
}

// BaseName is [Key], except that a static function mangled as "_ZL10find_matchPKh" gives
// its plain name. clang mangles C's static functions so under -funique-internal-linkage-names.
// Overloads in C++ share a base name: pair functions by it only where their keys do not pair.
// It takes a name or a key.
func BaseName(name string) string {
	key := Key(name)
	mangled, static := strings.CutPrefix(key, "_ZL")
	if !static {
		return key
	}
	rest := strings.TrimLeft(mangled, "0123456789")
	length, err := strconv.Atoi(strings.TrimSuffix(mangled, rest))
	if err != nil || length == 0 || length > len(rest) {
		return key
	}
	return rest[:length]
}
