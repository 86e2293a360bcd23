// Package perf reads what Linux perf records: perf.data, with [ReadData], and the text
// that `perf script` prints, with [ReadScript].
//
// A recording holds samples from any number of processes, each with the files that it had
// mapped at the time. The readers find one binary among those files, turn its addresses into
// link-time ones, and add up the branch stacks, or the plain samples if there are none.
// They stream, so memory follows the distinct records and not the recording's length.
package perf

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/text"
)

// A Recording is what one file says about one binary.
type Recording struct {
	// Set holds the records that perf2bolt would count, each marked with its place in its stack.
	// An address outside the binary is 0.
	branch.Set
	Coverage
	// Unmapped says that the text had no mappings, so that the addresses are as they were at run time.
	Unmapped bool
}

// Coverage says how much of a recording concerns the binary. It is zero where that is not known.
type Coverage struct {
	Taken    uint64 // samples in the file
	InBinary uint64 // those of them that interrupted the binary's code
	Lost     uint64 // records that the kernel dropped because perf did not keep up
}

// Add adds another recording's figures.
func (c *Coverage) Add(other Coverage) {
	c.Taken += other.Taken
	c.InBinary += other.InBinary
	c.Lost += other.Lost
}

// BinaryShare returns the share of samples that lie in the binary. Taken must not be 0.
func (c Coverage) BinaryShare() float64 { return float64(c.InBinary) / float64(c.Taken) }

// LostShare returns the share of records that were lost. Taken must not be 0.
func (c Coverage) LostShare() float64 { return float64(c.Lost) / (float64(c.Lost) + float64(c.Taken)) }

// Warnings returns a sentence on the lost records, if there are any.
func (c Coverage) Warnings() []string {
	if c.Lost == 0 {
		return nil
	}
	return []string{fmt.Sprintf("perf did not keep up and lost %s, %s of all; the other samples are sound; sample less often, or raise --mmap-pages",
		text.Plural(c.Lost, "record"), text.Percent(c.LostShare()))}
}

const (
	recordStacks = "record with `perf record -e cycles:u -j any,u`"
	printStacks  = "print it with `perf script -F pid,brstack --show-mmap-events --show-task-events`, or pass perf.data itself"
)
