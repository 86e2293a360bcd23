package audit

import (
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
)

// A Check looks for one kind of mistake.
type Check struct {
	Name string
	Doc  string // what it finds, in lower case
	// needs lists the families whose evidence it reads. Where the inputs allow none of them, it finds nothing.
	needs []metric.Family
	// givesWayTo lists the checks that find the root of what this one would see as a symptom. It
	// leaves out the functions that they name, and does not run if they account for the whole build.
	// The same goes for the checks that those give way to.
	givesWayTo []*Check
	run        func(*auditor)
}

// Checks lists every check. Their order decides only which of two equally weighty faults is shown first.
var Checks = []*Check{
	instrumentationCheck,
	boltCheck,
	countersCheck,
	roundsCheck,
	namesCheck,
	programCheck,
	flagsCheck,
	gccFilesCheck,
	appliedCheck,
	gccNamesCheck,
	goProgramCheck,
	goInliningCheck,
	goCallsCheck,
	goFramesCheck,
	rustNamesCheck,
	ownProfileCheck,
	secondRoundCheck,
	samplesCheck,
	staticPathsCheck,
	sourcesCheck,
	discardedCheck,
	removedCheck,
	trainingCheck,
}

// Needs returns the families that must be measured for an audit.
func Needs() (families []metric.Family) {
	for _, check := range Checks {
		families = append(families, check.needs...)
	}
	slices.Sort(families)
	return slices.Compact(families)
}

var (
	instrumentationCheck = &Check{
		Name: "instrumentation", Doc: "the binary still has the counters of a training build",
		run: (*auditor).checkInstrumentation, needs: []metric.Family{metric.Build},
	}
	boltCheck = &Check{
		Name: "bolt", Doc: "BOLT did not run, or left the hot code where it was",
		run: (*auditor).checkBolt, needs: []metric.Family{metric.Build}, givesWayTo: []*Check{instrumentationCheck},
	}
	countersCheck = &Check{
		Name: "counters", Doc: "a counter is corrupt",
		run: (*auditor).checkCounters, needs: []metric.Family{metric.Summary},
	}
	roundsCheck = &Check{
		Name: "rounds", Doc: "the profile lacks a round of context-sensitive training",
		run: (*auditor).checkRounds, needs: []metric.Family{metric.Summary},
	}
	namesCheck = &Check{
		Name: "names", Doc: "the binary has the profile's functions under other names",
		run: (*auditor).checkNames, needs: []metric.Family{metric.Match}, givesWayTo: []*Check{instrumentationCheck},
	}
	programCheck = &Check{
		Name: "program", Doc: "the profile is another program's",
		run: (*auditor).checkProgram, needs: []metric.Family{metric.Match}, givesWayTo: []*Check{namesCheck},
	}
	flagsCheck = &Check{
		Name: "flags", Doc: "the recorded flags of some files lack the profile",
		run: (*auditor).checkFlags, needs: []metric.Family{metric.Build}, givesWayTo: []*Check{instrumentationCheck},
	}
	gccFilesCheck = &Check{
		Name: "gcc-files", Doc: "GCC did not find an object's counts",
		run: (*auditor).checkGCCFiles, needs: []metric.Family{metric.Build, metric.GCC}, givesWayTo: []*Check{flagsCheck},
	}
	appliedCheck = &Check{
		Name: "applied", Doc: "the compiler had no profile at all",
		run: (*auditor).checkApplied, needs: []metric.Family{metric.Build, metric.Summary}, givesWayTo: []*Check{programCheck, gccFilesCheck},
	}
	gccNamesCheck = &Check{
		Name: "gcc-names", Doc: "GCC's counts are filed under other functions or objects",
		run: (*auditor).checkGCCNames, needs: []metric.Family{metric.GCC}, givesWayTo: []*Check{appliedCheck},
	}
	goProgramCheck = &Check{
		Name: "go-program", Doc: "Go's profile is another program's",
		run: (*auditor).checkGoProgram, needs: []metric.Family{metric.Go},
	}
	goInliningCheck = &Check{
		Name: "go-inlining", Doc: "Go's compiler was told not to inline or optimise",
		run: (*auditor).checkGoInlining, needs: []metric.Family{metric.Build, metric.Go}, givesWayTo: []*Check{appliedCheck},
	}
	goFramesCheck = &Check{
		Name: "go-frames", Doc: "inlining has made a Go function's stack frame many times larger",
		run: (*auditor).checkGoFrames, needs: []metric.Family{metric.Go},
	}
	goCallsCheck = &Check{
		Name: "go-calls", Doc: "Go's hot calls no longer match the source",
		run: (*auditor).checkGoCalls, needs: []metric.Family{metric.Go}, givesWayTo: []*Check{goInliningCheck, goProgramCheck},
	}
	rustNamesCheck = &Check{
		Name: "rust-names", Doc: "every Rust function has another hash than in training",
		run: (*auditor).checkRustNames, needs: []metric.Family{metric.Build}, givesWayTo: []*Check{appliedCheck},
	}
	ownProfileCheck = &Check{
		Name: "own-profile", Doc: "the binary was built with another profile than this one",
		run: (*auditor).checkOwnProfile, needs: []metric.Family{metric.Build}, givesWayTo: []*Check{rustNamesCheck},
	}
	secondRoundCheck = &Check{
		Name: "second-round", Doc: "the second round of training was not applied",
		run: (*auditor).checkSecondRound, needs: []metric.Family{metric.Build}, givesWayTo: []*Check{ownProfileCheck},
	}
	samplesCheck = &Check{
		Name: "samples", Doc: "functions have changed since their samples were taken",
		run: (*auditor).checkSamples, needs: []metric.Family{metric.Build}, givesWayTo: []*Check{namesCheck},
	}
	staticPathsCheck = &Check{
		Name: "static-paths", Doc: "a file's static functions have another source path",
		run: (*auditor).checkStaticPaths, needs: []metric.Family{metric.Build, metric.Summary}, givesWayTo: []*Check{ownProfileCheck},
	}
	sourcesCheck = &Check{
		Name: "sources", Doc: "some files were compiled without the profile",
		run: (*auditor).checkSources, needs: []metric.Family{metric.Build}, givesWayTo: []*Check{staticPathsCheck, samplesCheck},
	}
	discardedCheck = &Check{
		Name: "discarded", Doc: "the compiler threw functions' counts away",
		run: (*auditor).checkDiscarded, needs: []metric.Family{metric.Build}, givesWayTo: []*Check{sourcesCheck},
	}
	removedCheck = &Check{
		Name: "removed", Doc: "the profile has functions that the binary lacks",
		run: (*auditor).checkRemoved, needs: []metric.Family{metric.Build, metric.Match}, givesWayTo: []*Check{discardedCheck},
	}
	trainingCheck = &Check{
		Name: "training", Doc: "a real run spends its time in code that training missed",
		run: (*auditor).checkTraining, needs: []metric.Family{metric.Build}, givesWayTo: []*Check{removedCheck, gccNamesCheck},
	}
)
