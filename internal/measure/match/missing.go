package match

import (
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// reportMissing adds the missing share, and returns the functions that make it up. It also returns those
// that it could not match although the binary shows no code that went without its counts.
func (inv inventory) reportMissing(report *snapshot.Report, funcs []*function, level counts.Level, binary *elfbin.File, use snapshot.Use) (missing, unmatched []snapshot.MissingFunc) {
	if err := binary.DWARFError(); err != nil {
		report.Lack(err.Error(), metric.MissingShare)
		return nil, nil
	}
	if binary.Stripped() {
		report.Lack("the binary is stripped, so its functions are not known; pass --debug-file", metric.MissingShare)
		return nil, nil
	}
	var absent []*function
	for _, fn := range funcs {
		if fn.count > 0 && !inv.has(fn.name, level) {
			absent = append(absent, fn)
		}
	}
	w := newWitness(inv, funcs, level, binary, use)
	near := inv.findNearMisses(absent, w.lacksRecord)
	if !inv.showsInlining(funcs) {
		report.Lack("without full DWARF, an inlined function cannot be told from a missing one; "+
			"build with -g and without -gsplit-dwarf, or pass --debug-file", metric.MissingShare)
		return renamedThroughout(near, funcs), nil
	}
	fates := w.fates(near, absent)
	for i, m := range near {
		switch fates[i] {
		case applied:
		case untraceable:
			unmatched = append(unmatched, m)
		default:
			m.Foreign = fates[i] == doubtful
			absent[i].missing = true
			missing = append(missing, m)
		}
	}
	if isShared(missing, funcs, binary) {
		for i := range missing {
			missing[i].Foreign = missing[i].Foreign || missing[i].NearMiss == snapshot.NothingLike
		}
	}
	report.Add(metric.MissingShare, snapshot.ShareMissing(missing))
	return missing, unmatched
}

// renamedThroughout returns the near misses if they outweigh the functions that match. Even
// without DWARF, that is not the work of inlining.
func renamedThroughout(missing []snapshot.MissingFunc, funcs []*function) []snapshot.MissingFunc {
	var matched, missed float64
	for _, fn := range funcs {
		matched += fn.share
	}
	var near []snapshot.MissingFunc
	for _, m := range missing {
		matched -= m.Share
		if m.NearMiss != snapshot.NothingLike {
			missed += m.Share
			near = append(near, m)
		}
	}
	// Some instances of a generic function are inlined while others are not, which looks the same on a small scale.
	const fewTimes = 10
	if missed < fewTimes*matched {
		return nil
	}
	return near
}

// isShared reports whether the profile is that of several binaries, this one among them.
// Then it has counts for a function that the binary imports, for a main that the binary
// lacks, or for a static function of a file that is no part of it.
func isShared(missing []snapshot.MissingFunc, funcs []*function, binary *elfbin.File) bool {
	isOwn := func(fn *function) bool { return fn.count > 0 && !fn.missing }
	if !slices.ContainsFunc(funcs, isOwn) || len(missing) == 0 {
		return false
	}
	// Every program has a main, so a launcher that has nothing more must show that it calls into the profile. The
	// system's libraries, whose symbols have versions, do not show that: another program may define malloc itself.
	onlyMain := !slices.ContainsFunc(funcs, func(fn *function) bool { return isOwn(fn) && fn.name != "main" })
	elsewhere := map[string]bool{"main": !onlyMain}
	for _, s := range binary.Symbols().All() {
		if name, _, hasVersion := strings.Cut(s.Name, "@"); !s.Defined() && (!onlyMain || !hasVersion) {
			elsewhere[name] = true
		}
	}
	files := map[string]bool{}
	for _, origin := range binary.Origins() {
		files[fileOf(module(&origin))] = true
	}
	return slices.ContainsFunc(missing, func(m snapshot.MissingFunc) bool {
		file, name := symbol.SplitPath(m.Symbol)
		return m.NearMiss == snapshot.NothingLike && (elsewhere[name] || !onlyMain && file != "" && !files[fileOf(file)])
	})
}

// fileOf returns what a unit's name keeps when it is built again elsewhere: the file
// without its folder, or the crate without its hash.
func fileOf(unit string) string {
	name, _, _ := strings.Cut(path.Base(unit), ".")
	return name
}

// findNearMisses looks for the name that each missing function may have in the binary. A name that
// has a record of its own is another function, such as another instance of a generic one.
func (inv inventory) findNearMisses(funcs []*function, lacksRecord func(name string) bool) []snapshot.MissingFunc {
	// Making a key for every name of a large Rust program is slow, and a function with
	// next to no counts is never shown.
	var byKey map[string]string
	if len(funcs) > 0 && funcs[0].share >= snapshot.WarmShare {
		byKey = inv.byKey(func(name string, _ *compiled) bool { return lacksRecord(name) })
	}
	missing := make([]snapshot.MissingFunc, len(funcs))
	for i, fn := range funcs {
		m := &missing[i]
		m.Symbol = fn.name
		m.Share = fn.share
		file, name := symbol.SplitPath(fn.name)
		similar := byKey[symbol.Key(name)]
		switch {
		case inv[name] != nil:
			m.NearMiss, m.InProfile, m.InBinary = snapshot.OtherPath, file, module(inv[name].origins[0])
		case similar == "":
		case symbol.TrimClone(similar) == symbol.TrimClone(name):
			m.NearMiss, m.InProfile, m.InBinary = snapshot.OtherSuffix, name, similar
		default:
			m.NearMiss, m.InProfile, m.InBinary = snapshot.OtherHash, name, similar
		}
	}
	return missing
}
