package product

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/format/gcda"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/load/objects"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/measure/match"
)

// share gives each binary its own part of a profile, so that none is blamed for another's functions.
func share(profile *load.Loaded, parts []*measure.Meter) error {
	forGo := profile.Profdata.Level == counts.GoCPU
	parts = slices.DeleteFunc(slices.Clone(parts), func(m *measure.Meter) bool { return (m.Code.GoBuild() != nil) != forGo })
	slices.SortStableFunc(parts, func(a, b *measure.Meter) int { return cmp.Compare(jumpsOf(b), jumpsOf(a)) })
	switch {
	case len(parts) == 0:
	case forGo:
		return giveWhole(profile.Profdata, parts)
	case profile.GCC != nil:
		shareObjects(profile.GCC, parts)
	default:
		shareRecords(profile.Profdata, parts)
	}
	return nil
}

func jumpsOf(m *measure.Meter) (executed uint64) {
	for _, jump := range m.Run.Jumps {
		executed += jump.Executed
	}
	return executed
}

// divide returns the items that each of n binaries gets. An item goes to those that it fits best. One
// that fits none goes to the first, which is the busiest, so that what the profile has in vain is seen once.
func divide[T counts.Record | *gcda.File](items []T, n int, fit func(binary, item int) match.Fit) [][]T {
	shares := make([][]T, n)
	fits := make([]match.Fit, n)
	for i, item := range items {
		for binary := range fits {
			fits[binary] = fit(binary, i)
		}
		best := slices.Max(fits)
		for binary := range fits {
			if fits[binary] == best && (best != match.NoFit || binary == 0) {
				shares[binary] = append(shares[binary], item)
			}
		}
	}
	return shares
}

// shareRecords divides LLVM's profile by function.
func shareRecords(p *counts.Profile, parts []*measure.Meter) {
	var fitters []func(*counts.Record) match.Fit
	for _, m := range parts {
		fitters = append(fitters, match.Fitter(p, m.Code.File))
	}
	byBinary := func(records []counts.Record) [][]counts.Record {
		return divide(records, len(parts), func(binary, i int) match.Fit { return fitters[binary](&records[i]) })
	}
	first, second := byBinary(p.Records), byBinary(p.SecondRound)
	for i, m := range parts {
		own := *p
		own.Records, own.SecondRound, own.Stored = first[i], second[i], nil
		m.Profdata = &own
	}
}

// shareObjects divides GCC's profile by object file.
func shareObjects(all *objects.Set, parts []*measure.Meter) {
	var files []*gcda.File
	for _, o := range all.Objects {
		files = append(files, o.File)
	}
	var resolved []*objects.Set
	for _, m := range parts {
		resolved = append(resolved, objects.Resolve(files, m.Code.File))
	}
	// Two programs may both have a main, or a file of one name. The one with more of the functions is the owner.
	shares := divide(files, len(parts), func(binary, i int) (fit match.Fit) {
		for _, fn := range resolved[binary].Objects[i].Records {
			if fn.State != objects.Missing {
				fit++
			}
			if fn.State == objects.Found {
				fit++
			}
		}
		if resolved[binary].Objects[i].Unit != nil {
			fit++
		}
		return fit
	})
	for i, m := range parts {
		m.GCC = objects.Resolve(shares[i], m.Code.File)
		m.Profdata = m.GCC.Counts()
	}
}

// giveWhole gives Go's profile, which is of one program, to the one that has most of its samples.
func giveWhole(p *counts.Profile, parts []*measure.Meter) (err error) {
	samples := map[*measure.Meter]float64{}
	for _, m := range parts {
		fitOf := match.Fitter(p, m.Code.File)
		for i := range p.Records {
			if fitOf(&p.Records[i]) != match.NoFit {
				samples[m] += p.Records[i].Sum()
			}
		}
	}
	owner := slices.MaxFunc(parts, func(a, b *measure.Meter) int { return cmp.Compare(samples[a], samples[b]) })
	owner.Profdata = p
	owner.Go, err = gobin.Read(owner.Code.File)
	return err
}
