package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// bodies holds functions, hottest first.
type bodies []snapshot.Body

// bodies returns the functions in a state that may be named.
func (a *auditor) bodies(state snapshot.State) (found bodies) {
	for _, b := range a.Use.Bodies {
		if b.State == state && a.open(b.Symbol) {
			found = append(found, b)
		}
	}
	return found
}

func (list bodies) share() (share float64) {
	for _, b := range list {
		share += b.Share
	}
	return share
}

func (list bodies) symbols() (symbols []string) {
	for _, b := range list {
		symbols = append(symbols, b.Symbol)
	}
	return symbols
}

// bySource groups the functions whose source is known, in the order of each source's hottest.
func (list bodies) bySource() (groups []bodies) {
	index := map[string]int{}
	for _, b := range list {
		if b.Source == "" {
			continue
		}
		if _, seen := index[b.Source]; !seen {
			index[b.Source] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[b.Source]] = append(groups[index[b.Source]], b)
	}
	return groups
}

// sources words the files of some functions.
func (list bodies) sources() string {
	var names []string
	for _, group := range list.bySource() {
		names = append(names, tail(group[0].Source))
	}
	return text.List(names)
}

// touching words how much code some functions are.
func (a *auditor) touching(list bodies) string {
	return fmt.Sprintf("%s, with %s of %s", listed(list.symbols()), text.Percent(list.share()), a.Use.Basis)
}

// checkSources finds the files that were compiled without the profile.
func (a *auditor) checkSources() {
	step := sameFlags(a.tools.UseFlag)
	if unmapped := a.bodies(snapshot.Unmapped); len(unmapped) > 0 {
		where := "Some code"
		if files := unmapped.sources(); files != "" {
			where = "The code of " + files
		}
		a.add(Fault{
			ID: PartlyApplied, Share: unmapped.share(), Symbols: unmapped.symbols(), Explains: explaining(),
			Summary: fmt.Sprintf("%s was instrumented, and then compiled without the PGO flags: it has no entry counts or probabilities, as the rest does. That is %s.",
				where, a.touching(unmapped)),
			NextStep: step,
		})
	}

	var bare, others bodies
	for _, file := range a.bodies(snapshot.Discarded).bySource() {
		// A file's only hot function may just have been edited.
		if !a.Use.Sources[file[0].Source].Counted && len(file) > 1 {
			bare = append(bare, file...)
		} else {
			others = append(others, file...)
		}
	}
	// Where most functions of the other files lost their counts too, the fault is not in one file's flags.
	if len(bare) == 0 || others.share() > a.bodies(snapshot.Counted).share() && a.Use.Basis != snapshot.TrainingCalls {
		return
	}
	share := bare.share()
	if a.Use.Exact {
		share = max(share, seriousShare) // few calls do not make a whole file cold
	}
	a.add(Fault{
		ID: PartlyApplied, Share: share, Symbols: bare.symbols(), Explains: explaining(),
		Summary: fmt.Sprintf("The profile was not applied to %s: training ran that code, yet none of its functions has an entry count. That is %s.",
			bare.sources(), a.touching(bare)),
		NextStep: step,
	})
}

// checkRustNames finds a Rust program in which only main has a count. That is the one name
// without a hash, and the program's own main, which it calls through a pointer, is never inlined into it.
func (a *auditor) checkRustNames() {
	if a.Use.Basis != snapshot.TrainingCalls || a.Use.Counted != 1 || !strings.Contains(a.Facts.Compiler, "rustc") {
		return
	}
	a.add(Fault{
		ID: StaleProfile, Share: 1, Explains: explaining(),
		Summary:  "The profile no longer matches the binary: it was applied, but to only 1 function. That is what new Rust hashes leave.",
		NextStep: sameCrates,
	})
	a.settles = true
}

// fewCounted is the number of functions that keep their counts when every name has
// changed: main, and perhaps one more that is not mangled.
const fewCounted = 2

// checkDiscarded finds the functions whose counts the compiler threw away.
func (a *auditor) checkDiscarded() {
	discarded := a.bodies(snapshot.Discarded)
	evidence := "The profile has counts for them, yet they were compiled with none."
	step := "Train again if they were edited since the training. If not, give the instrumented and the final build " +
		"the same flags: the -O level, macros and, for Rust, the debuginfo level all change the control flow that a profile is keyed by."
	if a.Use.Basis != snapshot.ProfileCounts {
		evidence = "The callers' counts show that this code ran in training, yet it was compiled with no count."
		step = "Train again on this source. If it has not changed, look for a new source path, crate version or compiler flag, " +
			"which change the names and hashes that the profile is keyed by. With --profdata, pgogate can tell these apart."
		uncounted := slices.Concat(discarded, a.bodies(snapshot.Uncounted))
		if a.Use.Counted <= fewCounted && uncounted.share() > most && uncounted.share() > discarded.share() {
			discarded = slices.DeleteFunc(slices.Clone(a.Use.Bodies), func(b snapshot.Body) bool { return !slices.Contains(uncounted, b) })
			evidence = "It was applied, but to only " + text.Plural(a.Use.Counted, "function") + "."
		}
	}
	a.add(Fault{
		// With LTO, Rust's standard library has no counts either, and only names tell it from the rest.
		Minor: a.Binary.Stripped && strings.Contains(a.Facts.Compiler, "rustc"),
		ID:    StaleProfile, Share: discarded.share(), Symbols: discarded.symbols(), Explains: explaining(),
		Summary:  fmt.Sprintf("The profile no longer matches these functions: %s. %s", a.touching(discarded), evidence),
		NextStep: step,
	})
}
