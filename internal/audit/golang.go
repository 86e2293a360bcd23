package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// The kinds of finding that only Go has.
const (
	ModuleMoved       ID = "module-moved"
	DependencyChanged ID = "dependency-changed"
	GoChanged         ID = "go-changed"
	ForeignRecording  ID = "foreign-recording"
	InliningOff       ID = "inlining-off"
	FrameGrew         ID = "frame-grew"
)

const (
	// agedGoProfile is the share of hot calls that a profile may lose to changes in the program
	// before an audit fails. It is checked in and meant to outlast edits, each of which loses a
	// little. This is also where the aging policy puts its limit.
	agedGoProfile = 0.1
)

// mendGoProfile says what to do about a profile that the source has left behind.
func (a *auditor) mendGoProfile() string {
	if a.Go.Path == "" {
		return "Run `pgogate follow` on each CPU profile that this one is made of, or record a new one from this version of the program."
	}
	return "Run `" + text.Shell("pgogate", "follow", a.Go.Path) + "`, and commit the profile with the change. What that cannot follow takes a new recording."
}

var goMatching = []string{metric.GoMatchedShare, metric.GoOwnMatchedShare, metric.GoInlinedShare}

// misses are hot calls that the compiler cannot find, heaviest first.
type misses []snapshot.Miss

func (m misses) where(keep func(snapshot.Miss) bool) misses {
	return slices.DeleteFunc(slices.Clone(m), func(miss snapshot.Miss) bool { return !keep(miss) })
}

func (m misses) of(change snapshot.Change) misses {
	return m.where(func(miss snapshot.Miss) bool { return miss.Change == change })
}

func (m misses) share() (share float64) {
	for _, miss := range m {
		share += miss.Weight
	}
	return share
}

func (m misses) symbols() (symbols []string) {
	for _, c := range snapshot.ByFunction(m) {
		symbols = append(symbols, c.Symbol)
	}
	return symbols
}

func (m misses) packages() (packages []string) {
	for _, name := range m.symbols() {
		if pkg, _ := symbol.SplitGo(name); !slices.Contains(packages, pkg) {
			packages = append(packages, pkg)
		}
	}
	return packages
}

// byModule groups the misses by the change to their module.
func (m misses) byModule() (groups []misses) {
	for len(m) > 0 {
		first := m[0]
		alike := func(miss snapshot.Miss) bool { return miss.Module == first.Module && miss.Was == first.Was }
		groups = append(groups, m.where(alike))
		m = m.where(func(miss snapshot.Miss) bool { return !alike(miss) })
	}
	return groups
}

// checkGoProgram finds the profile of another program. The runtime's calls match whichever it is.
func (a *auditor) checkGoProgram() {
	all := misses(a.Go.Misses)
	vanished := all.of(snapshot.Vanished)
	own, measured := a.Reading(metric.GoOwnMatchedShare)
	if !measured || vanished.share()+all.of(snapshot.Removed).share() <= most*a.Go.OwnShare {
		return
	}
	packages := vanished.packages()
	summary := fmt.Sprintf("The profile is another program's: only %s of its hot calls outside the runtime match.", text.Percent(own.Value))
	if packages != nil {
		summary += fmt.Sprintf(" The binary has nothing of %s.", text.List(packages))
	}
	a.add(Fault{
		ID: ProfileMismatch, Share: all.share(), Explains: []string{string(metric.Go), string(metric.Summary)},
		Summary:  summary,
		NextStep: "Check that default.pgo was recorded from this program, and not from a far older version. Each main package needs its own.",
	})
	a.settles = true
}

// checkGoCalls finds hot calls that the compiler looks up in vain.
func (a *auditor) checkGoCalls() {
	all := misses(a.Go.Misses).where(func(miss snapshot.Miss) bool { return a.open(miss.Symbol) })
	// Every release of Go changes the runtime, and Go's own compiler ships with a profile that
	// has lost a fifth there. So that loss is told, and fails an audit only if it is most.
	standard := all.of(snapshot.StandardLibrary)
	aged := misses(a.Go.Misses).share()-misses(a.Go.Misses).of(snapshot.StandardLibrary).share() >= agedGoProfile
	add := func(id ID, some misses, step, format string, args ...any) {
		a.add(Fault{
			ID: id, Share: some.share(), Symbols: some.symbols(), Minor: !aged && all.share() < most, Explains: goMatching,
			Summary:  fmt.Sprintf("%s of the profile's hot calls no longer match, ", text.Percent(some.share())) + fmt.Sprintf(format, args...),
			NextStep: step,
		})
	}
	for _, some := range all.of(snapshot.ModuleMoved).byModule() {
		add(ModuleMoved, some, a.mendGoProfile(), "since %s is now %s. A function's name holds its whole import path.", some[0].Was, some[0].Is)
	}
	for _, some := range all.of(snapshot.ModuleUpdated).byModule() {
		add(DependencyChanged, some, a.mendGoProfile()+" If the new version was not meant, `go mod graph` shows what asks for it.",
			"since the dependency %s went from %s to %s.", some[0].Module, some[0].Was, some[0].Is)
	}
	if some := all.of(snapshot.FromTest); len(some) > 0 {
		add(ProfileMismatch, some, a.mendGoProfile(),
			"since the profile is of a test or benchmark, where package main is named %s.", some[0].Was)
	}
	if len(standard) > 0 {
		add(GoChanged, standard, "Record a new profile with this version of Go, on the system and architecture that you ship for.",
			"in Go's own code: %s.", listed(standard.symbols()))
	}
	for _, some := range all.of(snapshot.Foreign).byModule() {
		add(ForeignRecording, some, "Merge the profile again, from recordings of this program alone.",
			"since a recording of another program, %s, was merged in. It has %s.", cmp.Or(some[0].Was, "whose name it does not give"), listed(some.symbols()))
	}
	// Nothing tells a package that an edit dropped from one that the program never had.
	if some := all.of(snapshot.Vanished); len(some) > 0 {
		add(StaleProfile, some, "If part of the profile is another program's, merge it again without that. Otherwise: "+a.mendGoProfile(),
			"since the binary has nothing of %s.", text.List(some.packages()))
	}
	inSource := []snapshot.Change{snapshot.Edited, snapshot.Removed}
	if some := all.where(func(miss snapshot.Miss) bool { return slices.Contains(inSource, miss.Change) }); len(some) > 0 {
		worst := snapshot.ByFunction(some)[0]
		add(StaleProfile, some, a.mendGoProfile(), "since the source has changed, in %s. In the first, %s.", listed(some.symbols()), worst.Detail)
	}
}

// checkGoInlining finds the flags for a debugger in a build. Those for some packages only may well be meant.
func (a *auditor) checkGoInlining() {
	var evidence string
	switch flags := gcflags.FindStringSubmatch(a.Facts.Flags); {
	case flags != nil && debuggerFlag.MatchString(flags[2]):
		evidence = "its build settings have -gcflags='" + flags[1] + strings.ReplaceAll(flags[2], ",", " ") + "'"
	case a.Go.NoInlining:
		evidence = "no function at all is inlined in the binary"
	default:
		return
	}
	a.add(Fault{
		ID: InliningOff, Share: 1, Explains: explaining(goMatching...),
		Summary:  fmt.Sprintf("Inlining or optimisation is off, so the profile gains little: %s.", evidence),
		NextStep: "Take -N and -l out of the -gcflags of the release build and out of GOFLAGS. They are for a debugger.",
	})
	a.settles = true
}

// These match the fact of a Go program's flags, in which commas stand for blanks.
var (
	gcflags      = regexp.MustCompile(`-gcflags=(all=)?(-\S*)`)
	debuggerFlag = regexp.MustCompile(`(^|,)(-N|-l)(=1)?(,|$)`)
)

// checkGoFrames finds memory that inlining costs. Every goroutine that calls such a function needs the
// room on its stack, and a recursive one needs it at each level.
func (a *auditor) checkGoFrames() {
	frames := slices.DeleteFunc(slices.Clone(a.Go.Swollen), func(f snapshot.GoFrame) bool { return !a.open(f.Symbol) })
	if len(frames) == 0 {
		return
	}
	worst := frames[0]
	finding := Fault{
		ID: FrameGrew, Minor: true,
		Summary: fmt.Sprintf("Inlining has made the stack frame of %s many times larger: %d of its %d bytes hold variables of %s or of other inlined functions.",
			symbol.Display(worst.Symbol), worst.Inlined, worst.Size, symbol.Display(worst.Callee)),
		NextStep: "If the function is recursive or many goroutines wait in it, their stacks take more memory: mark the callee //go:noinline.",
	}
	for _, frame := range frames {
		finding.Share = max(finding.Share, frame.Share)
		finding.Symbols = append(finding.Symbols, frame.Symbol)
	}
	if len(frames) > 1 {
		finding.Summary += fmt.Sprintf(" So it has that of %s.", listed(finding.Symbols[1:]))
	}
	a.add(finding)
}

func isGo(s *snapshot.Snapshot) bool { return strings.HasPrefix(s.Facts.Compiler, "Go ") }

func goUnknowns(s *snapshot.Snapshot) []string {
	if s.Facts.ProfdataKind != snapshot.GoKind {
		return []string{"whether the profile still fits the source: pass default.pgo as --profdata"}
	}
	return []string{"whether it was built with this very profile: Go records only the file's name, and a golden shows the rest by " + metric.GoInlinedShare}
}
