// Package metric declares every metric once: its name, its meaning, and the slack that a new
// golden gives it. The reason for each slack stands beside it.
//
// The [Catalogue] is what init, check, the reports and the reference page all read.
package metric

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Catalogue lists the metrics in the order in which they are shown.
var Catalogue = slices.Concat(
	costMetrics,
	accuracyMetrics,
	flowMetrics,
	boltMetrics,
	layoutMetrics,
	summaryMetrics,
	matchMetrics,
	goMetrics,
	gccMetrics,
	sampleMetrics,
	buildMetrics,
)

// A Def declares a metric.
type Def struct {
	Name  string // family.name
	Unit  Unit
	Worse Direction
	// Slack lies between the noise and the smallest real regression seen. For a
	// watched metric it is the usual noise, within which an update changes nothing.
	Slack Amount
	// Watch makes the metric shown but not gated by default.
	Watch bool
	// Remembered gives the metric a line in a new golden even where it is only watched, since
	// a later check reads its baseline. A golden has no line for other watched metrics.
	Remembered bool
	// Aging is how far from the baseline the aging policy puts the limit that takes
	// the slack's place. With the zero Amount the policy changes nothing.
	Aging Amount
	// Signal marks a metric that only a fault in the pipeline moves beyond its slack. While
	// one fails, nothing is excused and no run counts as noise.
	Signal bool
	// Optional marks a metric that most builds have nothing for. It is left out, without a
	// note, where it has no value or its value is the worst there is.
	Optional bool
	// Never marks a count of faults that no golden should accept: its limit is 0.
	Never bool
	// Differential marks a metric that compares a run with the golden's hot
	// functions. It has no value without a golden, and its baseline is always 0.
	Differential bool
	// PerFunction marks a metric that leaves out the functions which a golden ignores.
	PerFunction bool
	// AddedByUpdate marks a default that a full update adds to a golden which lacks it.
	AddedByUpdate bool
	// StandsInFor names a better metric. Where that one has a value, this one is only watched.
	StandsInFor string
	Meaning     string // one line, in lower case
}

// Omits reports whether a metric is left out of a new golden and of a measurement, given
// whether it could be measured and its value.
func (d Def) Omits(measured bool, value float64) bool {
	return d.Optional && (!measured || d.Worse == Lower && value == 0)
}

// IsTraceRatio reports whether the metric is a ratio of the trace, which an edit can excuse.
func (d Def) IsTraceRatio() bool { return FamilyOf(d.Name) == Accuracy && !d.Signal }

// DefaultSlack returns the slack that a new golden gets, as it spells it.
func (d Def) DefaultSlack() string {
	if d.Watch {
		return "watch"
	}
	return d.Slack.String()
}

// A Family is the metrics that are measured together. It is their names' part before the dot.
type Family string

// The families.
const (
	Cost     Family = "cost"
	Accuracy Family = "accuracy"
	Flow     Family = "flow"
	Bolt     Family = "bolt"
	Layout   Family = "layout"
	Summary  Family = "summary"
	Match    Family = "match"
	Go       Family = "go"
	GCC      Family = "gcc"
	Sample   Family = "sample"
	Build    Family = "build"
)

// GoCalls has no metrics. It is the family of a golden's rows for the hot calls of a Go profile,
// which are measured and updated with those of [Go].
const GoCalls Family = "go-call"

// OfTheProfile lists the families that read the branch profile.
var OfTheProfile = []Family{Flow, Bolt, Layout, Sample}

// FamilyOf returns the family of a metric.
func FamilyOf(name string) Family {
	family, _, _ := strings.Cut(name, ".")
	return Family(family)
}

// Lookup finds a metric by name.
func Lookup(name string) (Def, bool) {
	i := slices.IndexFunc(Catalogue, func(d Def) bool { return d.Name == name })
	if i < 0 {
		return Def{}, false
	}
	return Catalogue[i], true
}

// A Unit is what a metric's value measures.
type Unit string

// The units.
const (
	Share  Unit = "share" // a fraction of 1
	Error  Unit = "error" // a difference of probabilities, or its square
	Flag   Unit = "flag"  // 1 for yes and 0 for no
	Factor Unit = "factor"
	Count  Unit = "count"
	Bytes  Unit = "bytes"
	Pages  Unit = "pages"
)

// Most returns the largest value that the unit has. The least is always 0.
func (u Unit) Most() float64 {
	if u == Share || u == Error || u == Flag {
		return 1
	}
	return math.Inf(1)
}

// A Direction is the way in which a metric gets worse.
type Direction string

// The directions.
const (
	Higher Direction = "higher"
	Lower  Direction = "lower"
)

// Sign returns 1 if higher is worse, and otherwise -1.
func (d Direction) Sign() float64 {
	if d == Higher {
		return 1
	}
	return -1
}

// An Amount is a distance from a baseline.
type Amount struct {
	Value    float64
	Relative bool // Value is a percentage of the baseline
}

// Unlimited is the Aging of a metric that the aging policy only watches.
var Unlimited = Amount{Value: math.Inf(1)}

func absolute(value float64) Amount { return Amount{Value: value} }
func percent(value float64) Amount  { return Amount{Value: value, Relative: true} }

// Of returns the distance from a given baseline.
func (a Amount) Of(baseline float64) float64 {
	if a.Relative {
		return a.Value / 100 * math.Abs(baseline)
	}
	return a.Value
}

func (a Amount) String() string {
	if a.Relative {
		return Format(a.Value) + "%"
	}
	return Format(a.Value)
}

// Format writes a value as a golden stores it: to six decimals at most.
func Format(value float64) string { return strconv.FormatFloat(Round(value), 'f', -1, 64) }

// FormatError writes a function's own error for a report.
func FormatError(value float64) string { return strconv.FormatFloat(value, 'f', 4, 64) }

// Round returns a value as a golden stores it. Values are rounded before they are
// compared, so that a run equals the golden made from it whatever the slack.
func Round(value float64) float64 {
	if math.Abs(value) >= 1e9 {
		return math.Round(value)
	}
	return math.Round(value*1e6)/1e6 + 0 // adding 0 turns -0 into 0
}

// Ratio returns part/whole, or 0 for a whole of 0.
func Ratio[N uint64 | float64](part, whole N) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
