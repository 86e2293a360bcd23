package boltyaml

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
)

// A scanner reads the part of YAML that profiles are written in: mappings and
// sequences, by indentation or in brackets, and scalars of one line. It streams,
// where a general parser would hold a tree of some fifty times the file's size.
type scanner struct {
	*fileio.Lines
	rest     []byte // of the current line; empty only at the end
	brackets int    // how many are open
}

// skip moves past n bytes, and then past blanks and comments to the next token.
func (s *scanner) skip(n int) {
	s.rest = s.rest[n:]
	for {
		for len(s.rest) > 0 && isBlank(s.rest[0]) {
			s.rest = s.rest[1:]
		}
		if len(s.rest) > 0 && s.rest[0] != '#' {
			return
		}
		s.rest = nil
		if !s.Scan() {
			return
		}
		s.rest = s.Line()
	}
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// column returns where the next token starts, or -1 at the end of the document.
func (s *scanner) column() int {
	if len(s.rest) == 0 || s.Err() != nil || s.atMarker("...") || s.atMarker("---") {
		return -1
	}
	return len(s.Line()) - len(s.rest)
}

// atMarker reports whether the next token is the given one, with a blank after it.
func (s *scanner) atMarker(marker string) bool {
	n := len(marker)
	if len(s.rest) < n || string(s.rest[:n]) != marker {
		return false
	}
	return len(s.rest) == n || isBlank(s.rest[n])
}

func (s *scanner) accept(c byte) bool {
	found := len(s.rest) > 0 && s.rest[0] == c
	if found {
		s.skip(1)
	}
	return found
}

func (s *scanner) unexpected(want string) {
	found := "the end of the file"
	if len(s.rest) > 0 {
		found = fileio.Quote(s.rest)
	}
	s.Fail("found %s, want %s", found, want).Hint(damaged)
}

const damaged = "the file may be cut off or damaged: write it again"

// bracketed calls item for each item up to the closing bracket.
func (s *scanner) bracketed(closing byte, item func()) {
	s.brackets++
	for s.Err() == nil && !s.accept(closing) {
		item()
		closes := len(s.rest) > 0 && s.rest[0] == closing
		if !closes && !s.accept(',') {
			s.unexpected(`"," or "` + string(closing) + `"`)
		}
	}
	s.brackets--
}

// sequence calls item for each item. An empty value is an empty sequence.
func (s *scanner) sequence(item func()) {
	if s.accept('[') {
		s.bracketed(']', item)
		return
	}
	for column := s.column(); column >= 0 && s.column() == column && s.atMarker("-"); {
		s.skip(1)
		item()
	}
}

// mapping calls value for each key, which must be one of keys and come once. The
// first few keys are required.
func (s *scanner) mapping(keys []string, required int, value func(key string)) {
	var seen uint
	entry := func() {
		i := s.key(keys)
		if i >= 0 && seen>>i&1 != 0 {
			s.Fail("found the key %q twice, want it once", keys[i]).Hint(damaged)
		} else if i >= 0 {
			seen |= 1 << i
			s.value(keys[i], value)
		}
	}
	if s.accept('{') {
		s.bracketed('}', entry)
	} else {
		for column := s.column(); column >= 0 && s.column() == column && !s.atMarker("-"); {
			entry()
		}
	}
	for i, key := range keys[:required] {
		if seen>>i&1 == 0 {
			s.unexpected("the key " + strconv.Quote(key) + " before it, indented like its neighbours")
		}
	}
}

// key returns the index of the next key, or -1 after an error. It stops before the key.
func (s *scanner) key(keys []string) int {
	name, _, found := bytes.Cut(s.rest, []byte(":"))
	name = bytes.Trim(name, `"' `)
	for i, key := range keys {
		if found && key == string(name) {
			return i
		}
	}
	s.unexpected("one of the keys " + strings.Join(keys, ", "))
	return -1
}

// value moves past a key and reads its value, or passes over one that holds pseudo probes.
func (s *scanner) value(key string, read func(key string)) {
	if key != "pseudo_probe_desc" && key != "inline_tree" && key != "probes" {
		s.skip(bytes.IndexByte(s.rest, ':') + 1)
		read(key)
		return
	}
	column := s.column()
	atItem := func() bool { return s.column() == column && s.atMarker("-") }
	s.skip(len(s.rest))
	for s.column() > column || atItem() {
		s.skip(len(s.rest))
	}
}

// plain returns the length of the unquoted scalar that comes next.
func (s *scanner) plain() int {
	end := 0
	for i, c := range s.rest {
		endsItem := s.brackets > 0 && strings.IndexByte(",}]", c) >= 0
		startsComment := c == '#' && i > end
		if endsItem || startsComment {
			break
		}
		if !isBlank(c) {
			end = i + 1
		}
	}
	return end
}

func (s *scanner) text() string {
	n := s.plain()
	text := string(s.rest[:n])
	switch {
	case n > 0 && s.rest[0] == '"':
		quoted, err := strconv.QuotedPrefix(string(s.rest))
		text, _ = strconv.Unquote(quoted)
		if err != nil {
			s.unexpected("a quoted text on one line")
		}
		n = len(quoted)
	case n > 0 && s.rest[0] == '\'':
		text, n = s.singleQuoted()
	}
	s.skip(n)
	return text
}

func (s *scanner) singleQuoted() (text string, length int) {
	for i := 1; i < len(s.rest); i++ {
		if s.rest[i] != '\'' {
			continue
		}
		i++
		if i == len(s.rest) || s.rest[i] != '\'' {
			return strings.ReplaceAll(string(s.rest[1:i-1]), "''", "'"), i
		}
	}
	s.unexpected("a quoted text on one line")
	return "", 0
}

// word returns the number or the single word that comes next, without any quotes, and its length with them.
func (s *scanner) word() (word []byte, length int) {
	n := s.plain()
	if n >= 2 && (s.rest[0] == '"' || s.rest[0] == '\'') && s.rest[n-1] == s.rest[0] {
		return s.rest[1 : n-1], n
	}
	return s.rest[:n], n
}

// number reads a whole number, decimal or hexadecimal, of at most the given bits.
func (s *scanner) number(bits int) uint64 {
	field, length := s.word()
	n, ok := fileio.ParseCount(field)
	if len(field) > 2 && field[1]|0x20 == 'x' {
		n, ok = fileio.ParseHex(field)
	}
	if !ok || n>>bits != 0 {
		s.unexpected("a whole number from 0 to 2^" + strconv.Itoa(bits) + "-1")
	}
	s.skip(length)
	return n
}
