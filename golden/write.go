package golden

import (
	"fmt"
	"slices"
	"strings"
)

var header = fmt.Sprint("pgogate golden v", version)

// A section is one kind of entry, and how new lines of it are laid out.
type section struct {
	entries []entry
	heading string // above the first of its kind
	widths  []int  // of the columns
}

func (f *File) sections() []section {
	const heading = "# metric                             baseline      slack     limit"
	return []section{
		{entries(f.Settings), "# Paths are relative to this file.", []int{9}},
		{entries(f.Rules), heading, []int{36, 13, 9}},
		{entries(f.Facts), "# Generated: what the baselines were measured on.", nil},
		{entries(f.Functions), "# Generated: the hot functions, sorted by name.", nil},
	}
}

func entries[E entry](list []E) []entry {
	all := make([]entry, len(list))
	for i, e := range list {
		all[i] = e
	}
	return all
}

func (s section) format(e entry) string {
	words := e.words()
	for i, width := range s.widths[:min(len(s.widths), len(words)-1)] {
		words[i] = fmt.Sprintf("%-*s", width, words[i])
	}
	return strings.Join(words, " ")
}

// Bytes returns the file's content, as UTF-8. For a file that was parsed and not
// changed, that is the text that was read. A new entry goes next to its neighbour in its slice.
func (f *File) Bytes() []byte {
	lines := f.lines
	if len(lines) == 0 {
		lines = []line{{text: header, ending: "\n"}}
	}
	// slots[i] holds what takes the place of line i, and the last slot what is appended.
	slots := make([][]string, len(lines)+1)
	for i, l := range lines {
		if l.said == nil {
			slots[i] = []string{l.text}
		}
	}
	for _, s := range f.sections() {
		s.place(lines, slots)
	}

	newline := "\n"
	if lines[0].ending == "\r\n" {
		newline = "\r\n"
	}
	var b strings.Builder
	owed := "" // the ending of the last line, if it had none and another follows
	for i, slot := range slots {
		ending := newline
		if i < len(lines) {
			ending = lines[i].ending
		}
		for _, text := range slot {
			b.WriteString(owed + text + ending)
			owed = ""
			if !strings.HasSuffix(ending, "\n") {
				owed = newline
			}
		}
	}
	return []byte(b.String())
}

// place puts each of a section's entries in a slot.
func (s section) place(lines []line, slots [][]string) {
	wasRead := func(e entry) bool { return e.line() > 0 && e.line() <= len(lines) && lines[e.line()-1].said != nil }
	slot := len(lines)
	if first := slices.IndexFunc(s.entries, wasRead); first >= 0 {
		slot = s.entries[first].line() - 1
	} else if heading := slices.IndexFunc(lines, func(l line) bool { return l.text == s.heading }); heading >= 0 {
		slot = heading
	} else if len(s.entries) > 0 {
		slots[slot] = append(slots[slot], "", s.heading)
	}
	for _, e := range s.entries {
		text := s.format(e)
		if wasRead(e) {
			slot = e.line() - 1
			text = lines[slot].edit(e.words())
		}
		slots[slot] = append(slots[slot], text)
	}
}
