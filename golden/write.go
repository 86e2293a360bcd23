package golden

import (
	"fmt"
	"slices"
	"strings"
)

func header(version int) string { return fmt.Sprint("pgogate golden v", version) }

// A section is one kind of entry, and how new lines of it are laid out.
type section struct {
	entries []entry
	heading []string // the lines above the first of its kind
	widths  []int    // of the columns
}

var ruleWidths = []int{36, 13, 9}

func (f *File) sections() []section {
	return []section{
		{entries(f.Settings), []string{"", "# Paths are relative to this file."}, []int{9}},
		{entries(f.Rules), []string{"", "# metric                             baseline      slack     limit"}, ruleWidths},
		{entries(f.Facts), []string{"", "# Generated: what the baselines were measured on."}, nil},
		{entries(f.Functions), []string{"", "# Generated: the hot functions, sorted by name."}, nil},
	}
}

// sections gives a part's entries no headings, since the file has had them.
func (p Part) sections() []section {
	return []section{
		{[]entry{p}, []string{""}, nil},
		{entries(p.Rules), nil, ruleWidths},
		{entries(p.Facts), nil, nil},
		{entries(p.Functions), nil, nil},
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
	own := f.text
	if len(own.lines) == 0 {
		own.lines = []line{{text: header(firstVersion), ending: "\n"}}
	}
	if len(f.Parts) > 0 {
		own.lines = withVersion(own.lines, productVersion)
	}
	w := writer{newline: "\n"}
	if own.lines[0].ending == "\r\n" {
		w.newline = "\r\n"
	}
	w.write(own, f.sections())
	for _, p := range f.Parts {
		w.write(p.text, p.sections())
	}
	return []byte(w.String())
}

// withVersion returns the lines with a header of that version.
func withVersion(lines []line, version int) []line {
	lines = slices.Clone(lines)
	for i, l := range lines {
		if spans := split(l.text); len(spans) > 0 {
			last := spans[len(spans)-1]
			lines[i].text = fmt.Sprintf("%sv%d%s", l.text[:last.start], version, l.text[last.end:])
			break
		}
	}
	return lines
}

// A writer joins the lines of a file.
type writer struct {
	strings.Builder
	newline string
	owed    string // the ending of the last line, if it had none and another follows
}

// write adds a run of lines, changed to say what the sections do.
func (w *writer) write(t text, sections []section) {
	// slots[i] holds what takes the place of line i, and the last slot what is appended.
	slots := make([][]string, len(t.lines)+1)
	for i, l := range t.lines {
		if l.said == nil {
			slots[i] = []string{l.text}
		}
	}
	for _, s := range sections {
		s.place(t, slots)
	}
	for i, slot := range slots {
		ending := w.newline
		if i < len(t.lines) {
			ending = t.lines[i].ending
		}
		for _, text := range slot {
			w.WriteString(w.owed + text + ending)
			w.owed = ""
			if !strings.HasSuffix(ending, "\n") {
				w.owed = w.newline
			}
		}
	}
}

// place puts each of a section's entries in a slot.
func (s section) place(t text, slots [][]string) {
	index := func(e entry) int { return e.line() - t.above - 1 }
	wasRead := func(e entry) bool { return index(e) >= 0 && index(e) < len(t.lines) && t.lines[index(e)].said != nil }
	isHeading := func(l line) bool { return l.text != "" && slices.Contains(s.heading, l.text) }
	slot := len(t.lines)
	if first := slices.IndexFunc(s.entries, wasRead); first >= 0 {
		slot = index(s.entries[first])
	} else if heading := slices.IndexFunc(t.lines, isHeading); heading >= 0 {
		slot = heading
	} else if len(s.entries) > 0 {
		slots[slot] = append(slots[slot], s.heading...)
	}
	for _, e := range s.entries {
		text := s.format(e)
		if wasRead(e) {
			slot = index(e)
			text = t.lines[slot].edit(e.words())
		}
		slots[slot] = append(slots[slot], text)
	}
}
