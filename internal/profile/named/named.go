// Package named turns fdata, which names places by symbol and offset, into branch records.
//
// It looks only at the instructions that a line names, so it serves every function that
// decodes, on any architecture. Such a profile is meant to outlive a build: a function that
// is gone, or of which one line does not fit, loses all of its counts and the others keep theirs.
package named

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/alias"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format/fdata"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/profile"
)

// Records returns a file's counts in link-time addresses.
func Records(code *cfg.Program, file *fdata.File) (profile.Records, error) {
	addrs, err := alias.Resolve(code.File, file.Names)
	if err != nil {
		return profile.Records{}, err
	}
	r := &resolver{code: code, file: file, addrs: addrs, funcs: make([]*function, len(addrs)), missing: map[int32]uint64{}}
	r.findFuncs()
	if file.Sampled {
		return profile.Records{Form: profile.Samples, Samples: r.samples(), Stale: r.losses()}, nil
	}
	return profile.Records{Form: profile.Edges, Traces: r.edges(), Stale: r.losses()}, nil
}

type resolver struct {
	code    *cfg.Program
	file    *fdata.File
	addrs   []uint64    // by name
	funcs   []*function // by name; nil if the binary lacks it
	all     []*function
	missing map[int32]uint64 // by name: the counts of what the binary lacks
}

// A function is one that the file names, with the lines that start in it.
type function struct {
	index   int // in the program's Funcs
	lines   []*fdata.Branch
	records []branch.Record // of the lines that stay inside
	stale   bool
}

func (r *resolver) findFuncs() {
	byIndex := map[int]*function{}
	for name, addr := range r.addrs {
		if addr == alias.Missing {
			continue
		}
		index := r.code.FuncAt(addr)
		if byIndex[index] == nil {
			byIndex[index] = &function{index: index}
			r.all = append(r.all, byIndex[index])
		}
		r.funcs[name] = byIndex[index]
	}
}

// funcOf returns the function that a place is named after, or nil.
func (r *resolver) funcOf(at fdata.Place) *function {
	if at.Name == fdata.Outside {
		return nil
	}
	return r.funcs[at.Name]
}

func (r *resolver) address(at fdata.Place) uint64 { return r.addrs[at.Name] + at.Offset }

// lacks reports whether a place is in a function that the binary lacks. A PLT slot that
// cannot be found is as good as outside, since it holds none of the program's own code.
func (r *resolver) lacks(at fdata.Place) bool {
	return at.Name != fdata.Outside && r.funcs[at.Name] == nil && !alias.IsPLT(r.file.Names[at.Name])
}

func (r *resolver) samples() []branch.Sample {
	var samples []branch.Sample
	for _, s := range r.file.Samples {
		if r.funcOf(s.At) != nil {
			samples = append(samples, branch.Sample{Addr: r.address(s.At), Count: s.Count})
		} else if r.lacks(s.At) {
			r.missing[s.At.Name] += s.Count
		}
	}
	return samples
}

func (r *resolver) edges() []branch.Record {
	lines := r.file.Branches
	for i := range lines {
		line := &lines[i]
		if f := r.funcOf(line.From); f != nil {
			f.lines = append(f.lines, line)
		}
		if r.lacks(line.From) {
			r.missing[line.From.Name] += line.Count
		} else if r.lacks(line.To) {
			r.missing[line.To.Name] += line.Count
		}
	}
	parallel.For(len(r.all), func(i int) { r.fit(r.all[i]) })

	records := make([]branch.Record, 0, len(lines))
	for _, f := range r.all {
		if !f.stale {
			records = append(records, f.records...)
		}
	}
	for i := range lines {
		if lines[i].From.Name != lines[i].To.Name {
			records = r.appendTransfer(records, &lines[i])
		}
	}
	return records
}

// appendTransfer adds a line between two functions. An end that is missing or stale is as good as outside.
func (r *resolver) appendTransfer(records []branch.Record, line *fdata.Branch) []branch.Record {
	record := branch.Record{End: branch.None, Count: line.Count, Foreign: branch.From | branch.To}
	if f := r.funcOf(line.From); f != nil && !f.stale {
		if from, ok := r.source(f, r.address(line.From)); ok {
			record.From = from
			record.Foreign &^= branch.From
		}
	}
	if f := r.funcOf(line.To); f != nil && !f.stale {
		to := r.address(line.To)
		if record.Foreign&branch.From == 0 || r.isEntered(f, to, line.From) {
			record.To = to
			record.Foreign &^= branch.To
		}
	}
	if !record.IsOwn() {
		return records
	}
	return append(records, record)
}

// isEntered reports whether an arrival from code that cannot be examined counts. One in the middle of
// a function is a return, from a call or an interrupt, unless a part of the program jumped there.
func (r *resolver) isEntered(f *function, addr uint64, from fdata.Place) bool {
	fn := r.holding(f, addr)
	if fn == nil {
		return false
	}
	if addr == fn.Addr || fn.PLT {
		return true
	}
	i := fn.Find(addr)
	if i < 0 {
		return false
	}
	why := fn.Starts[i]
	if why&(cfg.Entry|cfg.LandingPad) != 0 {
		return true
	}
	return from.Name != fdata.Outside && why&cfg.AfterCall == 0
}

// losses lists the functions that are missing or stale, with their counts.
func (r *resolver) losses() []profile.Loss {
	var losses []profile.Loss
	for _, name := range slices.Sorted(maps.Keys(r.missing)) {
		losses = append(losses, profile.Loss{Symbol: alias.Symbol(r.file.Names[name]), Count: r.missing[name]})
	}
	for _, f := range r.all {
		if !f.stale {
			continue
		}
		fn := &r.code.Funcs[f.index]
		loss := profile.Loss{Symbol: fn.Name, Addr: fn.Addr}
		for _, line := range f.lines {
			if !r.lacks(line.To) { // that count is the missing function's
				loss.Count += line.Count
			}
		}
		losses = append(losses, loss)
	}
	slices.SortStableFunc(losses, func(a, b profile.Loss) int { return cmp.Compare(b.Count, a.Count) })
	return slices.DeleteFunc(losses, func(l profile.Loss) bool { return l.Count == 0 })
}
