package match

import (
	"fmt"
	"sync"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/program/elfbin"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// suspectShare is the share of near misses that earns a warning even if the golden has it too.
const suspectShare = 0.05

// A nearMiss is a way in which a name in the profile differs from one in the binary.
type nearMiss struct{ what, nextStep string }

var (
	otherPath = nearMiss{
		"another source path",
		"Give the compiler the same source paths in the instrumented and the final build; relative ones survive a move.",
	}
	otherHash = nearMiss{
		"another Rust hash",
		"Build with the crate versions, features, flags and rustc that the instrumented build had, or train again.",
	}
	otherSuffix = nearMiss{
		"another suffix",
		"The suffix is a hash of the module or its path. Train again on this build, with the same source paths.",
	}
)

// An absence is a profiled function that the binary lacks.
type absence struct {
	metric.Culprit
	miss     nearMiss // zero if the binary has nothing like it
	evidence string   // the two forms, for a near miss
}

func reportMissing(report *metric.Report, funcs []*function, level counts.Level, binary *elfbin.File, before metric.Baseline) {
	inv := takeInventory(binary)
	if binary.Stripped() || !inv.showsInlining(funcs) {
		report.Lack("without symbols and full DWARF, an inlined function cannot be told from a missing one; "+
			"build with -g and without -gsplit-dwarf, or pass --debug-file", metric.MissingShare)
		return
	}
	var missing []*function
	var share float64
	for _, fn := range funcs {
		if fn.count > 0 && !inv.has(fn.name, level) && !before.Ignores(fn.name) {
			missing, share = append(missing, fn), share+fn.share
		}
	}
	absences := sync.OnceValue(func() []absence { return inv.explain(missing) })
	report.Add(metric.MissingShare, share, func() []metric.Culprit {
		return culprits(absences(), func(absence) bool { return true })
	})

	was, named := before.Values[metric.MissingShare]
	if named && share > was+before.Slacks[metric.MissingShare] {
		report.Causes = append(report.Causes, diagnoseMissing(absences(), share-was))
	} else if share > suspectShare {
		if example, like := commonestMiss(absences()); weight(like) > suspectShare {
			report.Warnings = append(report.Warnings, fmt.Sprintf("%s of the profile's counts seem not to apply: the binary has those functions with %s (%s)",
				text.Percent(weight(like)), example.miss.what, example.evidence))
		}
	}
}

func culprits(absences []absence, keep func(absence) bool) (list []metric.Culprit) {
	for _, a := range absences {
		if keep(a) {
			list = append(list, a.Culprit)
		}
	}
	return list
}

// explain looks for a near miss of each missing function.
func (inv inventory) explain(missing []*function) []absence {
	absences, byKey := make([]absence, len(missing)), inv.byKey(func(*compiled) bool { return true })
	for i, fn := range missing {
		a := &absences[i]
		file, name := symbol.SplitPath(fn.name)
		ours, theirs := name, byKey[symbol.Key(name)]
		switch {
		case inv[name] != nil:
			a.miss, ours, theirs = otherPath, file, module(inv[name].origins[0])
		case theirs == "":
		case symbol.TrimClone(theirs) == symbol.TrimClone(name):
			a.miss = otherSuffix
		default:
			a.miss = otherHash
		}
		a.Culprit = metric.Culprit{Symbol: fn.name, Weight: fn.share, Detail: text.Percent(fn.share) + " of all counts; "}
		if a.miss == (nearMiss{}) {
			a.Detail += "not in the binary"
			continue
		}
		a.evidence = fmt.Sprintf("%s in the profile, %s in the binary", tail(ours), tail(theirs))
		a.Detail += "the binary has it with " + a.miss.what
	}
	return absences
}

// tail shortens a name or path to its end, which is where near misses tend to differ.
func tail(name string) string {
	const most = 100
	if runes := []rune(name); len(runes) > most {
		return "…" + string(runes[len(runes)-most:])
	}
	return name
}

// commonestMiss returns the absences with the kind of near miss that has most
// counts, and the hottest of them.
func commonestMiss(absences []absence) (example absence, like []metric.Culprit) {
	shares := map[nearMiss]float64{}
	for _, a := range absences {
		if a.miss != (nearMiss{}) {
			shares[a.miss] += a.Weight
		}
	}
	for _, a := range absences {
		if shares[a.miss] > shares[example.miss] {
			example = a
		}
	}
	return example, culprits(absences, func(a absence) bool { return a.miss == example.miss && a.evidence != "" })
}

// diagnoseMissing blames a kind of near miss if that accounts for most of the rise.
func diagnoseMissing(absences []absence, rise float64) metric.Cause {
	cause := metric.Cause{ID: "profile-mismatch", Explains: []string{metric.MissingShare, "accuracy"}}
	if example, like := commonestMiss(absences); weight(like) > rise/2 {
		cause.Summary = fmt.Sprintf("The profile no longer matches the binary. Functions that hold %s of its counts now have %s: %s.",
			text.Percent(weight(like)), example.miss.what, example.evidence)
		cause.NextStep = example.miss.nextStep
		return cause
	}
	cause.Summary = fmt.Sprintf("The profile no longer matches the binary, which has nothing like %s.",
		names(culprits(absences, func(a absence) bool { return a.evidence == "" })))
	cause.NextStep = "If functions were renamed or removed since the training, train again. If not, check that this is the program's own profile."
	return cause
}
