package compare

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// suspectShare is the share of near misses that earns a warning even if the golden has it too.
const suspectShare = 0.05

var nearMissSteps = map[metric.NearMiss]string{
	metric.OtherPath:   "Give the compiler the same source paths in the instrumented and the final build; relative ones survive a move.",
	metric.OtherHash:   "Build with the crate versions, features, flags and rustc that the instrumented build had, or train again.",
	metric.OtherSuffix: "The suffix is a hash of the module or its path. Train again on this build, with the same source paths.",
}

// missing returns the functions with counts that the binary lacks, less those that are ignored.
func (c *comparison) missing() (funcs []metric.MissingFunc) {
	for _, fn := range c.now.Profdata.Missing {
		if !c.base.Ignore.matches(fn.Symbol) {
			funcs = append(funcs, fn)
		}
	}
	return funcs
}

func (c *comparison) missingShare() (share float64) {
	for _, fn := range c.missing() {
		share += fn.Share
	}
	return share
}

func (c *comparison) blameMissing() []metric.Culprit {
	funcs := c.missing()
	return metric.Worst(len(funcs), func(i int) float64 { return funcs[i].Share }, func(i int) metric.Culprit {
		fault := "not in the binary"
		if funcs[i].NearMiss != metric.NothingLike {
			fault = "the binary has it with " + string(funcs[i].NearMiss)
		}
		return metric.Culprit{Symbol: funcs[i].Symbol, Detail: text.Percent(funcs[i].Share) + " of all counts; " + fault}
	})
}

// commonestMiss returns the hottest function with the kind of near miss that has most counts, and that kind's share.
func (c *comparison) commonestMiss() (example metric.MissingFunc, share float64) {
	shares := map[metric.NearMiss]float64{}
	for _, fn := range c.missing() {
		if fn.NearMiss != metric.NothingLike {
			shares[fn.NearMiss] += fn.Share
		}
	}
	for _, fn := range c.missing() {
		if shares[fn.NearMiss] > shares[example.NearMiss] {
			example = fn
		}
	}
	return example, shares[example.NearMiss]
}

func spellings(fn metric.MissingFunc) string {
	return fmt.Sprintf("%s in the profile, %s in the binary", tail(fn.InProfile), tail(fn.InBinary))
}

// tail shortens a name or path to its end, which is where near misses tend to differ.
func tail(name string) string {
	const most = 100
	if runes := []rune(name); len(runes) > most {
		return "…" + string(runes[len(runes)-most:])
	}
	return name
}

func (c *comparison) nearMissWarnings() []string {
	example, share := c.commonestMiss()
	if share <= suspectShare || c.worse(metric.MissingShare) {
		return nil
	}
	return []string{fmt.Sprintf("%s of the profile's counts seem not to apply: the binary has those functions with %s (%s)",
		text.Percent(share), example.NearMiss, spellings(example))}
}

// missingCause blames a kind of near miss if that accounts for most of the rise.
func (c *comparison) missingCause() *Cause {
	if !c.worse(metric.MissingShare) {
		return nil
	}
	cause := &Cause{ID: "profile-mismatch", explains: []string{metric.MissingShare, string(metric.Accuracy)}}
	rise := c.missingShare() - c.base.value(metric.MissingShare)
	if example, share := c.commonestMiss(); share > rise/2 {
		cause.Summary = fmt.Sprintf("The profile no longer matches the binary. Functions that hold %s of its counts now have %s: %s.",
			text.Percent(share), example.NearMiss, spellings(example))
		cause.NextStep = nearMissSteps[example.NearMiss]
		return cause
	}
	unlike := slices.DeleteFunc(c.missing(), func(fn metric.MissingFunc) bool { return fn.NearMiss != metric.NothingLike })
	cause.Summary = fmt.Sprintf("The profile no longer matches the binary, which has nothing like %s.",
		symbol.List(unlike, func(fn metric.MissingFunc) string { return fn.Symbol }))
	cause.NextStep = "If functions were renamed or removed since the training, train again. If not, check that this is the program's own profile."
	return cause
}

// Warnings returns what deserves a look in a snapshot that has no golden.
func Warnings(now *metric.Snapshot) []string { return newComparison(&Baseline{}, now).warnings() }
