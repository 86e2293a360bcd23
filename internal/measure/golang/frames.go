package golang

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/snapshot"
)

const (
	// largeFrame is half of the smallest stack that a goroutine starts with. A smaller frame seldom makes one grow.
	largeFrame = 1024
	// swelling is how many times larger inlining must have made a frame. Doubling one is its ordinary price.
	swelling = 4
)

// swollenFrames returns the functions whose stack frames consist mostly of the variables of a hot
// function that was inlined into them, the largest first. The calls are those that were inlined.
func (m *matcher) swollenFrames(inlined []counts.Call, total float64) (swollen []snapshot.GoFrame) {
	shares := map[string]float64{}
	for _, call := range inlined {
		shares[call.Callee] += float64(call.Weight) / total
	}
	for name, frame := range m.program.StackFrames(func(name string) bool { return shares[name] > 0 }) {
		if shares[frame.Holder] > 0 && isSwollen(frame) && !IsRuntime(name) {
			swollen = append(swollen, snapshot.GoFrame{Symbol: name, Size: frame.Size, Inlined: frame.Inlined, Callee: frame.Holder, Share: shares[frame.Holder]})
		}
	}
	slices.SortFunc(swollen, func(a, b snapshot.GoFrame) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Symbol, b.Symbol))
	})
	return swollen
}

func isSwollen(frame gobin.StackFrame) bool {
	return frame.Size >= largeFrame && frame.Size >= swelling*(frame.Size-frame.Inlined)
}
