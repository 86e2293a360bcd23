package golang

import (
	"slices"

	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
)

// A Fate is a call of the profile, and what became of it in the binary.
type Fate struct {
	counts.Call
	Share float64 // of the hot calls' weight
	Hot   bool
	// Place is that of the call, if it is where the profile has it.
	Place counts.Place
	// Kind is 0 for a call that does not match. Miss then says why.
	Kind gobin.Kind
	Miss string
}

// Fates returns the calls from and to a function, heaviest first.
func Fates(p *counts.Profile, program *gobin.Program, name string) []Fate {
	hot := len(p.Hot())
	total := max(1, counts.Weight(p.HotCalls()))
	var fates []Fate
	var calls []counts.Call
	for i, call := range p.Calls {
		if (call.Caller == name || call.Callee == name) && p.IsCall(call) {
			fates = append(fates, Fate{Call: call, Share: float64(call.Weight) / total, Hot: i < hot})
			calls = append(calls, call)
		}
	}
	m := newMatcher(program, p.Places, calls)
	misses := m.diagnose(slices.DeleteFunc(calls, func(call counts.Call) bool { return m.find(call) != 0 }))
	for i := range fates {
		f := &fates[i]
		f.Kind = m.find(f.Call)
		f.Place = m.place(f.Caller)
		f.Place.Line += f.Offset
		if f.Kind == 0 {
			f.Miss = misses[0].Detail
			if misses[0].Symbol != name {
				f.Miss = Short(misses[0].Symbol) + ": " + f.Miss
			}
			misses = misses[1:]
		}
	}
	return fates
}
