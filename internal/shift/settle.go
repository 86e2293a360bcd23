package shift

import (
	"math"
	"slices"
)

// sharingRounds is how often what is left is shared out anew. A round leaves cost over only
// where it has filled a receiver, so a few are enough, and a last pass books the rest as it comes.
const sharingRounds = 4

// settle moves cost along the routes, until each has either no loss at its start or no gain at its end.
//
// A host usually gains less than its inlined functions lost, since inlining saves work. Serving them
// one by one would credit all of that saving to the last, so each gets its proportion.
func settle(routes []route) {
	for range sharingRounds {
		routes = slices.DeleteFunc(routes, func(r route) bool { return r.room() <= 0 })
		share(routes)
	}
	for _, r := range routes {
		r.move(r.room())
	}
}

// share has each function offer its loss to its receivers, in proportion to their gains.
// A receiver that is offered more than it gained takes the same part of every offer.
func share(routes []route) {
	reachable := map[*FuncShift]float64{}
	for _, r := range routes {
		reachable[r.from] += r.to.Change()
	}
	amounts := make([]float64, len(routes))
	offered := map[*FuncShift]float64{}
	for i, r := range routes {
		amounts[i] = -r.from.Change() * r.to.Change() / reachable[r.from]
		offered[r.to] += amounts[i]
	}
	for i, r := range routes {
		amounts[i] *= min(1, r.to.Change()/offered[r.to])
	}
	for i, r := range routes {
		r.move(math.Round(amounts[i])) // whole counts add up exactly
	}
}

// guess books as much of one function's loss as the other has gained. The receiver may be nil.
func guess(from, to *FuncShift) {
	if to != nil {
		settle([]route{{from, to, true}})
	}
}

// room returns how much can still move: no more than one end lost, and than the other gained.
func (r route) room() float64 { return min(-r.from.Change(), r.to.Change()) }

func (r route) move(amount float64) {
	amount = min(amount, r.room())
	if amount <= 0 {
		return
	}
	r.from.Moved -= amount
	r.to.Moved += amount
	r.to.Guessed = r.to.Guessed || r.guessed
	if r.to.taken == nil {
		r.to.taken = map[string]float64{}
	}
	r.to.taken[r.from.Key] += amount
}
