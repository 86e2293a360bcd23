// Package profile attaches branch records to a program's code, so that metrics
// need not know which format the counts came from.
//
// [Attach] keeps the records that fit the instructions and tallies the rest. From
// the result comes the flow through blocks ([Profile.Flow]), and from that the counts
// of conditional jumps ([Flow.Jumps]).
package profile

import (
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/isa"
)

// A Form says what a profile's records can tell. A golden records it, because
// figures measured on different forms do not compare.
type Form string

// The forms.
const (
	// Traces are taken branches, returns included, and the straight runs between them.
	Traces Form = "traces"
	// Edges are jumps, calls and fall-throughs between blocks, without returns, as in
	// fdata and YAML. A fall-through is a run from a block's last instruction to the
	// next block's first.
	Edges Form = "edges"
	// Samples are addresses alone.
	Samples Form = "samples"
)

// Records is a profile in link-time addresses.
type Records struct {
	Form    Form
	Traces  []branch.Record
	Samples []branch.Sample
	// Stale holds what a profile keyed by name says of functions that the binary
	// lacks, or that have changed. Their records are not in Traces.
	Stale []Loss
}

// A Loss is a function's counts that could not be used.
type Loss struct {
	Symbol string
	Addr   uint64 // of an example; 0 if the binary lacks the function
	Count  uint64
}

// A Place is an instruction: a function's index and an index in its Insts.
type Place struct {
	Func, Inst int32
}

// Inside reports whether the place is in this binary's decoded code.
func (p Place) Inside() bool { return p.Func >= 0 }

// A Branch is a transfer of control with at least one end inside.
type Branch struct {
	From, To Place
	Count    uint64
	// Kind is the source's kind. It is Plain for a source outside, and for code that
	// runs off the end of one function into the next.
	Kind isa.Kind
}

// A Run is straight-line execution from instruction First to Last of a function.
type Run struct {
	Func, First, Last int32
	Count             uint64
}

// A Sample is a count at an instruction.
type Sample struct {
	At    Place
	Count uint64
}

// A Profile holds the records that fit a program.
type Profile struct {
	Code     *cfg.Program
	Form     Form
	Branches []Branch
	Runs     []Run
	Samples  []Sample
	Tally
	// Misfits holds, largest first, the functions whose counts do not fit, and
	// Undecodable those that were set aside.
	Misfits, Undecodable []Loss
}

// A Tally sums the counts of branches, runs and samples that concern the binary.
// The sums are floating point because a trace counts twice, as branch and as run.
type Tally struct {
	Fit, Misfit float64
	SetAside    float64 // in functions that do not decode
	// Landed sums the fitting branches that end inside, each of which a run should
	// follow, and Ran the fitting runs.
	Landed, Ran float64
}

// Count sums all counts that concern the binary, whether they fit or not.
func (t Tally) Count() float64 { return t.Fit + t.Misfit + t.SetAside }

// MatchedShare returns the share of counts that fit, of those that could be judged.
func (t Tally) MatchedShare() float64 {
	if t.Fit == 0 {
		return 0
	}
	return t.Fit / (t.Fit + t.Misfit)
}

const (
	// shallowestStack is the depth of the shortest branch record in common processors.
	shallowestStack = 8
	// leastRunShare is the share of branches that a run follows, under which a profile has lost its
	// runs. Sampling leaves at least 7 in 8, and a profile of B records alone has none.
	leastRunShare = 0.5
)

// LacksRuns reports whether a profile of traces has lost most of its fall-throughs.
func (p *Profile) LacksRuns() bool { return p.Form == Traces && p.Ran < leastRunShare*p.Landed }

// runScale makes up for the last branch of each sample, which has no run.
func (p *Profile) runScale() float64 {
	if p.Form != Traces || p.Ran == 0 {
		return 1
	}
	return min(max(p.Landed/p.Ran, 1), shallowestStack/(shallowestStack-1.0))
}
