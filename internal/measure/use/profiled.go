package use

import (
	"debug/elf"
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A profiledFunc is all that a profile holds under one name, whatever the source path.
// The binary's symbols have no path, so static functions of one name are taken together.
type profiledFunc struct {
	name    string // as the binary spells it
	path    string // of its hottest record; empty unless it is static
	records []*counts.Record
	second  []*counts.Record // of the second round
	share   float64
	hottest float64 // the share of its hottest record
	// ownShare leaves out the samples that were taken where it was inlined.
	ownShare float64

	// funcs holds its code in the binary: the function and any clones.
	funcs []int
	// weak marks a definition that the linker may have taken from any object.
	weak bool
	// folded marks code that the linker made another function's too.
	folded bool
}

func (p *profiledFunc) isStatic() bool { return p != nil && p.path != "" }

// readProfile groups the profile's records by name, and finds the code of each name.
func (s *study) readProfile() map[string]*profiledFunc {
	var total float64
	for i := range s.Profdata.Records {
		total += s.Profdata.Records[i].SoundSum()
	}
	funcs := map[string]*profiledFunc{}
	for i := range s.Profdata.Records {
		r := &s.Profdata.Records[i]
		path, name := symbol.SplitPath(string(r.Name))
		if funcs[name] == nil {
			funcs[name] = &profiledFunc{name: name, path: path}
		}
		p := funcs[name]
		share := metric.Ratio(r.SoundSum(), total)
		if share > p.hottest {
			p.hottest = share
			p.path = path
		}
		p.records = append(p.records, r)
		p.share += share
		if !r.Inlined {
			p.ownShare += share
		}
	}
	for i := range s.Profdata.SecondRound {
		r := &s.Profdata.SecondRound[i]
		if _, name := symbol.SplitPath(string(r.Name)); funcs[name] != nil {
			funcs[name].second = append(funcs[name].second, r)
		}
	}
	s.findCode(funcs)
	s.owners = ownersOf(funcs)
	return funcs
}

// spelling returns the name under which the profile would hold a function of the binary.
func (s *study) spelling(name string) string {
	if s.Profdata.HashedNames {
		return counts.HashName(name)
	}
	return name
}

func (s *study) findCode(funcs map[string]*profiledFunc) {
	for _, sym := range s.Binary.Symbols().All() {
		if !sym.Defined() || sym.Type != elf.STT_FUNC {
			continue
		}
		name := symbol.Profiled(sym.Name)
		p, i := funcs[s.spelling(name)], s.Binary.FuncAt(sym.Addr)
		if p == nil || i < 0 || s.Binary.Funcs[i].Addr != sym.Addr || s.Binary.Funcs[i].Part || slices.Contains(p.funcs, i) {
			continue
		}
		p.name = name
		p.funcs = append(p.funcs, i)
		p.weak = p.weak || sym.Bind == elf.STB_WEAK
	}
}

// ownersOf returns the functions by their code, and marks those that share some. Such code goes by the hottest.
func ownersOf(funcs map[string]*profiledFunc) map[int]*profiledFunc {
	owners := map[int]*profiledFunc{}
	for _, p := range funcs {
		for _, i := range p.funcs {
			other := owners[i]
			if other != nil {
				p.folded = true
				other.folded = true
			}
			if other == nil || p.share > other.share || p.share == other.share && p.name < other.name {
				owners[i] = p
			}
		}
	}
	return owners
}

// profiledAs returns the profile's function for one of the binary's, or nil.
func (s *study) profiledAs(fn int) *profiledFunc { return s.owners[fn] }

// entryCount returns the largest entry count among a function's copies, and whether any has one.
func (s *study) entryCount(funcs []int) (most uint64, mapped bool) {
	for _, i := range funcs {
		count, known := s.Run.EntryCount(i)
		most = max(most, count)
		mapped = mapped || known
	}
	return most, mapped
}
