package snapshot

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/metric"
)

// Facts say what the metrics were measured on. A fact that is not known is zero.
type Facts struct {
	Architecture  string
	Compiler      string
	ExecutedJumps float64 // conditional ones, in the trace
	ProfileForm   string
	ProfileCount  float64
	GoProfile     string // a digest of its calls
	ProfdataKind  string
	OptLevel      string // as in "-O2" where the compiler recorded its flags, and else ForSpeed or ForSize
	Flags         string // the compiler's recorded flags that shape the code, sorted
	LTO           string // WithLTO or NoSignOfLTO
	BoltOptions   string // sorted
	Code          string // a fingerprint of the binary's code
	Source        string // a checksum of the source files, where DWARF has theirs
	ControlFlow   ControlFlow
	// These belong to a golden, and measuring does not set them.
	Findings  string  // the IDs of the findings that it was accepted with
	NoiseRuns float64 // how many runs were declared to differ by chance
}

// What the alignment of hot functions shows of an -O level that was not recorded.
const (
	ForSpeed = "for speed"
	ForSize  = "for size"
)

// The forms of a branch profile.
const (
	TracesForm  = "traces"  // branches, each with the straight run that follows it
	EdgesForm   = "edges"   // counts between blocks, as in fdata and YAML
	SamplesForm = "samples" // addresses alone
)

// The kinds of profdata.
const (
	FrontEndKind = "front-end"
	IRKind       = "ir"
	SampleKind   = "samples"
	GoKind       = "go"
	GCCKind      = "gcc"
)

// A FactDef declares a fact as a golden keeps it. It has either a number or a text.
type FactDef struct {
	Name string
	// Family is the family whose baselines it describes. It is empty for all of them.
	Family metric.Family
	// Binding marks a fact that must be the golden's for any values to compare.
	Binding bool
	// Remedy says what else than an update mends a binding fact that differs.
	Remedy string
	// Noise, for a number, is the change that an update ignores.
	Noise metric.Amount

	number  func(*Facts) *float64
	text    func(*Facts) *string
	choices []string // what the text may be; nil for anything
	digits  int      // if set, the text is so many hexadecimal digits
}

const recordAsBefore = "record the input as before"

// FactDefs lists the facts in the order in which a golden gets them.
var FactDefs = []FactDef{
	{
		Name: "architecture", Binding: true, Remedy: "keep a golden for each architecture", choices: []string{"x86", "aarch64"},
		text: func(f *Facts) *string { return &f.Architecture },
	},
	{
		Name: "profile-form", Binding: true, Remedy: recordAsBefore, choices: []string{TracesForm, EdgesForm, SamplesForm},
		text: func(f *Facts) *string { return &f.ProfileForm },
	},
	{
		Name: "profile-count", Noise: metric.Amount{Value: 25, Relative: true},
		number: func(f *Facts) *float64 { return &f.ProfileCount },
	},
	{
		Name: "go-profile", Family: metric.Go,
		text: func(f *Facts) *string { return &f.GoProfile },
	},
	{
		Name: CompilerFact,
		text: func(f *Facts) *string { return &f.Compiler },
	},
	{
		Name: "executed-jumps", Family: metric.Accuracy, Noise: metric.Amount{Value: 4, Relative: true},
		number: func(f *Facts) *float64 { return &f.ExecutedJumps },
	},
	{
		Name: "profdata-kind", Family: metric.Summary, Binding: true, Remedy: recordAsBefore, choices: []string{FrontEndKind, IRKind, SampleKind, GoKind, GCCKind},
		text: func(f *Facts) *string { return &f.ProfdataKind },
	},
	{
		Name: OptLevelFact,
		text: func(f *Facts) *string { return &f.OptLevel },
	},
	{
		Name: FlagsFact,
		text: func(f *Facts) *string { return &f.Flags },
	},
	{
		Name: LTOFact, choices: []string{WithLTO, NoSignOfLTO},
		text: func(f *Facts) *string { return &f.LTO },
	},
	{
		Name: BoltOptionsFact,
		text: func(f *Facts) *string { return &f.BoltOptions },
	},
	{
		Name: "code",
		text: func(f *Facts) *string { return &f.Code },
	},
	{
		Name: "source",
		text: func(f *Facts) *string { return &f.Source },
	},
	{
		Name: "control-flow", Family: metric.Match, digits: controlFlowDigits,
		text: func(f *Facts) *string { return (*string)(&f.ControlFlow) },
	},
	{
		Name: "findings",
		text: func(f *Facts) *string { return &f.Findings },
	},
	{
		Name:   "noise-runs",
		number: func(f *Facts) *float64 { return &f.NoiseRuns },
	},
}

// Number returns the fact's value, and whether it is a number at all.
func (d FactDef) Number(f *Facts) (float64, bool) {
	if d.number == nil {
		return 0, false
	}
	return *d.number(f), true
}

// Get returns the fact as a golden spells it. It is empty if the fact is not known.
func (d FactDef) Get(f *Facts) string {
	n, isNumber := d.Number(f)
	switch {
	case !isNumber:
		return *d.text(f)
	case n == 0:
		return ""
	}
	return metric.Format(n)
}

// Copy sets the fact in to as it is in from.
func (d FactDef) Copy(to, from *Facts) {
	if d.number != nil {
		*d.number(to) = *d.number(from)
	} else {
		*d.text(to) = *d.text(from)
	}
}

// Set is the reverse of Get. Its error says what the value should have been.
func (d FactDef) Set(f *Facts, value string) error {
	if d.number == nil {
		if d.choices != nil && !slices.Contains(d.choices, value) {
			return fmt.Errorf("want one of %s", strings.Join(d.choices, ", "))
		}
		if d.digits > 0 && (len(value) != d.digits || strings.Trim(value, "0123456789abcdef") != "") {
			return fmt.Errorf("want %d hexadecimal digits", d.digits)
		}
		*d.text(f) = value
		return nil
	}
	n, err := strconv.ParseFloat(value, 64)
	if err != nil || n <= 0 || math.IsInf(n, 0) || n != math.Trunc(n) {
		return errors.New("want a whole number above 0, without separators")
	}
	*d.number(f) = n
	return nil
}
