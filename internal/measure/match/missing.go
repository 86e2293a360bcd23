package match

import (
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/program/elfbin"
	"github.com/pgogate/pgogate/internal/symbol"
)

// reportMissing adds the missing share, and returns the functions that make it up.
func reportMissing(report *metric.Report, funcs []*function, level counts.Level, binary *elfbin.File) []metric.MissingFunc {
	inv := takeInventory(binary)
	if err := binary.DWARFError(); err != nil {
		report.Lack(err.Error(), metric.MissingShare)
		return nil
	}
	if binary.Stripped() || !inv.showsInlining(funcs) {
		report.Lack("without symbols and full DWARF, an inlined function cannot be told from a missing one; "+
			"build with -g and without -gsplit-dwarf, or pass --debug-file", metric.MissingShare)
		return nil
	}
	var missing []*function
	var share float64
	for _, fn := range funcs {
		if fn.count > 0 && !inv.has(fn.name, level) {
			missing = append(missing, fn)
			share += fn.share
		}
	}
	report.Add(metric.MissingShare, share)
	return inv.findNearMisses(missing)
}

// findNearMisses looks for the name that each missing function may have in the binary.
func (inv inventory) findNearMisses(funcs []*function) []metric.MissingFunc {
	// Making a key for every name of a large Rust program is slow, and a function with
	// next to no counts is never shown.
	var byKey map[string]string
	if len(funcs) > 0 && funcs[0].share >= metric.WarmShare {
		byKey = inv.byKey(func(*compiled) bool { return true })
	}
	missing := make([]metric.MissingFunc, len(funcs))
	for i, fn := range funcs {
		m := &missing[i]
		m.Symbol = fn.name
		m.Share = fn.share
		file, name := symbol.SplitPath(fn.name)
		similar := byKey[symbol.Key(name)]
		switch {
		case inv[name] != nil:
			m.NearMiss, m.InProfile, m.InBinary = metric.OtherPath, file, module(inv[name].origins[0])
		case similar == "":
		case symbol.TrimClone(similar) == symbol.TrimClone(name):
			m.NearMiss, m.InProfile, m.InBinary = metric.OtherSuffix, name, similar
		default:
			m.NearMiss, m.InProfile, m.InBinary = metric.OtherHash, name, similar
		}
	}
	return missing
}
