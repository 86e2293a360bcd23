package load

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// undecodableJumps returns a warning if any of the jumps, which are in address order, lie
// in a function that does not decode.
func (l Loader) undecodableJumps(jumps profile.Jumps) []string {
	var funcs []int
	var counts []uint64
	var total float64
	for index, inFunc := range jumps.ByFunc(l.Code) {
		var count uint64
		for _, j := range inFunc {
			count += j.Executed
			total += float64(j.Executed)
		}
		funcs = append(funcs, index)
		counts = append(counts, count)
	}
	decodes := make([]bool, len(funcs))
	parallel.For(len(funcs), func(i int) { decodes[i] = l.Code.Decodes(funcs[i]) })

	var losses []profile.Loss
	var lost float64
	for i, index := range funcs {
		if fn := &l.Code.Funcs[index]; !decodes[i] {
			losses = append(losses, profile.Loss{Symbol: fn.Name, Addr: fn.Addr, Count: counts[i]})
			lost += float64(counts[i])
		}
	}
	slices.SortStableFunc(losses, func(a, b profile.Loss) int { return cmp.Compare(b.Count, a.Count) })
	return l.undecodableWarning(losses, lost/total)
}

// undecodableWarning words a trace's losses, which come largest first. It is nil without any.
func (l Loader) undecodableWarning(losses []profile.Loss, share float64) []string {
	if len(losses) == 0 {
		return nil
	}
	names := symbol.List(losses, func(l profile.Loss) string { return l.Symbol })
	first := l.Code.Func(l.Code.FuncAt(losses[0].Addr))
	return []string{fmt.Sprintf("%s of the trace's counts lie in code that does not decode, and may go unscored: %s (%v)",
		text.Percent(share), names, first.Err)}
}
