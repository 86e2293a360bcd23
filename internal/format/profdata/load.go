package profdata

import (
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

// A Sum adds up files as `llvm-profdata merge` would: records of one name and hash become
// one. The zero value is the sum of none.
type Sum struct {
	adder  adder
	reader reader
	first  string // the path of the first file
}

// Add reads one file.
func (s *Sum) Add(f *fileio.File) error {
	r := &s.reader
	r.Header = new(counts.Header)
	r.visit = s.adder.add
	if s.adder.index == nil {
		s.adder.index = map[identity]int{}
	}
	if err := r.read(f); err != nil {
		return err
	}
	r.Stored = nil
	if s.first == "" {
		s.first = f.Path
		s.adder.Header = *r.Header
	}
	if *r.Header != s.adder.Header {
		return mismatch(f.Path, r.Header, s.first, &s.adder.Header)
	}
	return nil
}

// Profile ends the sum. Of a profile from two rounds of training, the records are those
// of the first, which has every function as the source does.
func (s *Sum) Profile() *counts.Profile {
	p := &s.adder.Profile
	s.reader.samples.each(func(rec *counts.Record) { p.Records = append(p.Records, *rec) })
	isSecond := func(rec counts.Record) bool { return p.ContextSensitive(&rec) }
	if slices.ContainsFunc(p.Records, func(rec counts.Record) bool { return !isSecond(rec) }) {
		for _, rec := range p.Records {
			if isSecond(rec) {
				p.SecondRound = append(p.SecondRound, rec)
			}
		}
		p.Records = slices.DeleteFunc(p.Records, isSecond)
	}
	return p
}

func mismatch(path string, h *counts.Header, firstPath string, first *counts.Header) error {
	found := string(h.Level)
	if h.Level == first.Level {
		found += " made with other options"
	}
	return fileio.Errorf(path, "found %s, which cannot be added to %s, %s", found, firstPath, first.Level).
		Hint("pass only profiles of one instrumented build")
}

type adder struct {
	counts.Profile
	names nameTable
	index map[identity]int
}

type identity struct {
	name     int
	hash     uint64
	counters int
}

func (a *adder) add(rec *counts.Record) {
	id := identity{a.names.number(rec.Name), rec.Hash, len(rec.Counts)}
	i, ok := a.index[id]
	if !ok {
		a.index[id] = len(a.Records)
		a.Records = append(a.Records, counts.Record{Name: a.names.list[id.name], Hash: rec.Hash, Counts: slices.Clone(rec.Counts)})
		return
	}
	// Real counts take the place of a mark.
	switch sum := &a.Records[i]; {
	case rec.Placeholder():
	case sum.Placeholder():
		copy(sum.Counts, rec.Counts)
	default:
		sum.AddCounts(rec.Counts)
	}
}

// A nameTable keeps one copy of each name, however often a file refers to it.
type nameTable struct {
	list    [][]byte
	numbers map[string]int
}

// number returns the name's index in the list.
func (t *nameTable) number(name []byte) int {
	if t.numbers == nil {
		t.numbers = map[string]int{}
	}
	n, ok := t.numbers[string(name)]
	if !ok {
		n = len(t.list)
		t.numbers[string(name)] = n
		t.list = append(t.list, slices.Clone(name))
	}
	return n
}
