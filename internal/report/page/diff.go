package page

import "io"

// A Diff is the page that compares two builds. Its text, and that of all its parts, is printable.
// It has no script, and its caller lists few enough rows to keep it small.
type Diff struct {
	Old, New, Headline string
	Totals             []Pair
	Time               []string // sentences, of which the first sums up
	Breakdowns         []Breakdown
	Lists              []List
	Warnings, Notes    []string
}

// A List is a section of sentences.
type List struct {
	Title string
	Items []string
}

// A Breakdown divides one total among the functions.
type Breakdown struct {
	Title      string
	Rows       []Pair
	NoRows     string // stands in for an empty table
	MovesTitle string
	Moves      []string
}

// A Pair is a cost before and after: a row of figures, and two bars.
type Pair struct {
	Name, Source string
	Figures      []string // the change is the last
	// Moved is the cost that it took over from other functions, or if negative handed on.
	Old, New, Moved float64
	// Rest marks the sum of all other functions. It has no bars, since they would dwarf the others.
	Rest bool
}

// Write writes the page.
func (d Diff) Write(w io.Writer) error { return layout().ExecuteTemplate(w, "diff", d) }

// Tone names the style of the pair's change.
func (p Pair) Tone() string {
	switch change := p.New - p.Old - p.Moved; {
	case change < 0:
		return "improved"
	case change > 0:
		return "regressed"
	}
	return ""
}

// Bars holds the lengths of a pair's bars, in hundredths of their room. Cost that moved
// lengthens the bar of the build in which other functions had it, so that the two
// bars differ by the real change alone.
type Bars struct{ Old, OldMoved, New, NewMoved px }

// Extent returns the length of the pair's longer bar, as a cost.
func (p Pair) Extent() float64 { return max(p.Old+max(p.Moved, 0), p.New+max(-p.Moved, 0)) }

// Bars draws the pair so that a cost of full fills the room.
func (p Pair) Bars(full float64) Bars {
	length := func(cost float64) px { return px(100 * max(cost, 0) / max(full, 1)) }
	return Bars{length(p.Old), length(p.Moved), length(p.New), length(-p.Moved)}
}

// Extent returns the cost of the longest bar, which sets the scale of all the rows.
func (b Breakdown) Extent() (longest float64) {
	for _, row := range b.Rows {
		if !row.Rest {
			longest = max(longest, row.Extent())
		}
	}
	return longest
}
