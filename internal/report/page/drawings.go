package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/report/chart"
	"github.com/pgogate/pgogate/internal/text"
)

// The geometry of the drawings. Each is in the units of its viewBox in charts.html,
// from the top left corner of its plotting area.

// A tick is a label along an axis.
type tick struct {
	At    px
	Label string
}

// percentTicks divides an axis from none to a share of top into equal steps.
func percentTicks(from, to px, top float64, steps int) (ticks []tick) {
	for i := range steps + 1 {
		part := float64(i) / float64(steps)
		ticks = append(ticks, tick{from + px(part)*(to-from), text.Percent(part * top)})
	}
	return ticks
}

// A gauge is a bar from a metric's baseline to its value. The bound is always at the
// same place, and a value far beyond it ends at the edge.
type gauge struct{ X, Width, End px }

func newGauge(spent float64) gauge {
	const baseline, allowance = 36, 36
	end := baseline + allowance*px(min(max(spent, -0.85), 2.2))
	return gauge{min(end, baseline), max(end, baseline) - min(end, baseline), end}
}

// A scatter plots observed against predicted probability.
type scatter struct {
	X, Y   []tick
	Dots   []dot
	Labels []label
}

type dot struct {
	chart.Point
	X, Y, R px
	Speck   bool // too small to see, and so drawn larger but faint
}

type label struct {
	X, Y         px
	Anchor, Text string
}

const scatterSide = 380

func newScatter(points []chart.Point) scatter {
	const smallest, largest = 1.4, 26
	s := scatter{X: percentTicks(0, scatterSide, 1, 4), Y: percentTicks(scatterSide, 0, 1, 4)}
	for _, p := range points {
		radius := largest * math.Sqrt(p.Share/points[0].Share)
		s.Dots = append(s.Dots, dot{p, px(p.Predicted) * scatterSide, px(1-p.Observed) * scatterSide, px(max(radius, smallest)), radius < smallest})
	}
	s.Labels = labelsOf(s.Dots)
	return s
}

// labelsOf names the few dots that add most to the error, each on a line of its own.
func labelsOf(dots []dot) (labels []label) {
	const most, lineHeight, letters = 4, 15, 26
	for _, d := range slices.SortedStableFunc(slices.Values(dots), func(a, b dot) int { return cmp.Compare(b.Blame, a.Blame) }) {
		if len(labels) == most || d.Blame < 0.02 {
			break
		}
		l := label{d.X + d.R + 4, min(max(d.Y, 8), scatterSide-8), "start", shortName(d.Function, letters)}
		if d.X > 0.6*scatterSide {
			l.X, l.Anchor = d.X-d.R-4, "end"
		}
		if !slices.ContainsFunc(labels, func(other label) bool { return math.Abs(float64(other.Y-l.Y)) < lineHeight }) {
			labels = append(labels, l)
		}
	}
	return labels
}

// shortName returns at most so many letters of a function's name, without its parameters.
func shortName(function string, letters int) string {
	if i := strings.LastIndexByte(function, '('); i > 0 {
		function = function[:i]
	}
	if runes := []rune(text.Printable(function)); len(runes) > letters {
		return "…" + string(runes[len(runes)-letters+1:])
	}
	return text.Printable(function)
}

// A histogram has a pair of bars for each power of ten: the share of the things whose
// count is of that order, and their share of all counts.
type histogram struct {
	Y     []tick
	Pairs []pair
}

type pair struct {
	tick
	Things, Count bar
	Tip           string
}

type bar struct{ X, Y, Width, Height px }

func newHistogram(d *chart.Distribution) histogram {
	const width, height, labels = 380, 380, 10
	var top float64
	for _, b := range d.Buckets {
		top = max(top, b.Count/d.Count, float64(b.Things)/float64(d.Things))
	}
	steps := math.Ceil(top * 10)
	h := histogram{Y: percentTicks(height, 0, steps/10, int(steps))}
	slot := width / px(len(d.Buckets))
	barOf := func(x px, share float64) bar {
		tall := height * px(share/(steps/10))
		return bar{x, height - tall, slot * 0.38, tall}
	}
	for i, b := range d.Buckets {
		middle, things, count := slot*(px(i)+0.5), float64(b.Things)/float64(d.Things), b.Count/d.Count
		p := pair{
			tick{At: middle}, barOf(middle-slot*0.39, things), barOf(middle+slot*0.01, count),
			fmt.Sprintf("from %s to under %s: %s (%s), %s of all counts", power(i), power(i+1), text.Plural(b.Things, d.Of), text.Percent(things), text.Percent(count)),
		}
		if len(d.Buckets) <= labels || i%3 == 0 {
			p.Label = power(i) + "+"
		}
		h.Pairs = append(h.Pairs, p)
	}
	return h
}

// power words 10^n, as in "100k".
func power(n int) string {
	units := []string{"", "k", "M", "G", "T", "P", "E", "Z"}
	return "1" + strings.Repeat("0", n%3) + units[min(n/3, len(units)-1)]
}

// A heatMap lays the cells out in rows, as lines of text run.
type heatMap struct {
	Height px
	Rows   []heatRow
	Cells  []heatCell
	Step   string
	// Hot is the size of the fewest cells that hold 99% of the counts, and All that of all.
	Hot, All string
}

type heatRow struct {
	Y, Width px
	Addr     string
}

type heatCell struct {
	chart.Cell
	X, Y  px
	Level int // from 0, a step for each power of ten up to 10%
	Addr  string
}

func newHeatMap(h *chart.Heat) heatMap {
	const columns, cellWidth, rowHeight, levels = 128, 8, 14, 6
	m := heatMap{Step: size(h.Step), All: size(h.Step * uint64(len(h.Cells))), Hot: size(h.Step * hotCells(h.Cells))}
	for i, c := range h.Cells {
		addr := fmt.Sprintf("%#x", h.Start+uint64(i)*h.Step)
		if i%columns == 0 {
			m.Rows = append(m.Rows, heatRow{m.Height, px(cellWidth * min(columns, len(h.Cells)-i)), addr})
			m.Height += rowHeight
		}
		if c.Share > 0 {
			level := min(max(int(math.Floor(math.Log10(c.Share)))+levels, 0), levels-1)
			m.Cells = append(m.Cells, heatCell{c, px(i % columns * cellWidth), m.Height - rowHeight, level, addr})
		}
	}
	return m
}

func hotCells(cells []chart.Cell) (n uint64) {
	var sum float64
	for _, c := range slices.SortedFunc(slices.Values(cells), func(a, b chart.Cell) int { return cmp.Compare(b.Share, a.Share) }) {
		if sum >= 0.99 {
			break
		}
		n, sum = n+1, sum+c.Share
	}
	return n
}

// size words a number of bytes, as in "1.5 KiB".
func size(bytes uint64) string {
	switch {
	case bytes >= 1<<20:
		return fmt.Sprint(px(bytes)/(1<<20), " MiB")
	case bytes >= 1<<10:
		return fmt.Sprint(px(bytes)/(1<<10), " KiB")
	}
	return fmt.Sprint(bytes, " bytes")
}
