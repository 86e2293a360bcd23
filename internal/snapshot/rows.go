package snapshot

import (
	"strings"

	"github.com/pgogate/pgogate/internal/metric"
)

// HotShare is the share from which a function is hot, and has a row in a golden. Below
// it, a function's own figures are too noisy to judge.
const HotShare = 0.001

// ClearlyHot is the share from which a function cannot have been left out of a golden by chance.
const ClearlyHot = 2 * HotShare

// NearShare is the factor within which two shares are taken for the same function's.
const NearShare = 2

// Mostly is the part of a function's jumps from which it counts as having no entry count.
// A function's clones may differ.
const Mostly = 0.5

// ColdFactor is how many times a function's share must fall for it to have gone cold.
// Another seed or size of input seldom moves one by a factor of 10.
const ColdFactor = 20

// WarmShare is the least share of a function that was hot and has not gone cold. A golden
// keeps a row down to half of HotShare, so that a function at the edge does not come and go.
const WarmShare = HotShare / 2 / ColdFactor

// A Row is a function's figures in one family. The fields of other families are zero.
// A golden keeps those that [Columns] lists, as [Round] leaves them.
type Row struct {
	Key    string // the name that survives a rebuild: see symbol.Key
	Symbol string // empty in a golden
	// Share is its part of the family's counts: of the executed jumps, or of the profdata's counts.
	Share float64
	// Hash stands for its control flow in the profdata. It is empty if the profdata has none.
	Hash string
	// File stands for its source file's path. It is set only where static functions share a name.
	File string
	// Size is that of its code, in bytes. It is 0 if it has none of its own, or there is no binary.
	Size float64
	// Faint marks a function with so few samples that another run could miss it by chance.
	Faint bool
	// Unnamed marks one that has no symbol. Its key is its address, which any rebuild changes.
	Unnamed bool

	Costs

	// The accuracy family.

	Error      float64 // mean squared, over its jumps that have a probability
	Mismatched float64 // the share of those executions whose likelier direction was wrong
	Taken      float64 // the share of its executed jumps that were taken
	Unprofiled float64 // the share of them in code that was compiled with an entry count of 0
	Scored     float64 // the share of its executed jumps that have a probability
	Untrained  float64 // how many of its jumps lead the run into code that training never ran
	Spots      Spots

	// The match family.

	Count float64 // the sum of its counters; 0 in a sample profile
	// Missing is 1 if the binary lacks the function, and Unapplied if it was compiled without its counts.
	Missing, Unapplied float64
	Corrupt            bool // it has a count that no run can reach, and so no Share

	GoShares
}

// IsHot reports whether the function deserves a row in a golden.
func (f Row) IsHot() bool { return f.Share >= HotShare && !f.Faint && !f.Unnamed }

// Distance returns the factor between two functions' shares.
func Distance(a, b *Row) float64 { return max(a.Share, b.Share) / min(a.Share, b.Share) }

// Unnumbered returns the key of a golden's row without its number. Functions that share a key,
// such as the instances of a generic function in Rust, are listed as "key", "key@2" and so on.
func Unnumbered(key string) string {
	if rest, ok := strings.CutSuffix(strings.TrimRight(key, "0123456789"), "@"); ok {
		return rest
	}
	return key
}

// Spots holds the address of the jump that adds most to each of a function's figures.
type Spots struct {
	Error, Mismatched, Taken, Executed uint64
}

// A Column is a number that a golden keeps of a hot function.
type Column struct {
	Name string
	Unit metric.Unit
	Of   func(*Row) *float64
}

// The columns.
var (
	ShareColumn      = Column{"share", metric.Share, func(f *Row) *float64 { return &f.Share }}
	ErrorColumn      = Column{"error", metric.Error, func(f *Row) *float64 { return &f.Error }}
	MismatchedColumn = Column{"mismatched", metric.Share, func(f *Row) *float64 { return &f.Mismatched }}
	TakenColumn      = Column{"taken", metric.Share, func(f *Row) *float64 { return &f.Taken }}
	UnprofiledColumn = Column{"unprofiled", metric.Share, func(f *Row) *float64 { return &f.Unprofiled }}
	UntrainedColumn  = Column{"untrained", metric.Count, func(f *Row) *float64 { return &f.Untrained }}
	SizeColumn       = Column{"size", metric.Bytes, func(f *Row) *float64 { return &f.Size }}
	CountColumn      = Column{"count", metric.Count, func(f *Row) *float64 { return &f.Count }}
	MissingColumn    = Column{"missing", metric.Flag, func(f *Row) *float64 { return &f.Missing }}
	UnappliedColumn  = Column{"unapplied", metric.Flag, func(f *Row) *float64 { return &f.Unapplied }}
)

// Columns lists the families that keep hot functions in a golden, with their columns.
// Any of them may also have a hash and a file.
var Columns = map[metric.Family][]Column{
	metric.Cost:     costColumns(),
	metric.Accuracy: {ShareColumn, ErrorColumn, MismatchedColumn, TakenColumn, SizeColumn, UnprofiledColumn, UntrainedColumn},
	metric.Flow:     {ShareColumn, SizeColumn},
	metric.Go:       goColumns,
	metric.GoCalls:  goColumns,
	metric.Match:    {ShareColumn, CountColumn, SizeColumn, MissingColumn, UnappliedColumn},
}
