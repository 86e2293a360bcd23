// Package layout computes llvm-bolt's cache metrics, at the binary's own addresses.
package layout

import (
	"strings"

	"github.com/pgogate/pgogate/internal/bolt"
)

// BOLT's model of the processor.
const (
	pageSize   = 4096
	tlbEntries = 16
	hugePage   = 2 << 20
)

// A Result holds the metrics of a layout.
type Result struct {
	Profile *bolt.Profile
	// HotSections names the sections that make code hot. If there are none, a valid profile does.
	HotSections []string

	Funcs, HotFuncs, ProfiledFuncs int
	// Only the functions that the profile mentions have blocks.
	Blocks, HotBlocks int
	// All and Hot reach from the first of those blocks to the last.
	All, Hot Span

	// TLB covers all functions, and InPlaceTLB those that llvm-bolt can judge without moving them.
	TLB, InPlaceTLB TLB
	// LeftOut is the number of functions by which the two differ.
	LeftOut int
	// Edges sums the counts of edges between different blocks, and FallThroughs those to the very next byte.
	Edges, FallThroughs uint64

	parts []part // by index in Profile.Funcs
}

// A part is one function's part in the sums.
type part struct {
	hot      bool
	jumps    uint64 // the edges that are no fall-throughs
	worst    uint64 // the largest of them
	worstOff uint32 // and its source
}

// A Span is a range of addresses. The zero Span is empty.
type Span struct{ Start, End uint64 }

// Size returns the span's length in bytes.
func (s Span) Size() uint64 { return s.End - s.Start }

// extend adds a range that lies after all that the span holds.
func (s *Span) extend(start, end uint64) {
	if s.End == 0 {
		s.Start = start
	}
	s.End = end
}

// Measure computes the metrics.
func Measure(p *bolt.Profile) *Result {
	r := &Result{Profile: p, Funcs: len(p.Binary.Funcs), parts: make([]part, len(p.Funcs))}
	isHot := r.hotness()
	for i := range p.Binary.Funcs {
		if isHot(int32(i)) {
			r.HotFuncs++
		}
	}
	for i, f := range p.Funcs {
		if f.Profiled {
			r.ProfiledFuncs++
		}
		if f.Graph == nil {
			continue
		}
		if f.NeedsRelocations && !p.Binary.Optimized {
			r.LeftOut++
		}
		r.Blocks += len(f.Blocks)
		r.All.extend(f.Addr, f.Code.End())
		r.parts[i].hot = isHot(f.Index)
		if r.parts[i].hot {
			r.HotBlocks += len(f.Blocks)
			r.Hot.extend(f.Addr, f.Code.End())
		}
		r.addEdges(f, &r.parts[i])
	}
	r.TLB = estimateTLB(p, func(*bolt.FuncCounts) bool { return true })
	r.InPlaceTLB = r.TLB
	if r.LeftOut > 0 {
		r.InPlaceTLB = estimateTLB(p, func(f *bolt.FuncCounts) bool { return !f.NeedsRelocations })
	}
	return r
}

// hotness returns the test of whether a function is hot: by its section if the binary
// was laid out with a hot one, and otherwise by its profile.
func (r *Result) hotness() func(fn int32) bool {
	binary := r.Profile.Binary
	names := []string{".text.hot"}
	if binary.Optimized && binary.Program.Section(".bolt.org.text") != nil {
		names = []string{".text", ".text.warm"}
	}
	var spans []Span
	for _, name := range names {
		if s := binary.Program.Section(name); s != nil && s.IsCode() {
			spans = append(spans, Span{s.Addr, s.Addr + s.Size})
			r.HotSections = append(r.HotSections, name)
		}
	}
	return func(fn int32) bool {
		if len(spans) == 0 {
			f := r.Profile.Func(fn)
			return f != nil && f.Valid
		}
		f := &binary.Funcs[fn]
		for _, s := range spans {
			if f.Addr >= s.Start && f.Addr < s.End {
				return !f.Fragment || !strings.Contains(binary.Program.Funcs[f.Source].Name, ".cold")
			}
		}
		return false
	}
}

func (r *Result) addEdges(f *bolt.FuncCounts, own *part) {
	for b := range f.Own {
		for edge, end := f.Edges(b); edge < end; edge++ {
			count := f.EdgeCounts[edge]
			target := f.Succ[edge]
			switch {
			case target == b:
			case target == b+1 && target < f.Own:
				r.Edges += count
				r.FallThroughs += count
			default:
				r.Edges += count
				own.jumps += count
				if count > own.worst {
					own.worst = count
					own.worstOff = f.Blocks[b].LastOff
				}
			}
		}
	}
}
