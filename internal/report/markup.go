package report

import (
	"fmt"
	"regexp"
	"strings"
)

// The pieces of Markdown that hold users' text. They escape with character references,
// which mean the same to every renderer, inside a table and outside.

var (
	// markup matches what Markdown might act on within a line. An underscore inside a
	// word does nothing, and is matched only so that it can be kept.
	markup = regexp.MustCompile("[[:alnum:]](_+[[:alnum:]])+|[\\\\`*_\\[\\]<>|&~$@]|://")
	// These match where GitHub would start a link, or name a person or an issue.
	webHost   = regexp.MustCompile(`(?i)(www)\.`)
	reference = regexp.MustCompile(`(@|#)(\w)`)
)

func escapeMarkup(s string) string {
	s = markup.ReplaceAllStringFunc(s, func(match string) string {
		if len(match) > 1 && match != "://" {
			return match
		}
		return fmt.Sprintf("&#%d;%s", match[0], match[1:])
	})
	return webHost.ReplaceAllString(s, "$1&#46;")
}

// prose returns a message as running text, which must not start a line.
func prose(s string) string { return inert(message(s)) }

// inert returns text that Markdown only shows. GitHub finds references and mail addresses
// after it has decoded the text, so a word joiner breaks those up.
func inert(s string) string {
	const joiner = "\u2060"
	s = escapeMarkup(reference.ReplaceAllString(s, "$1"+joiner+"$2"))
	return strings.ReplaceAll(s, joiner, "&#8288;")
}

// code returns a name or a path in a fixed-width font.
func code(s string) string {
	s = name(s)
	if s == "" || strings.ContainsAny(s, "`|<") {
		return "<code>" + inert(s) + "</code>"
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
