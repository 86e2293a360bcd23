// Package summary describes how a profile's counts are distributed: the totals,
// and for each cutoff the few hottest blocks that make up that share of all counts.
// Compilers decide what is hot and what is cold by these figures.
package summary

import (
	"math/big"
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/profdata"
)

// Options say what is summarised.
type Options struct {
	// Cutoffs are in millionths of all counts. Nil stands for LLVM's.
	Cutoffs []uint64
	// Legacy asks for LLVM's summary of 2016, where a function's first counter is no block.
	Legacy bool
	// ContextSensitive picks the records of the second round of training.
	ContextSensitive bool
}

func (o Options) cutoffs() []uint64 {
	switch {
	case o.Cutoffs != nil:
		return slices.Sorted(slices.Values(o.Cutoffs))
	case o.Legacy:
		return []uint64{800000, 900000, 950000, 990000, 999000, 999900, 999990}
	}
	return []uint64{
		10000, 100000, 200000, 300000, 400000, 500000, 600000, 700000, 800000,
		900000, 950000, 990000, 999000, 999900, 999990, 999999,
	}
}

// A Summary is the distribution of a profile's counts.
type Summary struct {
	Header      counts.Header // zero for a branch profile
	Functions   uint64
	MaxFunction uint64 // the largest first counter, or count of head samples
	MaxInternal uint64 // the largest of the other counters
	Blocks      uint64
	Total       *big.Int
	Cutoffs     []counts.Cutoff
	// Corrupt lists the functions with an impossible count, in the profile's order.
	Corrupt []Corrupt
	// Calls is a Go profile's call graph.
	Calls counts.CallGraph
	// Skipped holds the warnings about files that were left out.
	Skipped []string

	legacy bool
}

// Corrupt is a function with a count above [counts.MaxCount].
type Corrupt struct {
	Name  string
	Count uint64
}

// Read summarises an LLVM profile in one pass.
func Read(f *fileio.File, opts Options) (*Summary, error) {
	b := NewBuilder(opts)
	h := &b.summary.Header
	err := profdata.Scan(f, h, b.addIfAsked)
	if err != nil {
		return nil, err
	}
	s := b.Summary()
	if stored := h.Stored; stored != nil && opts.Cutoffs == nil && !opts.Legacy {
		s.Functions, s.MaxFunction, s.Blocks, s.Cutoffs = stored.Functions, stored.MaxFunction, stored.Blocks, stored.Cutoffs
		if s.Total.IsUint64() { // or else the stored total has wrapped
			s.Total.SetUint64(stored.Total)
		}
	}
	return s, nil
}

// Of summarises a profile that is in memory.
func Of(p *counts.Profile, opts Options) *Summary {
	b := NewBuilder(opts)
	b.summary.Header = p.Header
	b.summary.Calls = p.CallGraph
	for _, records := range [][]counts.Record{p.Records, p.SecondRound} {
		for i := range records {
			b.addIfAsked(&records[i])
		}
	}
	return b.Summary()
}

// addIfAsked adds a function, if it is of the round of training that the options ask for.
func (b *Builder) addIfAsked(r *counts.Record) {
	if h := &b.summary.Header; h.Level != counts.IR || h.ContextSensitive(r) == b.opts.ContextSensitive {
		b.Add(r)
	}
}

// A Builder gathers a Summary from one function at a time.
type Builder struct {
	opts    Options
	summary Summary
	counts  histogram
}

// NewBuilder returns a Builder without any function.
func NewBuilder(opts Options) *Builder {
	return &Builder{opts: opts, summary: Summary{legacy: opts.Legacy}}
}

// Add counts a function. It keeps nothing of r.
func (b *Builder) Add(r *counts.Record) {
	s := &b.summary
	if count := r.Impossible(); count > 0 {
		s.Corrupt = append(s.Corrupt, Corrupt{string(r.Name), count})
	}
	if r.Marked() {
		return
	}
	if !r.Inlined {
		s.Functions++
	}
	entry, blocks := r.Head, r.Counts
	if !r.Sampled {
		entry = r.Counts[0]
		for _, count := range r.Counts[1:] {
			s.MaxInternal = max(s.MaxInternal, count)
		}
		if b.opts.Legacy {
			blocks = blocks[1:]
		}
	}
	s.MaxFunction = max(s.MaxFunction, entry)
	for _, count := range blocks {
		b.counts.add(count)
	}
}

// Summary returns the summary of the functions added so far.
func (b *Builder) Summary() *Summary {
	s := b.summary
	blocks, total := b.counts.totals()
	s.Blocks, s.Total = blocks, total.big()
	for _, millionths := range b.opts.cutoffs() {
		s.Cutoffs = append(s.Cutoffs, b.counts.cutoff(millionths, s.Total))
	}
	return &s
}
