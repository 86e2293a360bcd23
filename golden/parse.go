package golden

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
)

// The formats. A new file gets the oldest that can hold it, so that earlier releases read it too.
const (
	firstVersion   = 1
	productVersion = 2
	newestVersion  = productVersion
)

// maxSize bounds a golden. A real one has a few hundred lines.
const maxSize = 16 << 20

// Read parses the golden file at path. Its errors are of type *[Error].
func Read(path string) (*File, error) {
	source, err := fileio.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return parse(source)
}

// Parse parses the content of a golden file, which errors call name.
func Parse(name string, data []byte) (*File, error) {
	source, err := fileio.FromBytes(name, data)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return parse(source)
}

type parser struct {
	file    *File
	path    string
	version int
	number  int            // of the current line
	seen    map[string]int // the line of each entry that may stand once
	err     *Error
	// Part gathers the entries since the last part line. Before the first, they are the file's own.
	Part
}

func parse(source *fileio.File) (*File, error) {
	if source.Kind != fileio.Golden && source.Kind != fileio.Unknown {
		return nil, source.Unexpected("a golden file")
	}
	content, err := source.Text(maxSize, "check that this is a golden file")
	if err != nil {
		return nil, err
	}
	p := parser{file: &File{}, path: source.Path, seen: map[string]int{}}
	for raw := range strings.Lines(content) {
		bare := strings.TrimRight(raw, "\r\n")
		l := line{text: bare, ending: raw[len(bare):], spans: split(bare)}
		p.number++
		if len(l.spans) > 0 {
			p.parseLine(&l)
		}
		if p.err != nil {
			return nil, p.err
		}
		p.lines = append(p.lines, l)
	}
	if p.seen[headerName] == 0 {
		return nil, source.Unexpected("a golden file")
	}
	p.closePart()
	return p.file, nil
}

// closePart hands the gathered entries over to the file.
func (p *parser) closePart() {
	if p.Line > 0 {
		p.file.Parts = append(p.file.Parts, p.Part)
		return
	}
	p.file.Rules, p.file.Facts, p.file.Functions = p.Rules, p.Facts, p.Functions
	p.file.text = p.text
}

// part starts a part. The blank lines and comments above its line go with it.
func (p *parser) part(l *line) entry {
	if len(l.spans) < 2 {
		p.malformed(l, `"part PATH"`)
		return nil
	}
	end := len(p.lines)
	for len(p.lines[end-1].spans) == 0 { // the header or a part line ends this
		end--
	}
	next := Part{Path: p.unquote(l.phrase(1)), Line: p.number, text: text{slices.Clone(p.lines[end:]), p.above + end}}
	p.lines = p.lines[:end]
	p.closePart()
	p.once("part " + strconv.Quote(next.Path))
	p.Part = next
	return next
}

// onceInPart is once for an entry that the file and each part may have.
func (p *parser) onceInPart(what string) {
	if p.Line > 0 {
		what += " of the part " + strconv.Quote(p.Path)
	}
	p.once(what)
}

// fail records the first error. Its result is for adding the remedy.
func (p *parser) fail(format string, args ...any) *Error {
	e := fileio.Errorf(p.path, format, args...)
	e.Line = p.number
	if p.err == nil {
		p.err = e
	}
	return e
}

func (p *parser) malformed(l *line, want string) {
	p.fail("found %s, want %s", fileio.Quote(l.text), want).Hint("mend the line, or restore the file from version control")
}

// once fails if what has been seen before.
func (p *parser) once(what string) {
	if first, ok := p.seen[what]; ok {
		p.fail("found %s again, after line %d", what, first).Hint("keep one of the two lines")
	}
	p.seen[what] = p.number
}

const headerName = "the header"

var conflictMarker = regexp.MustCompile(`^(<{7}|={7}|>{7}|\|{7})`)

func (p *parser) parseLine(l *line) {
	var e entry
	switch first := l.word(0); {
	case conflictMarker.MatchString(first):
		p.fail("found the merge-conflict marker %s", fileio.Quote(l.text)).Hint("keep either side, then run `pgogate check --update` to measure again")
	case first == "pgogate" || p.seen[headerName] == 0:
		p.header(l)
	case first == "part" && p.version >= productVersion:
		e = p.part(l)
	case first == "fact":
		e = p.fact(l)
	case first == "function":
		e = p.function(l)
	case strings.Contains(first, "."):
		e = p.rule(l)
	default:
		e = p.setting(l)
	}
	if e != nil {
		l.said = e.words()
	}
}

func (p *parser) header(l *line) {
	p.once(headerName)
	n := 0
	if len(l.spans) == 3 && l.word(0) == "pgogate" && l.word(1) == "golden" && l.word(2)[0] == 'v' {
		n, _ = strconv.Atoi(l.word(2)[1:])
	}
	p.version = n
	if n < firstVersion {
		p.fail("found %s, want %q first", fileio.Quote(l.text), header(firstVersion)).Hint("if this is no golden file of pgogate's, write one with `pgogate init`")
	} else if n > newestVersion {
		p.fail("found golden format v%d, want v%d at most", n, newestVersion).Hint("a newer pgogate wrote this file: upgrade")
	}
}

func (p *parser) setting(l *line) entry {
	key := Key(l.word(0))
	switch key {
	case Binary, DebugFile, Base:
		if key != Binary || p.version < productVersion {
			p.once(string(key))
		}
	case Trace, Profile, Profdata, Ignore, OKStatus:
	default:
		p.malformed(l, "a metric, or a line that starts with binary, debug-file, base, trace, profile, profdata, ignore, ok-status, fact or function")
	}
	if len(l.spans) < 2 {
		p.malformed(l, "a value after "+string(key))
		return nil
	}
	if p.Line > 0 {
		p.fail("found %s in the part of line %d, want it above the first part", key, p.Line).Hint("move it up: it holds for the whole product")
	}
	s := Setting{key, p.unquote(l.phrase(1)), p.number}
	if _, err := strconv.ParseUint(s.Value, 10, 8); key == OKStatus && err != nil {
		p.malformed(l, "one exit status from 0 to 255 after "+string(key))
	}
	p.file.Settings = append(p.file.Settings, s)
	return s
}

func (p *parser) rule(l *line) entry {
	if n := len(l.spans); n != 3 && n != 4 {
		p.malformed(l, `"METRIC BASELINE SLACK [LIMIT]"`)
		return nil
	}
	r := Rule{Metric: l.word(0), Baseline: p.amount(l.word(1), "baseline", "a number"), Line: p.number}
	p.onceInPart(fileio.Quote(r.Metric))
	slack, percent := strings.CutSuffix(l.word(2), "%")
	if l.word(2) == "watch" {
		r.Slack = Slack{Watch: true}
	} else {
		r.Slack = Slack{Amount: p.amount(slack, "slack", "a number, a percentage or watch"), Percent: percent}
	}
	if len(l.spans) == 4 {
		limit := p.amount(l.word(3), "limit", "a number")
		r.Limit = &limit
	}
	p.Rules = append(p.Rules, r)
	return r
}

func (p *parser) amount(word, what, want string) float64 {
	n, err := strconv.ParseFloat(word, 64)
	if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		p.fail("the %s is %s, want %s", what, fileio.Quote(word), want).Hint("write it with a decimal point and no sign, as in 0.005")
	}
	return n
}

func (p *parser) fact(l *line) entry {
	if len(l.spans) < 3 {
		p.malformed(l, `"fact NAME VALUE"`)
		return nil
	}
	f := Fact{p.unquote(l.word(1)), p.unquote(l.phrase(2)), p.number}
	p.onceInPart("fact " + fileio.Quote(f.Name))
	p.Facts = append(p.Facts, f)
	return f
}

// cutField splits a word of the form NAME=VALUE.
func cutField(word string) (Field, bool) {
	const wordCharacters = "abcdefghijklmnopqrstuvwxyz_ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	name, value, _ := strings.Cut(word, "=")
	isName := name != "" && strings.TrimLeft(name, wordCharacters) == ""
	return Field{name, value}, isName && value != "" && !strings.ContainsAny(value, " \t\n\f\r")
}

func (p *parser) function(l *line) entry {
	const shape = `"function FAMILY FIELD=VALUE... NAME"`
	last := len(l.spans) - 1
	if _, endsInField := cutField(l.word(last)); last < 2 || endsInField {
		p.malformed(l, shape)
		return nil
	}
	fn := Function{Family: p.unquote(l.word(1)), Name: p.unquote(l.word(last)), Line: p.number}
	p.onceInPart("function " + strconv.Quote(fn.Name) + " of " + strconv.Quote(fn.Family))
	for i := 2; i < last; i++ {
		if field, ok := cutField(l.word(i)); ok {
			fn.Fields = append(fn.Fields, field)
		} else {
			p.malformed(l, shape)
		}
	}
	p.Functions = append(p.Functions, fn)
	return fn
}

func (p *parser) unquote(word string) string {
	if word[0] != '"' {
		return word
	}
	s, err := strconv.Unquote(word)
	if err != nil || s == "" {
		p.fail("found %s, want text in closed quotes", fileio.Quote(word)).Hint("write paths with forward slashes; blanks need no quotes")
	}
	return s
}
