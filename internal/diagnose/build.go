package diagnose

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

const (
	optLevelChanged = "opt-level-changed"
	checkTheLevel   = "Look for a change in the -O level or in other flags that shape the code. Of several -O flags, the last one counts."
	restoreOrAccept = "If that was not meant, restore it."
)

// recipeCauses returns a cause for each change in what the binary records of its making.
func (q *inquiry) recipeCauses() (causes []*lead) {
	lostPGO := slices.ContainsFunc(q.judging(metric.WithPGO), func(binary *inquiry) bool { return binary.Worse(metric.WithPGO) })
	for _, change := range q.Recipe {
		cause := &lead{Summary: change.Summary, NextStep: restoreOrAccept, explains: worseCode(string(metric.Layout))}
		switch change.Fact {
		case snapshot.CompilerFact:
			cause.ID = "compiler-changed"
			cause.explains = worseCode(families(metric.Layout, metric.Match, metric.Go, metric.GCC)...)
			cause.NextStep = "Train again with the new compiler, since profiles do not carry over well. If the figures stay as they are, accept them."
		case snapshot.OptLevelFact:
			cause.ID, cause.fault = optLevelChanged, true
			cause.explains = append(cause.explains, metric.OptLevelChanged)
			cause.NextStep = checkTheLevel
		case snapshot.FlagsFact:
			if lostPGO {
				continue // the lost flag is that finding's evidence, and no second cause
			}
			cause.ID = "flags-changed"
			cause.explains = append(cause.explains, metric.GoInlinedShare)
		case snapshot.LTOFact:
			cause.ID = "lto-changed"
			cause.NextStep = "Check that -flto reaches every compile command, and the link."
		case snapshot.BoltOptionsFact:
			cause.ID = "bolt-options-changed"
		}
		causes = append(causes, cause)
	}
	return causes
}

// resizedCause applies to a build that does not record its flags. In a small program, too few
// functions have another size for the signal to fail, so half of them are enough here, if nothing else resized them.
func (q *inquiry) resizedCause() *lead {
	resized, compared := q.Resized()
	half := len(resized) >= 2 && 2*len(resized) >= compared
	if !q.Worse(metric.ResizedShare) && (!half || q.Source.Changed || q.lostInliningCause() != nil) {
		return nil
	}
	how, binary := "under another optimisation level (-O)", q.rebuilt()
	if binary != nil && binary.Now.Binary.PGO == snapshot.Unknown {
		how = "without its profile or " + how
	}
	cause := &lead{
		ID: optLevelChanged, fault: true, explains: worseCode(string(metric.Layout)),
		Summary: fmt.Sprintf("The same source was compiled otherwise, as %s: "+
			"%d of the %d hot functions that were not edited have code of another size.", how, len(resized), compared),
		NextStep: checkTheLevel,
	}
	if binary != nil {
		aboutBinary(cause, binary)
	}
	return cause
}

// goInliningCause applies when a Go profile's calls match, and less was made of them.
func (q *inquiry) goInliningCause() *lead {
	const why = "a hot callee has grown too large, or gained a defer, a recover or a go:noinline: `go build -gcflags=-m=2` says which."
	cause := &lead{ID: "not-inlined", explains: []string{metric.GoInlinedShare}}
	switch {
	case !q.Held(metric.GoMatchedShare):
		return nil
	case !q.NewGoProfile():
		cause.Summary = "The profile is the golden's and its calls still match, yet fewer of them were inlined."
		cause.NextStep = "Check that the build read this very file, and has no -gcflags=-l. If so, " + why
	case q.SharesGoCalls():
		cause.Summary = "Calls that are hot in both the golden's profile and this one still match, yet fewer of them were inlined."
		cause.NextStep = "Check that the build read this very file, and has no -gcflags=-l. If so, with what this profile inlines into it, " + why
	default:
		cause.Summary = "Less of this profile was inlined than of the golden's, and the golden lists too few of its hot calls to tell whether that is chance."
		cause.NextStep = "If the recording and the build are as you meant them, update the golden."
	}
	return cause
}
