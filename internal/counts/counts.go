// Package counts is the neutral model of the profile that a compiler reads: counts for
// each function, whatever the toolchain and the file format.
package counts

import (
	"crypto/md5"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// A Profile is the sum of some files. The zero value is the sum of none.
type Profile struct {
	Header
	// CallGraph is set in a Go profile.
	CallGraph
	// Records are in the order of first appearance.
	Records []Record
	// SecondRound holds the records of context-sensitive training, if Records are those of the first round.
	SecondRound []Record
}

// A Level says how a profile's counts were taken. Its value describes it in a message.
type Level string

// The levels.
const (
	FrontEnd Level = "a front-end instrumentation profile"
	IR       Level = "an IR instrumentation profile"
	Samples  Level = "a sample profile"
	GoCPU    Level = "a Go CPU profile"
	GCCArcs  Level = "a GCC profile"
)

// IsLLVM reports whether the level is that of one of LLVM's profiles.
func (l Level) IsLLVM() bool { return l != GoCPU && l != GCCArcs }

// A Header describes a profile as a whole.
type Header struct {
	Level        Level
	EntryFirst   bool // a function's first counter counts its calls
	LoopEntries  bool // loop entries have counters of their own
	CoverageOnly bool // a counter says only whether its block ran
	HashedNames  bool // each name is the decimal form of its MD5 hash
	// Stored is the summary in a binary sample profile. Its writer may have left
	// out samples that it knew to be copies, so it can differ from the records.
	Stored *Stored
}

// Stored is a summary that a file holds.
type Stored struct {
	Functions, MaxFunction, Blocks, Total uint64
	Cutoffs                               []Cutoff
}

// A Cutoff says that the Blocks with a count of at least MinCount make up
// Millionths of all counts.
type Cutoff struct {
	Millionths, MinCount, Blocks uint64
}

// A Record holds the counts of one function.
type Record struct {
	// Name is the symbol, after "path;" for a static function.
	Name []byte
	// Hash stands for the function's control flow. It is 0 in a sample profile without pseudo-probes.
	Hash uint64
	// Counts holds the counters, at least one, or the samples of each source line.
	Counts []uint64

	// Sampled is set in a sample profile, and the fields below are used only there.
	Sampled bool
	// Head counts the samples on entry to the function.
	Head uint64
	// Lines holds the line of each count, from the function's start. With pseudo-probes it is the probe's number.
	Lines []uint32
	// Inlined is set on the samples of a function that was inlined into another.
	Inlined bool
}

// Sum returns the sum of the counts, which is 0 for a marked record.
func (r *Record) Sum() (sum float64) {
	if r.Marked() {
		return 0
	}
	for _, n := range r.Counts {
		sum += float64(n)
	}
	return sum
}

// SoundSum is Sum, but 0 for a corrupt record.
func (r *Record) SoundSum() float64 {
	if r.Impossible() > 0 {
		return 0
	}
	return r.Sum()
}

// AddCounts adds as many counters as the record has. A sum stops short of looking like a mark.
func (r *Record) AddCounts(more []uint64) {
	for i, n := range more {
		r.Counts[i] = min(Add(r.Counts[i], n), FirstMark-1)
	}
}

// HashName returns a function's name as a profile with HashedNames spells it.
func HashName(name string) string {
	sum := md5.Sum([]byte(name))
	return strconv.FormatUint(binary.LittleEndian.Uint64(sum[:]), 10)
}

// MaxCount is the largest count that a program can reach: at a billion a second
// it takes over two years.
const MaxCount = 1 << 56

// FirstMark is the lower of the two largest numbers, which are marks for "warm" and "hot".
const FirstMark = math.MaxUint64 - 1

// Marked reports whether the first counter is a mark, which llvm-profdata writes
// in place of counts for a function that training missed. Summaries leave it out.
func (r *Record) Marked() bool { return !r.Sampled && r.Counts[0] >= FirstMark }

// Placeholder reports whether the record is marked and holds nothing else. Beside
// real counts, what looks like a mark is a counter that ran backwards.
func (r *Record) Placeholder() bool {
	return r.Marked() && !slices.ContainsFunc(r.Counts, func(n uint64) bool { return n != 0 && n < FirstMark })
}

// Ran reports whether training reached the function.
func (r *Record) Ran() bool {
	return !r.Marked() && slices.ContainsFunc(r.Counts, func(n uint64) bool { return n > 0 })
}

// Impossible returns the record's largest count if that is above MaxCount, and otherwise 0.
func (r *Record) Impossible() uint64 {
	largest := r.Head
	for _, n := range r.Counts {
		largest = max(largest, n)
	}
	if largest <= MaxCount || r.Placeholder() {
		return 0
	}
	return largest
}

// ContextSensitive reports whether r comes from the second round of training,
// which counts a function again after inlining.
func (h *Header) ContextSensitive(r *Record) bool { return h.Level == IR && r.Hash>>60&1 != 0 }

// Add returns a+b, or 2^64-1 if that is less: a sum that wrapped would hide
// a corrupt counter.
func Add(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	return sum | -carry
}
