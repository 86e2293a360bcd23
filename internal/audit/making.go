package audit

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

func (a *auditor) checkInstrumentation() {
	for _, found := range a.Binary.Instrumentation {
		step := fmt.Sprintf("Ship the final build, and not the one for training. If this is it, take %s, "+
			"-fcs-profile-generate and any coverage flag out of its compile and link commands.", a.tools.GenerateFlag)
		if found.Tool == "BOLT" {
			step = "Ship the output of llvm-bolt --data, and not that of llvm-bolt --instrument."
		}
		a.add(Fault{
			ID: Instrumented, Share: 1, Explains: explaining(string(metric.Build), metric.MissingShare),
			Summary:  fmt.Sprintf("The binary is still instrumented by %s, which slows all of it: it has %s.", found.Tool, found.Evidence),
			NextStep: step,
		})
		a.settles = true
	}
}

// throughBolt lists what the lack of BOLT's work can make worse.
var throughBolt = []string{metric.WithBolt, string(metric.Cost), metric.TakenShare, string(metric.Layout)}

func (a *auditor) checkBolt() {
	switch {
	case a.Binary.BoltIdle != "":
		a.add(Fault{
			ID: BoltIdle, Share: 1, Explains: throughBolt,
			Summary: fmt.Sprintf("BOLT ran, and moved nothing that matters: %s.", a.Binary.BoltIdle),
			NextStep: "Give llvm-bolt a profile that was recorded from this very input, with --data, and ask for " +
				"--reorder-blocks=ext-tsp --reorder-functions=cdsort --split-functions.",
		})
	case a.Binary.BoltLeft != nil:
		share := snapshot.Weigh(a.Binary.BoltLeft)
		symbols := symbolsOf(a.Binary.BoltLeft)
		a.add(Fault{
			ID: BoltSkipped, Share: share, Symbols: symbols, Minor: share < most, Explains: throughBolt,
			Summary: fmt.Sprintf("BOLT left hot code where it was, and its recorded command line has %s: %s, with %s of the executed jumps.",
				a.Binary.BoltLimit, listed(symbols), text.Percent(share)),
			NextStep: fmt.Sprintf("Narrow or drop %s, so that BOLT rewrites these functions.", a.Binary.BoltLimit),
		})
	case a.WantBolt && a.Binary.Given && !a.Binary.Bolted:
		a.add(Fault{
			ID: BoltMissing, Share: 1, Explains: throughBolt,
			Summary:  "The binary has not been through BOLT: it has neither the note nor the sections that llvm-bolt adds.",
			NextStep: "Check that the BOLT step ran, and that packaging takes its output and not its input.",
		})
	}
}

// fewTrained is how many functions one change may well edit. If the profile has counts for no
// more than that, a stale profile leaves the binary as no profile does.
const fewTrained = 5

// checkApplied finds a binary that was compiled with no profile at all. That is no fault in
// a build that relies on BOLT alone, which its output or a branch profile suggests.
func (a *auditor) checkApplied() {
	reliesOnBolt := a.Facts.ProfdataKind == "" && (a.Binary.Bolted || a.Facts.ProfileForm != "" && a.Work == nil)
	if a.Binary.PGO != snapshot.No || reliesOnBolt {
		return
	}
	flag := a.tools.UseFlag
	if a.Facts.ProfdataKind == snapshot.SampleKind {
		flag = a.tools.SampleFlag
	}
	step := fmt.Sprintf("Check that %s reaches the compiler and names this program's profile.", flag)
	trained, measured := a.Reading(metric.FunctionsRun)
	switch {
	case isGo(a.Snapshot):
		step = "Check that default.pgo lies in the main package's folder when it is built, and that neither the command nor GOFLAGS has -pgo=off."
	case a.Binary.PGOFlag == a.tools.SampleFlag:
		step = fmt.Sprintf("Check that the file which %s names has samples for this program's functions. "+
			"A converter writes an empty one if the recording is of another build, or of one without -g.", a.Binary.PGOFlag)
	case a.Binary.PGOFlag != "" && isGCC(a.Snapshot):
		step = "Check that the .gcda files are there: a library that training never loaded has none. " + sameObjects
	case a.Use.Known && measured && trained.Value <= fewTrained:
		step += fmt.Sprintf(" If it does, train again: the profile has counts for only %s, and an edit makes the compiler discard a function's counts.",
			text.Plural(int(trained.Value), "function"))
	}
	a.add(Fault{
		ID: NotApplied, Share: 1, Explains: explaining(metric.WithPGO),
		Summary:  fmt.Sprintf("The profile was not applied at all: %s.", a.Binary.PGOEvidence),
		NextStep: step,
	})
	a.settles = true
}

// checkFlags finds the files whose recorded flags lack the profile that the others were given.
func (a *auditor) checkFlags() {
	funcs := a.stillOpen(a.Binary.LeftOut)
	var files []string
	for _, fn := range funcs {
		if file := tail(fn.File); !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	share, symbols := snapshot.Weigh(funcs), symbolsOf(funcs)
	a.add(Fault{
		ID: PartlyApplied, Share: share, Symbols: symbols, Explains: explaining(metric.WithPGO),
		Summary: fmt.Sprintf("The profile was not applied to %s: training ran that code, yet its recorded flags lack %s. That is %s, with %s of the profile's counts.",
			text.List(files), a.Binary.PGOFlag, listed(symbols), text.Percent(share)),
		NextStep: sameFlags(a.Binary.PGOFlag),
	})
}

func sameFlags(useFlag string) string {
	return fmt.Sprintf("Check that this code is compiled with the flags of the rest, %s among them. Training again would not help.", useFlag)
}
