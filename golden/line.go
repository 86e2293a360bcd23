package golden

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A line is a line of the file as it was read.
type line struct {
	text, ending string
	spans        []span   // of its words in text
	said         []string // its entry's words when it was read; nil if it holds no entry
}

type span struct{ start, end int }

const blanks = " \t"

// split finds the words of a line, up to its comment.
func split(text string) (spans []span) {
	for end := 0; ; {
		rest := strings.TrimLeft(text[end:], blanks)
		if rest == "" || rest[0] == '#' {
			return spans
		}
		start := len(text) - len(rest)
		n := 0 // the length of the quoted text that the word starts with
		if quoted, err := strconv.QuotedPrefix(rest); err == nil && rest[0] == '"' {
			n = len(quoted)
		}
		if i := strings.IndexAny(rest[n:], blanks); i >= 0 {
			end = start + n + i
		} else {
			end = len(text)
		}
		spans = append(spans, span{start, end})
	}
}

func (l *line) word(i int) string { return l.text[l.spans[i].start:l.spans[i].end] }

// phrase returns the words from i on, with the blanks between them.
func (l *line) phrase(i int) string { return l.text[l.spans[i].start:l.spans[len(l.spans)-1].end] }

// edit returns the line's text saying words. Words that are unchanged keep their
// spelling, and those after a changed one keep their column where they can.
func (l *line) edit(words []string) string {
	if len(words) != len(l.said) {
		return l.text[:l.spans[0].start] + strings.Join(words, " ") + l.text[l.spans[len(l.spans)-1].end:]
	}
	text := l.text
	for i, word := range slices.Backward(words) {
		if word == l.said[i] {
			continue
		}
		s := l.spans[i]
		if i == len(words)-1 {
			s.end = l.spans[len(l.spans)-1].end
		}
		rest := strings.TrimLeft(text[s.end:], " ")
		gap := len(text) - s.end - len(rest)
		if gap > 1 {
			gap = max(2, gap+s.end-s.start-len(word))
		}
		text = text[:s.start] + word + strings.Repeat(" ", gap) + rest
	}
	return text
}

// quotePhrase spells a value that ends its line.
func quotePhrase(s string) string {
	if needsQuotes(s) {
		return quote(s)
	}
	return s
}

func needsQuotes(s string) bool {
	switch {
	case s == "", strings.Trim(s, " ") != s:
		return true
	case strings.Contains(" "+s, " #"): // would start a comment
		return true
	case strings.Contains(s, "##["), !utf8.ValidString(s):
		return true
	}
	return strings.ContainsFunc(s, func(r rune) bool { return r == '"' || !unicode.IsPrint(r) })
}

// quote also breaks up what a CI runner that shows the file would take for a command.
func quote(s string) string { return strings.ReplaceAll(strconv.Quote(s), "##[", `##\x5b`) }

func quoteWord(s string) string {
	if strings.ContainsAny(s, " =") {
		return quote(s)
	}
	return quotePhrase(s)
}
