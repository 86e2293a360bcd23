// Package stem stands for a dependency.
package stem

// Of returns a word without its ending.
func Of(word []byte) []byte {
	for _, ending := range [...]string{"ing", "ed", "s"} {
		if endsIn(word, ending) {
			return word[:len(word)-len(ending)]
		}
	}
	return word
}

func endsIn(word []byte, ending string) bool {
	start := len(word) - len(ending)
	if start < 3 {
		return false
	}
	for i := range ending {
		if word[start+i] != ending[i] {
			return false
		}
	}
	return true
}
