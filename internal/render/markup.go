package render

import (
	"fmt"
	"regexp"
	"strings"
)

// The pieces of Markdown that hold users' text. They escape with character references,
// which mean the same to every renderer, inside a table and outside.

// markup matches what Markdown or GitHub might act on within a line. An underscore
// inside a word does nothing, and is matched only so that it can be kept.
var markup = regexp.MustCompile("[[:alnum:]](_+[[:alnum:]])+|[\\\\`*_\\[\\]<>|&~$#@]|://|(?i:www\\.)")

func escapeMarkup(s string) string {
	return markup.ReplaceAllStringFunc(s, func(match string) string {
		switch {
		case match == "@" || match == "#":
			return fmt.Sprintf("&#%d;&#8288;", match[0]) // a word joiner, against mentions and references
		case len(match) > 1 && strings.Contains(match, "_"):
			return match
		case strings.HasSuffix(match, "."):
			return match[:len(match)-1] + "&#46;"
		}
		return fmt.Sprintf("&#%d;%s", match[0], match[1:])
	})
}

// prose returns a message as running text, which must not start a line.
func prose(s string) string { return escapeMarkup(message(s)) }

// code returns a name or a path in a fixed-width font.
func code(s string) string {
	if s = name(s); s == "" || strings.ContainsAny(s, "`|<") {
		return "<code>" + escapeMarkup(s) + "</code>"
	}
	return "`" + s + "`"
}

// fenced returns a printable line as a code block, and nothing for an empty one.
func fenced(line string) string {
	if line == "" {
		return ""
	}
	fence := "```"
	for strings.Contains(line, fence) {
		fence += "`"
	}
	return fence + "text\n" + line + "\n" + fence + "\n\n"
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
