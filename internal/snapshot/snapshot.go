// Package snapshot holds all that measuring finds out about one build: the metrics' readings,
// facts about what they were measured on, a row for each function, and the evidence that an audit reads.
//
// It is where the two halves of pgogate meet. Package measure writes a [Snapshot] without seeing
// a golden, and packages audit, verdict and diagnose read it without seeing a file.
package snapshot

import "github.com/pgogate/pgogate/internal/metric"

// A Snapshot is all that measuring found out about one build. It is plain data: it
// holds no open file, and nothing in it depends on a golden.
type Snapshot struct {
	// Readings holds the metrics of the families that were measured, by name.
	Readings map[string]Reading
	Facts    Facts
	// Funcs holds the functions of each family that keeps a row for them. It goes well
	// below the hot ones, so that a function can be followed when it cools.
	Funcs map[metric.Family][]Row
	// Warnings deserve a look whatever the verdict. Each is a sentence in lower case.
	Warnings []string
	// Parts holds the binaries of a product. All else is then of those together.
	Parts []Part

	Binary   Binary
	Use      Use
	Profile  BranchProfile
	Go       GoProfile
	GCC      GCCProfile
	Profdata Profdata
	Rounds   TrainingRounds
}

// Reading returns a metric's reading, and whether it has a value.
func (s *Snapshot) Reading(name string) (Reading, bool) {
	reading, ok := s.Readings[name]
	return reading, ok && reading.Unavailable == ""
}

// Binary is the evidence in the binary alone. It is zero without one.
type Binary struct {
	Given bool
	// Symbols names the functions that have code of their own.
	Symbols []string
	Making
	// Graph is the one part of a snapshot that is read on demand, since that takes all of the
	// binary's code and DWARF. It answers only while the binary is open.
	Graph CallGraph
}

// A CallGraph says how a binary's functions reach each other. It takes keys, and gives symbols.
type CallGraph interface {
	// Callers returns the functions that call one directly.
	Callers(key string) []string
	// Hosts returns the functions that one was inlined into.
	Hosts(key string) []string
}

// BranchProfile is the evidence in the branch profile. It is zero without one.
type BranchProfile struct {
	// LacksRuns says that most fall-throughs are lost. RunShare is the share of the
	// branches that a straight run follows.
	LacksRuns bool
	RunShare  float64
	// Sampled says that the branches come in short stacks.
	Sampled bool
	// Samples estimates how many independent samples the counts amount to.
	Samples float64
	// Misfits names the functions whose counts do not fit the code, most counts first.
	Misfits []string
}

// Profdata is the evidence in the profile that the compiler reads. It is zero without one.
type Profdata struct {
	// Cold holds the functions that have too few counts for a row in Funcs, hottest first.
	Cold []ColdFunc
	// Missing holds the functions with counts that the binary lacks, hottest first.
	Missing []MissingFunc
	// Unmatched holds those that it seems to lack, although none of its code shows that it went without counts.
	Unmatched []MissingFunc
	// Hosts holds, for the key of each function with a row, the symbols that it was inlined into.
	Hosts map[string][]string
}

// TrainingRounds holds the state of each round of context-sensitive training.
type TrainingRounds struct{ First, Second RoundState }

// A RoundState is what a profile holds of one round of training.
type RoundState uint8

// The states of a round.
const (
	RoundAbsent RoundState = iota
	RoundIdle              // it has records, and no count above 0
	RoundTrained
)

// A ColdFunc is a function of the profdata with few counts or none.
type ColdFunc struct {
	Symbol string
	// These are as in a Row.
	Share, Count float64
	Hash, File   string
	// Inlined is set if the binary has it inlined somewhere.
	Inlined bool
}

// A MissingFunc is a function that the profdata has counts for, and the binary lacks.
type MissingFunc struct {
	Symbol string
	Share  float64
	// Foreign marks one that may never have been meant for this binary, as in a profile that several share.
	Foreign bool
	// NearMiss says how the binary's most similar name differs. InProfile and InBinary
	// are then the two spellings.
	NearMiss            NearMiss
	InProfile, InBinary string
}

// ShareMissing returns the share of the binary's own counts that are in missing functions.
func ShareMissing(funcs []MissingFunc) float64 {
	missing, own := 0.0, 1.0
	for _, fn := range funcs {
		if fn.Foreign {
			own -= fn.Share
		} else {
			missing += fn.Share
		}
	}
	return min(1, metric.Ratio(missing, own))
}

// A NearMiss is a way in which a name in the profdata differs from one in the binary.
// Its value describes it in a message.
type NearMiss string

// The near misses.
const (
	NothingLike NearMiss = ""
	OtherPath   NearMiss = "another source path"
	OtherHash   NearMiss = "another Rust hash"
	OtherSuffix NearMiss = "another suffix"
)
