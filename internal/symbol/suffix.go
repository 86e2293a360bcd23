package symbol

import (
	"iter"
	"slices"
	"strings"
)

// The words that GCC, LLVM and BOLT append to a symbol, each after a dot.
var (
	// cloneWords name a copy or a part of a function.
	cloneWords = []string{"llvm", "cold", "warm", "part", "isra", "constprop", "lto_priv", "localalias", "specialized", uniqueWord, "__part"}
	// partWords name a part that is entered by a jump.
	partWords = []string{"cold", "warm", "__part", "eh"}
)

// uniqueWord is that of -funique-internal-linkage-names.
const uniqueWord = "__uniq"

// words yields each word that follows a dot, with the index of the dot. Rust's older
// mangling spells a path's "::" as "..", which starts no word.
func words(name string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for dot := strings.IndexByte(name, '.'); dot >= 0; {
			word, _, more := strings.Cut(name[dot+1:], ".")
			startsWord := dot > 0 && name[dot-1] != '.'
			if startsWord && !yield(dot, word) {
				return
			}
			if !more {
				return
			}
			dot += 1 + len(word)
		}
	}
}

// cutAt returns what precedes the first of the suffixes.
func cutAt(name string, suffixes []string) (before string, found bool) {
	for dot, word := range words(name) {
		if slices.Contains(suffixes, word) {
			return name[:dot], true
		}
	}
	return name, false
}

func trimSuffixes(name string) string {
	name, _ = cutAt(name, cloneWords)
	return name
}

// hasNumberedSuffix reports whether name holds a suffix such as ".part.0", which Go never writes.
func hasNumberedSuffix(name string) bool {
	previous := ""
	for _, word := range words(name) {
		isNumber := word != "" && '0' <= word[0] && word[0] <= '9'
		if isNumber && slices.Contains(cloneWords, previous) {
			return true
		}
		previous = word
	}
	return false
}

// TrimClone cuts name at the first suffix that a compiler or linker adds.
func TrimClone(name string) string {
	if LanguageOf(name) == Go {
		return name
	}
	return trimSuffixes(name)
}

// Profiled returns the name that a symbol had when LLVM applied the profile to it.
// Of the suffixes, only that of -funique-internal-linkage-names was there already.
func Profiled(name string) string {
	const mark = "." + uniqueWord + "."
	plain, rest, unique := strings.Cut(name, mark)
	if !unique {
		return trimSuffixes(name)
	}
	number, _, _ := strings.Cut(rest, ".")
	return plain + mark + number
}

// Parent returns the function that a split-off part such as "f.cold" or "f.cold.1"
// belongs to. Go splits no function: do not ask about its names.
func Parent(name string) (parent string, ok bool) {
	parent, ok = cutAt(name, partWords)
	if !ok {
		return "", false
	}
	return parent, true
}
