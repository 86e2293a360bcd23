// Package text words numbers for people, and keeps users' text harmless in a
// terminal, a CI log and a shell command.
package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns s as one line that a terminal or a CI runner only shows.
// Control characters and invalid bytes become escapes, and so does whatever
// would start a workflow command.
func Printable(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		s = escape(s)
	}
	s = strings.ReplaceAll(s, "##[", `##\x5b`)
	if strings.HasPrefix(strings.TrimSpace(s), "::") {
		s = strings.Replace(s, ":", `\x3a`, 1)
	}
	return s
}

func escape(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		s = s[size:]
	}
	return b.String()
}

// Shell returns the words as a command line for a POSIX shell.
func Shell(words ...string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=./:,@%", r)
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsFunc(word, special) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Percent words a share of 1, with more decimals the nearer it is to none or all.
func Percent(share float64) string {
	switch edge := min(share, 1-share); {
	case edge > 0 && edge < 0.00005 && share < 0.5:
		return "<0.01%"
	case edge > 0 && edge < 0.00005:
		return ">99.99%"
	case edge > 0 && edge < 0.01:
		return fmt.Sprintf("%.2f%%", 100*share)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

// Count words a large count to three digits, as in "39.1 M".
func Count(n float64) string {
	units := []string{"", " k", " M", " G", " T", " P", " E"}
	unit := 0
	for math.Abs(n) >= 999.5 && unit < len(units)-1 {
		n /= 1000
		unit++
	}
	return strconv.FormatFloat(n, 'g', 3, 64) + units[unit]
}

// Signed puts a plus or a minus before the words for a change's size, as in "+39.1 M".
func Signed(change float64, words func(float64) string) string {
	switch {
	case change < 0:
		return "−" + words(-change)
	case change > 0:
		return "+" + words(change)
	}
	return "±" + words(0)
}

// Change words a relative change, to a hundredth of a percent at most, as in "+5.4%" and "±0%".
func Change(ratio float64) string { return Signed(math.Round(ratio*1e4)/1e4, Percent) }

// Plural words a count of things, as in "1 function" and "3 functions".
func Plural[N int | uint64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// Listed is how many names List shows.
const Listed = 5

// List words the first few of some names, as in "a, b, c and 4 more".
func List(names []string) string {
	switch n := len(names); {
	case n > Listed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:Listed], ", "), n-Listed)
	case n > 1:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
	return strings.Join(names, "")
}

// Uncapitalise returns a sentence as a message starts it, in lower case. A first word in capitals stays.
func Uncapitalise(sentence string) string {
	if len(sentence) < 2 || unicode.IsUpper(rune(sentence[1])) {
		return sentence
	}
	return strings.ToLower(sentence[:1]) + sentence[1:]
}
