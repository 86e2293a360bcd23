// Package golden reads, edits and writes pgogate's golden files. It knows their
// syntax and nothing of what a metric means.
//
// [Parse] turns a file into a [File] of plain entries. Change, add or remove
// entries, and [File.Bytes] writes the file back with only those lines touched:
// comments, order, alignment and line endings stay as they were. A file may be
// compressed or in UTF-16; what is written is always plain UTF-8.
//
// # Grammar
//
// A file is lines of words, and its first entry is the header. A # at the start of
// a word begins a comment. A word in double quotes is a Go string literal.
//
//	pgogate golden v1
//	KEY VALUE                               a [Setting]
//	FAMILY.NAME BASELINE SLACK [LIMIT]      a [Rule]; SLACK is a number, N% or watch
//	fact NAME VALUE                         a [Fact]
//	function FAMILY FIELD=VALUE... NAME     a [Function]
//
// A VALUE at the end of a line may hold blanks without quotes.
//
// Version 2 is the golden of a product, and adds one kind of line. It starts a [Part], which
// has the rules, facts and functions that follow, up to the next such line.
//
//	part PATH
package golden

import (
	"strconv"

	"github.com/pgogate/pgogate/internal/fileio"
)

// Extension ends the name of a golden file. Only such files are found in a folder.
const Extension = ".golden"

// A File is a golden file's entries, each kind in the order of its lines. The
// zero File is a new, empty one.
//
// An entry's Line ties it to the line that it was read from. Leave it 0 in a new entry.
type File struct {
	Settings  []Setting
	Rules     []Rule
	Facts     []Fact
	Functions []Function
	// Parts holds the binaries of a product. The entries above are then those of the whole run.
	Parts []Part

	text
}

// A Part is what a product's golden says of one of its binaries.
type Part struct {
	Path      string // of the binary
	Line      int
	Rules     []Rule
	Facts     []Fact
	Functions []Function

	text
}

// text holds a run of lines as they were read.
type text struct {
	lines []line
	above int // how many lines of the file come before them
}

// A Setting names an input, a pattern of functions to ignore, or an exit status that is normal for the traced run.
type Setting struct {
	Key   Key
	Value string
	Line  int
}

// A Key is a kind of setting.
type Key string

// The keys. The first three may stand once in a file, and the others any number of times.
// Only the golden of a product may have several of Binary.
const (
	Binary    Key = "binary"
	DebugFile Key = "debug-file"
	Base      Key = "base"
	Trace     Key = "trace"
	Profile   Key = "profile"
	Profdata  Key = "profdata"
	Ignore    Key = "ignore"
	OKStatus  Key = "ok-status"
)

// A Rule says what a metric measured, and how much worse it may get.
type Rule struct {
	Metric   string
	Baseline float64
	Slack    Slack
	Limit    *float64 // a bound that holds whatever the baseline; nil for none
	Line     int
}

// A Slack is how far from its baseline a metric may move for the worse.
type Slack struct {
	Amount  float64
	Percent bool // Amount is a percentage of the baseline
	Watch   bool // any distance is allowed
}

// String returns the slack as a file spells it.
func (s Slack) String() string {
	switch {
	case s.Watch:
		return "watch"
	case s.Percent:
		return number(s.Amount) + "%"
	}
	return number(s.Amount)
}

// A Fact is a generated value that is no metric, such as the compiler's version.
type Fact struct {
	Name, Value string
	Line        int
}

// A Function holds the generated figures of a hot function for one family of metrics.
type Function struct {
	Family, Name string
	Fields       []Field
	Line         int
}

// A Field is one of a function's figures. Neither part may hold blanks.
type Field struct {
	Name, Value string
}

// An Error is a fault in a golden file. Its message names the file and the line.
type Error = fileio.Error

func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// An entry is what one line says.
type entry interface {
	line() int
	words() []string // as they are written in a new line
}

func (s Setting) line() int   { return s.Line }
func (r Rule) line() int      { return r.Line }
func (f Fact) line() int      { return f.Line }
func (fn Function) line() int { return fn.Line }
func (p Part) line() int      { return p.Line }

func (p Part) words() []string { return []string{"part", quotePhrase(p.Path)} }

func (s Setting) words() []string { return []string{string(s.Key), quotePhrase(s.Value)} }

func (r Rule) words() []string {
	words := []string{r.Metric, number(r.Baseline), r.Slack.String()}
	if r.Limit != nil {
		words = append(words, number(*r.Limit))
	}
	return words
}

func (f Fact) words() []string { return []string{"fact", quoteWord(f.Name), quotePhrase(f.Value)} }

func (fn Function) words() []string {
	words := []string{"function", quoteWord(fn.Family)}
	for _, field := range fn.Fields {
		words = append(words, field.Name+"="+field.Value)
	}
	return append(words, quoteWord(fn.Name))
}
