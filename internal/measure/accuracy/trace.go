package accuracy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/profile"
)

// A Trace is a run's jumps, divided among functions once for any number of predictions.
type Trace struct {
	code     *cfg.Program
	jumps    profile.Jumps
	funcs    []FuncScore // those that ran, by key, with no score yet
	position []int32     // by index in the program: the one in funcs
}

// NewTrace divides jumps, each of which lies in a function of the program.
func NewTrace(code *cfg.Program, jumps profile.Jumps) *Trace {
	type piece struct {
		key   string
		index int
		jumps profile.Jumps
	}
	var pieces []*piece
	for index, inFunc := range jumps.ByFunc(code) {
		pieces = append(pieces, &piece{code.Key(index), index, inFunc})
	}
	slices.SortFunc(pieces, func(a, b *piece) int { return cmp.Or(strings.Compare(a.key, b.key), a.index-b.index) })

	t := &Trace{code, jumps, make([]FuncScore, 0, len(pieces)), make([]int32, len(code.Funcs))}
	for _, p := range pieces {
		if last := len(t.funcs) - 1; last >= 0 && t.funcs[last].Key == p.key {
			t.funcs[last].traced = append(t.funcs[last].traced, p.jumps...)
		} else {
			root := &code.Funcs[code.Funcs[p.index].Root]
			t.funcs = append(t.funcs, FuncScore{Key: p.key, Symbol: root.Name, size: root.Size, traced: p.jumps})
		}
		t.position[p.index] = int32(len(t.funcs) - 1)
	}
	return t
}
