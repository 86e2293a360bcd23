package profdata

import "github.com/pgogate/pgogate/internal/counts"

// maxInlineDepth bounds the nesting of a sample profile. Real ones stay under 100.
const maxInlineDepth = 1000

// A sampleTree adds up the samples of functions, and of the calls inlined into them.
type sampleTree struct {
	names  nameTable
	nodes  []sampleNode
	byCall map[call]int
	byLine map[site]int // the index in the node's Counts
}

type sampleNode struct {
	counts.Record
	caller int
	// copied is set on inlined samples that the function's own node holds as well.
	copied bool
}

// A site is a place in a node's function: lines from its start, and a discriminator.
type site struct {
	node                int
	line, discriminator uint64
}

// topLevel is where the functions that were not inlined are called from.
var topLevel = site{node: -1}

type call struct {
	from site
	name int
}

// function returns the node of the named function, as called from a site.
func (t *sampleTree) function(from site, name int) int {
	if t.byCall == nil {
		t.byCall, t.byLine = map[call]int{}, map[site]int{}
	}
	node, ok := t.byCall[call{from, name}]
	if !ok {
		node = len(t.nodes)
		t.byCall[call{from, name}] = node
		record := counts.Record{Name: t.names.list[name], Sampled: true, Inlined: from != topLevel}
		t.nodes = append(t.nodes, sampleNode{Record: record, caller: from.node})
	}
	return node
}

func (t *sampleTree) addHead(node int, samples uint64) {
	t.nodes[node].Head = counts.Add(t.nodes[node].Head, samples)
}

func (t *sampleTree) setAttributes(node int, attributes uint64) {
	const copiedToOwnProfile = 4
	t.nodes[node].copied = attributes&copiedToOwnProfile != 0
}

func (t *sampleTree) addLine(at site, samples uint64) {
	n := &t.nodes[at.node]
	if i, ok := t.byLine[at]; ok {
		n.Counts[i] = counts.Add(n.Counts[i], samples)
		return
	}
	t.byLine[at] = len(n.Counts)
	n.Counts = append(n.Counts, samples)
	n.Lines = append(n.Lines, uint32(at.line))
}

// each visits the nodes that are not copies, callers first.
func (t *sampleTree) each(visit func(*counts.Record)) {
	copies := make([]bool, len(t.nodes))
	for i := range t.nodes {
		n := &t.nodes[i]
		copies[i] = n.Inlined && (n.copied || copies[n.caller])
		if !copies[i] {
			visit(&n.Record)
		}
	}
}
