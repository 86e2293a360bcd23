package changes

import (
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Source says whether the program's source is known to have changed since the golden.
type Source struct {
	// Changed needs evidence. Without any, the source counts as the golden's.
	Changed bool
	// Edited holds the keys of the hot functions that were edited, renamed or removed, hottest first.
	Edited []string
	// Unedited holds the binary's other hot functions.
	Unedited []*Pair
}

// findEdits looks for evidence of an edit in three places, the surest first: the checksums of
// the source files in the DWARF, the hashes of control flow in the profdata, and the trace.
func (s *Set) findEdits() Source {
	var source Source
	for _, f := range s.Counted {
		switch {
		case f.Was.Missing > 0 || f.Was.Hash == "" || s.Base.Ignore.Matches(f.Was.Key):
		case f.edited():
			source.Edited = append(source.Edited, f.Now.Key)
		case f.Now == nil && f.Was.IsHot() && !f.lost:
			source.Edited = append(source.Edited, f.Was.Key)
		case f.Now != nil && !f.Now.Corrupt:
			source.Unedited = append(source.Unedited, f)
		}
	}

	// Another compiler or other flags change hashes and work too. Where the binary does not record
	// them, they show by changing most hashes, while one commit edits a few hot functions.
	const fewEdited = 5
	builtOtherwise := len(s.Recipe) > 0 || len(source.Edited) > max(fewEdited, len(source.Unedited))
	hasHashes := len(source.Edited)+len(source.Unedited) > 0
	switch {
	case Differ(s.Base.Facts.Source, s.Now.Facts.Source):
		source.Changed = true
	case builtOtherwise:
	case hasHashes:
		source.Changed = len(source.Edited) > 0 || s.controlFlowDiffers()
	default:
		source.Changed = s.workWasRemoved()
	}
	return source
}

// checksumsDiffer reports whether the source files, or the control flow of any function, are not the golden's.
func (s *Set) checksumsDiffer() bool {
	return Differ(s.Base.Facts.Source, s.Now.Facts.Source) || s.controlFlowDiffers()
}

// controlFlowDiffers reports whether any function of the profdata was edited, added or removed.
// A profile may leave out the functions that never ran, as `llvm-profdata merge --sparse` does.
// Then other training changes its checksum too, so the same number of functions must have run.
func (s *Set) controlFlowDiffers() bool {
	hasIdle := slices.ContainsFunc(s.Now.Profdata.Cold, func(fn snapshot.ColdFunc) bool { return fn.Count == 0 })
	sameFunctions := s.Base.Value(metric.FunctionsRun) == s.Now.Readings[metric.FunctionsRun].Value
	return Differ(s.Base.Facts.ControlFlow, s.Now.Facts.ControlFlow) && (hasIdle || sameFunctions)
}

// workWasRemoved is the evidence that a trace alone can give: on a workload of the same size,
// some code has changed and the run executes clearly fewer jumps. Other training does not do that.
func (s *Set) workWasRemoved() bool {
	// Less than this cannot move a ratio beyond its slack, which is 2% for the taken share.
	const leastRemoved = 0.05
	work, _ := s.Work()
	workload, known := s.Workload()
	keptItsCode := func(f TracedFunc) bool { return f.Was.Size > 0 && !f.resized() }
	codeChanged := !s.SameCode() && slices.ContainsFunc(s.Traced, func(f TracedFunc) bool { return f.Listed() && !keptItsCode(f) })
	return known && codeChanged && workload >= 1-sameWork && work < 1-leastRemoved
}

// sameWork is how far a function's executed jumps may move while it does the same work.
// Random hash keys move those of a Rust word counter by under 1%.
const sameWork = 0.02
