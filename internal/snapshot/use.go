package snapshot

// Use is the evidence of how the profile reached the binary's functions.
type Use struct {
	// Known is set if the binary holds entry counts, without which Bodies and Fit are empty.
	Known bool
	// Counted is the number of functions that were compiled with an entry count above 0.
	Counted int
	// Remapped is set if C++ functions got the counts of other names, as through clang's -fprofile-remapping-file.
	Remapped bool
	// Basis is what the shares of Bodies are shares of.
	Basis Basis
	// Exact is set if the basis is TrainingCalls, and the counts are those of instrumentation and
	// not of samples. Then one call is evidence, and Bodies holds functions that have hardly any.
	Exact bool
	// Bodies holds the functions that are at all hot and have code of their own, hottest first.
	Bodies []Body
	// Sources holds what is known of each source file, by the name that Bodies give it.
	Sources     map[string]Source
	Fit         Fit
	SecondRound SecondRoundFit
	// Shifted and Rehashed hold the functions whose samples no longer fit their code, hottest first.
	Shifted, Rehashed []Misfit
	// SamplesChecked is set if the binary has what it takes to find those.
	SamplesChecked bool
}

// A Basis is a measure of how hot code is. Its value describes it in a message.
type Basis string

// The bases, best first.
const (
	ProfileCounts Basis = "the profile's counts"
	ExecutedJumps Basis = "the executed jumps"
	TrainingCalls Basis = "the calls that training made"
)

// A Body is a function with code of its own.
type Body struct {
	Symbol string
	Source string // its file or crate; empty without DWARF
	// Path is the one that the profile files it under. Only a static function has one.
	Path  string
	Share float64
	State State
}

// CratePrefix starts a Source that is a Rust crate.
const CratePrefix = "the crate "

// A State says how a function was compiled.
type State uint8

// The states.
const (
	// Uncounted means with an entry count of 0, for a reason that is not known. All its calls may have been inlined.
	Uncounted State = iota
	// Counted means with an entry count above 0.
	Counted
	// Untrained means with an entry count of 0, because training never ran it.
	Untrained
	// Discarded means with an entry count of 0, though training ran it.
	Discarded
	// Unrecorded is Discarded for a function of which the profile has no record at all.
	Unrecorded
	// Unmapped means without the address map that other code has, though it was instrumented.
	Unmapped
)

// A Source is what is known of a file or crate as a whole.
type Source struct {
	Counted       bool // one of its functions has an entry count above 0
	CountedStatic bool // a static one has
}

// Fit is the evidence of whether the binary's entry counts came from this profile.
type Fit struct {
	// Possible is set if there is an instrumentation profile, and entry counts to hold against it.
	Possible bool
	// Compared is how many entry counts were large enough to tell by, and Explained how many
	// of them are a counter of their function, or the sum of two.
	Compared, Explained int
	// Excess holds the functions whose entry count is above the sum of their counters, furthest first.
	Excess []ExcessCount
	// Share is the part of the profile's counts in the functions that were not explained.
	Share float64
}

// LeastExcess is the part of the entry counts that must be too large to show another profile.
// With the binary's own none is, but a large program has room for an oddity.
const LeastExcess = 0.02

// OfOtherTraining reports whether the entry counts show that the binary was built with a
// profile of other training. One of the same training on other data does no harm.
func (fit Fit) OfOtherTraining() bool {
	// Other data alone does not put an entry count this far above its function's counters.
	const excessFactor = 1.5
	var far float64
	for _, e := range fit.Excess {
		if e.EntryCount > excessFactor*e.Sum {
			far++
		}
	}
	return far > LeastExcess*float64(fit.Compared)
}

// SecondRoundFit is the evidence of whether context-sensitive training was applied.
type SecondRoundFit struct {
	// Counters is how many of that round's were large enough to tell by, and Found how many
	// of them are the count of a block or an edge in the binary.
	Counters, Found int
}

// Lacking reports whether the binary was built without the profile's context-sensitive counts.
// Where they say nothing that the first round does not, that cannot be seen, and does no harm.
func (fit SecondRoundFit) Lacking() bool {
	const (
		// leastCounters is the number of counters below which optimisation may have changed most by chance.
		leastCounters = 20
		// leastFound is the part of them that is always found when the round was applied. Later
		// passes, such as unrolling, change the others: in Lua a third. Without it, Lua has a quarter.
		leastFound = 0.45
	)
	return fit.Counters >= leastCounters && float64(fit.Found) < leastFound*float64(fit.Counters)
}

// An ExcessCount is an entry count that a function's counters cannot have given.
type ExcessCount struct {
	Symbol          string
	EntryCount, Sum float64
}

// A Misfit is a function whose samples no longer fit it.
type Misfit struct {
	Symbol string
	Share  float64
	Lines  int // by how many its code moved down; 0 with pseudo-probes
}
