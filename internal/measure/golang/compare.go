package golang

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
)

// A Comparison is what two builds made of one profile's hot calls.
type Comparison struct {
	Calls  []CallChange  // heaviest first
	Frames []FrameChange // the largest growth first
}

// A CallChange is a hot call that was inlined or devirtualised in one build, and not in the other.
type CallChange struct {
	Caller, Callee string
	Place          counts.Place
	Share          float64 // of the hot calls' weight
	Old, New       Outcome
}

// An Outcome is what became of a call.
type Outcome string

// The outcomes. A call counts as devirtualised if it is only indirect in the other build.
const (
	NotFound             Outcome = "not found"
	Indirect             Outcome = "indirect"
	Called               Outcome = "called"
	Inlined              Outcome = "inlined"
	Devirtualised        Outcome = "devirtualised"
	DevirtualisedInlined Outcome = "devirtualised and inlined"
)

// A FrameChange is a hot function whose stack frame is larger in the new build. Its sizes are in bytes.
type FrameChange struct {
	Symbol   string
	Old, New int
}

// Compare holds a profile against two builds.
func Compare(p *counts.Profile, was, is *gobin.Program) *Comparison {
	hot := p.HotCalls()
	total := counts.Weight(hot)
	before, now := newMatcher(was, p.Places, hot), newMatcher(is, p.Places, hot)
	c := &Comparison{}
	for _, call := range hot {
		old, _ := before.findMoved(call)
		kind, offset := now.findMoved(call)
		// An edit that only removes a plain call is no decision of the compiler's.
		if old == kind || min(old, kind) == 0 && max(old, kind) != gobin.Inlined {
			continue
		}
		place := now.place(call.Caller)
		if place.Line > 0 {
			place.Line += offset
		}
		c.Calls = append(c.Calls, CallChange{call.Caller, call.Callee, place, float64(call.Weight) / total, outcome(old, kind), outcome(kind, old)})
	}

	isHot := func(name string) bool { return before.has(name) || now.has(name) }
	oldFrames := was.StackFrames(isHot)
	for name, frame := range is.StackFrames(isHot) {
		if old, both := oldFrames[name]; both && frame.Size > old.Size {
			c.Frames = append(c.Frames, FrameChange{name, old.Size, frame.Size})
		}
	}
	slices.SortFunc(c.Frames, func(a, b FrameChange) int {
		return cmp.Or(cmp.Compare(b.New-b.Old, a.New-a.Old), cmp.Compare(a.Symbol, b.Symbol))
	})
	return c
}

// findMoved is find for a call that an edit may have moved to another line. It also returns the call's offset.
func (m *matcher) findMoved(call counts.Call) (gobin.Kind, int) {
	if m.find(call) == 0 {
		lines, _ := m.shift(call)
		call.Offset += lines
	}
	return m.find(call), call.Offset
}

func outcome(kind, inOther gobin.Kind) Outcome {
	if inOther == gobin.Indirect {
		return [...]Outcome{NotFound, Indirect, Devirtualised, DevirtualisedInlined}[kind]
	}
	return [...]Outcome{NotFound, Indirect, Called, Inlined}[kind]
}
