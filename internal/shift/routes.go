package shift

import (
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A route is a way that cost can have gone, from a function that got cheaper to one that got dearer.
type route struct {
	from, to *FuncShift
	guessed  bool
}

// inlinedNow returns the routes from each function that got cheaper to those that it is inlined into.
// Small ones count too, since many of them can add up in one host.
func (l *ledger) inlinedNow(newGraph snapshot.CallGraph) (routes []route) {
	for _, f := range l.funcs {
		if f.Change() < 0 {
			for _, host := range l.find(newGraph.Hosts(f.Key)) {
				routes = append(routes, route{from: f, to: host})
			}
		}
	}
	return routes
}

// inlinedBefore returns the routes to each function that got dearer from those that it was inlined into.
// One that had a cost of its own before may just do more work, so its former host must now call it.
func (l *ledger) inlinedBefore(oldGraph, newGraph snapshot.CallGraph) (routes []route) {
	for _, f := range l.funcs {
		if f.Change() <= 0 {
			continue
		}
		hosts := l.find(oldGraph.Hosts(f.Key))
		if len(hosts) > 0 && !f.Appeared() {
			callers := l.find(newGraph.Callers(f.Key))
			hosts = slices.DeleteFunc(hosts, func(host *FuncShift) bool { return !slices.Contains(callers, host) })
		}
		for _, host := range hosts {
			routes = append(routes, route{from: host, to: f})
		}
	}
	return routes
}

func (l *ledger) showsInlining(graph snapshot.CallGraph) bool {
	return slices.ContainsFunc(l.funcs, func(f *FuncShift) bool { return len(graph.Hosts(f.Key)) > 0 })
}

// toCallers returns the routes from each function that vanished to those that called it, who may have inlined it.
func (l *ledger) toCallers(movers []*FuncShift, oldGraph snapshot.CallGraph) (routes []route) {
	for _, f := range movers {
		if f.Vanished() {
			for _, caller := range l.callers(f, oldGraph, (*FuncShift).Vanished) {
				routes = append(routes, route{f, caller, true})
			}
		}
	}
	return routes
}

// fromCallers returns the routes to each function that appeared from its callers, who may have had it inlined.
func (l *ledger) fromCallers(movers []*FuncShift, newGraph snapshot.CallGraph) (routes []route) {
	for _, f := range movers {
		if f.Appeared() {
			for _, caller := range l.callers(f, newGraph, (*FuncShift).Appeared) {
				routes = append(routes, route{caller, f, true})
			}
		}
	}
	return routes
}

// callers returns the functions that call f, directly or through others that shared its fate.
func (l *ledger) callers(f *FuncShift, graph snapshot.CallGraph, sharedFate func(*FuncShift) bool) (callers []*FuncShift) {
	seen := map[*FuncShift]bool{f: true}
	for queue := []*FuncShift{f}; len(queue) > 0; queue = queue[1:] {
		for _, caller := range l.find(graph.Callers(queue[0].Key)) {
			switch {
			case seen[caller]:
			case sharedFate(caller):
				queue = append(queue, caller)
			default:
				callers = append(callers, caller)
			}
			seen[caller] = true
		}
	}
	return callers
}

// find returns the functions of these symbols that have a row, each once.
func (l *ledger) find(symbols []string) (funcs []*FuncShift) {
	seen := map[*FuncShift]bool{}
	for _, name := range symbols {
		if f := l.byKey[symbol.Key(name)]; f != nil && !seen[f] {
			seen[f] = true
			funcs = append(funcs, f)
		}
	}
	return funcs
}

// newNames returns the functions that may be f under another name. Only the new build
// ran them, and they share a caller with f, or like it are called only through pointers.
func newNames(f *FuncShift, movers []*FuncShift, oldGraph, newGraph snapshot.CallGraph) (candidates []*FuncShift) {
	keys := func(symbols []string) (keys []string) {
		for _, name := range symbols {
			keys = append(keys, symbol.Key(name))
		}
		return keys
	}
	oldCallers := keys(oldGraph.Callers(f.Key))
	for _, other := range movers {
		if other.Was.Key != "" || other.Moved != 0 {
			continue
		}
		newCallers := keys(newGraph.Callers(other.Key))
		shared := slices.ContainsFunc(newCallers, func(key string) bool { return slices.Contains(oldCallers, key) })
		if shared || len(oldCallers)+len(newCallers) == 0 {
			candidates = append(candidates, other)
		}
	}
	return candidates
}

// bestFit returns the function whose gain is nearest to what a vanished one lost, or nil. That
// finds a new name, and the host of an inlined function where there is no DWARF. A gain of under
// half of the loss is no such receiver: inlining saves a call, and seldom most of the work.
func bestFit(vanished *FuncShift, candidates []*FuncShift) (best *FuncShift) {
	loss := -vanished.Change()
	distance := func(f *FuncShift) float64 { return math.Abs(math.Log(f.Change() / loss)) }
	for _, f := range candidates {
		if loss > 0 && f.Change() >= loss/2 && (best == nil || distance(f) < distance(best)) {
			best = f
		}
	}
	return best
}
