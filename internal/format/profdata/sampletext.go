package profdata

import (
	"bytes"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

// readSampleText reads a sample profile from the current line on. Indentation
// says which function a line belongs to.
//
//	main:1000:3            name, total and head samples
//	 2.1: 50 foo:30        line.discriminator, samples and call targets
//	 3: bar:200            an inlined call and its total
//	  1: 200
//	 !CFGChecksum: 123     metadata
//	[main:2.1 @ foo]:9:1   a function in a calling context; all its contexts add up
func (r *reader) readSampleText(lines *fileio.Lines) {
	r.Level = counts.Samples
	t := sampleText{Lines: lines, tree: &r.samples}
	for more := true; more; more = t.Scan() {
		body := bytes.TrimLeft(t.Line(), " \t")
		depth := len(t.Line()) - len(body)
		switch {
		case depth == 0:
			t.function(body)
		case depth > min(len(t.open), maxInlineDepth):
			t.Fail("the line is indented by %d, want at most %d", depth, min(len(t.open), maxInlineDepth)).
				Hint("indent by one blank for each level of inlining")
		case body[0] == '!':
			t.metadata(body, t.open[depth-1])
		default:
			t.open = t.open[:depth]
			t.body(body)
		}
	}
}

type sampleText struct {
	*fileio.Lines
	tree *sampleTree
	open []int // the nodes that the current line may belong to, outermost first
}

func (t *sampleText) function(line []byte) {
	rest, head := cutLast(line)
	name, total := cutLast(rest)
	if len(name) == 0 || total == nil {
		t.Malformed("NAME:TOTAL:HEAD")
		return
	}
	t.Count(total, "the function's total")
	if context, ok := bytes.CutSuffix(name, []byte("]")); ok && name[0] == '[' {
		name = context[1:]
		if i := bytes.LastIndex(name, []byte(" @ ")); i >= 0 {
			name = name[i+len(" @ "):]
		}
	}
	t.open = append(t.open[:0], t.tree.function(topLevel, t.tree.names.number(name)))
	t.tree.addHead(t.open[0], t.Count(head, "the count of head samples"))
}

func (t *sampleText) metadata(line []byte, node int) {
	if value, ok := bytes.CutPrefix(line, []byte("!Attributes:")); ok {
		t.tree.setAttributes(node, t.Count(bytes.TrimSpace(value), "the attribute"))
	}
	if value, ok := bytes.CutPrefix(line, []byte("!CFGChecksum:")); ok {
		t.tree.nodes[node].Hash = t.Count(bytes.TrimSpace(value), "the checksum")
	}
}

func (t *sampleText) body(line []byte) {
	place, rest, _ := bytes.Cut(line, []byte(":"))
	rest = bytes.TrimSpace(rest)
	if len(rest) == 0 {
		t.Malformed("LINE: SAMPLES or LINE: NAME:TOTAL")
		return
	}
	offset, discriminator, ok := bytes.Cut(place, []byte("."))
	at := site{node: t.open[len(t.open)-1], line: t.Count(offset, "the line offset")}
	if ok {
		at.discriminator = t.Count(discriminator, "the discriminator")
	}
	first := rest
	if i := bytes.IndexAny(rest, " \t"); i >= 0 {
		first = rest[:i]
	}
	switch name, total := cutLast(rest); {
	case string(first) == "vtables":
	case total == nil || first[0]-'0' <= 9 && !bytes.Contains(first, []byte(":")):
		t.tree.addLine(at, t.Count(first, "the count of samples"))
	default:
		t.Count(total, "the inlined call's total")
		t.open = append(t.open, t.tree.function(at, t.tree.names.number(name)))
	}
}
