package use

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// checkSamples finds the hot functions whose samples no longer fit their code.
func (s *study) checkSamples(use *snapshot.Use) error {
	if !slices.ContainsFunc(s.Profdata.Records, func(r counts.Record) bool { return r.Hash != 0 }) {
		use.SamplesChecked = len(s.units) > 0 && s.profiled != nil
		use.Shifted = hottestFirst(s.shifted())
		return nil
	}
	checksums, err := s.Binary.ProbeChecksums()
	use.SamplesChecked = len(checksums) > 0 && s.profiled != nil
	for name, checksum := range checksums {
		p := s.profiled[s.spelling(name)]
		if p == nil || p.share < snapshot.WarmShare {
			continue
		}
		has := func(matches bool) bool {
			return slices.ContainsFunc(p.records, func(r *counts.Record) bool { return r.Hash != 0 && (r.Hash == checksum) == matches })
		}
		// Static functions of one name have a checksum each.
		if has(false) && !has(true) {
			use.Rehashed = append(use.Rehashed, snapshot.Misfit{Symbol: name, Share: p.share})
		}
	}
	hottestFirst(use.Rehashed)
	return err
}

func hottestFirst(misfits []snapshot.Misfit) []snapshot.Misfit {
	slices.SortFunc(misfits, func(a, b snapshot.Misfit) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Symbol, b.Symbol))
	})
	return misfits
}

// shifted holds the lines that each hot function has samples on against those that it has code for.
func (s *study) shifted() (misfits []snapshot.Misfit) {
	coded := map[string]map[int]bool{}
	note := func(at debuginfo.LineOffset) {
		if coded[at.Symbol] == nil {
			coded[at.Symbol] = map[int]bool{}
		}
		coded[at.Symbol][at.Offset] = true
	}
	for i := range s.Binary.Funcs {
		if p := s.profiledAs(int(s.Binary.Funcs[i].Root)); p != nil && p.share > 0 {
			s.Binary.LineOffsets(i, note)
		}
	}
	for name, lines := range coded {
		p := s.profiled[s.spelling(name)]
		if p == nil || p.share < snapshot.HotShare {
			continue
		}
		if by := shiftOf(sampledLines(p.records), lines); by != 0 {
			misfits = append(misfits, snapshot.Misfit{Symbol: name, Share: p.share, Lines: by})
		}
	}
	return misfits
}

// sampledLines returns the lines that a function has records for, in order.
func sampledLines(records []*counts.Record) []int {
	// An offset is kept in 16 bits, so a line above the function's start, as from a macro, is a huge one.
	const aboveStart = 1 << 15
	lines := map[int]bool{}
	for _, r := range records {
		for _, line := range r.Lines {
			if line < aboveStart {
				lines[int(line)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(lines))
}

const (
	// mostShift is the most lines that one edit is looked for to have added or removed.
	mostShift = 64
	// leastMoved is the number of lines below which some shift fits by chance.
	leastMoved = 5
	// leastMended is how many lines without code a shift must bring onto code. Optimisation
	// alone can leave a line without any.
	leastMended = 2
	// leastMendedShare is the part of the moved lines that must have had no code. A long
	// function loses a few lines to optimisation, and some shift would fit those by chance.
	leastMendedShare = 0.2
	// mostLeftShare is the part of those that may still have none.
	mostLeftShare = 0.25
)

// shiftOf returns by how many lines the end of a function has moved since it was sampled,
// or 0. The evidence is that many sampled lines have no code, and nearly all do once they
// are moved by that much.
func shiftOf(sampled []int, coded map[int]bool) (by int) {
	best := 0
	for shift := -mostShift; shift <= mostShift; shift++ {
		before, after := 0, 0 // of the moved lines, those without code
		for from := len(sampled) - 1; from > 0; from-- {
			if !coded[sampled[from]] {
				before++
			}
			if !coded[sampled[from]+shift] {
				after++
			}
			mended, moved := before-after, len(sampled)-from
			keepsOrder := sampled[from]+shift > sampled[from-1]
			telling := mended >= leastMended && float64(mended) >= leastMendedShare*float64(moved) && float64(after) <= mostLeftShare*float64(before)
			if keepsOrder && telling && moved >= leastMoved && (mended > best || mended == best && abs(shift) < abs(by)) {
				best, by = mended, shift
			}
		}
	}
	return by
}

func abs(n int) int { return max(n, -n) }
