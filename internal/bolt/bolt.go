// Package bolt attaches a profile to a binary as LLVM's BOLT does, so that the
// packages below it can give BOLT's figures, and converts between BOLT's formats.
//
// The same records give BOLT different counts by different routes, and [Attach] keeps
// those differences:
//
//	                                            by address  fdata           YAML
//	calls from outside count as the callee's    no          yes             as stated
//	a jump to the function's start is an edge   no          yes             as stated
//	a landing pad counts arrivals               no          yes             as stated
//	a record that does not fit the graph        is dropped  makes it stale  makes it stale
//
// [Convert] turns address records into fdata and YAML, and [YAMLRecords] turns YAML back.
package bolt

import (
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A Profile is BOLT's view of a binary with counts.
type Profile struct {
	Binary *graph.Binary
	// Funcs holds, in address order, the functions that have a graph or a count.
	Funcs []*FuncCounts
	// Sampled says that the counts of edges are estimates from plain samples.
	Sampled bool
	// Unknown sums the counts of the names that the binary lacks.
	Unknown map[string]uint64

	byIndex []*FuncCounts // by the binary's function; may be nil
	events  []string      // what was sampled
}

// Func returns the binary's function i, or nil if it is not in Funcs or i is graph.None.
func (p *Profile) Func(i int32) *FuncCounts {
	if i == graph.None {
		return nil
	}
	return p.byIndex[i]
}

// Attach gives the counts that llvm-bolt holds when it reports on a profile's quality.
func Attach(binary *graph.Binary, data *format.Branches) (*Profile, error) {
	p, err := attach(binary, data, graph.Optimizer)
	if err != nil {
		return nil, err
	}
	parallel.ForWith(len(p.Funcs), func(i int, scratch *[]uint64) {
		switch f := p.Funcs[i]; {
		case f.Graph == nil:
		case p.Sampled:
			f.estimateCounts(p.events)
		case f.Simple:
			f.deriveCounts(scratch)
		}
	})
	return p, nil
}

// A route takes one kind of data to the functions.
type route interface {
	// mark sets the functions that the data mentions.
	mark(wanted []bool)
	// apply adds the counts, once those functions have their graphs.
	apply(p *Profile)
}

func routesOf(binary *graph.Binary, data *format.Branches, tool graph.Tool) ([]route, error) {
	if !data.IsNamed() {
		return []route{newAddressRoute(binary, &data.Addressed)}, nil
	}
	var routes []route
	if data.Fdata != nil {
		r, err := newFdataRoute(binary, data.Fdata, tool)
		if err != nil {
			return nil, err
		}
		routes = append(routes, r)
	}
	if len(data.YAML) > 0 {
		r, err := newYAMLRoute(binary, data.YAML)
		if err != nil {
			return nil, err
		}
		routes = append(routes, r)
	}
	return routes, nil
}

// attach gives the counts that the data states, and derives none.
func attach(binary *graph.Binary, data *format.Branches, tool graph.Tool) (*Profile, error) {
	routes, err := routesOf(binary, data, tool)
	if err != nil {
		return nil, err
	}
	wanted := make([]bool, len(binary.Funcs))
	for _, r := range routes {
		r.mark(wanted)
	}
	p, err := emptyProfile(binary, wanted, tool)
	if err != nil {
		return nil, err
	}
	p.Sampled = data.Sampled()
	p.makeCounts()
	for _, r := range routes {
		r.apply(p)
	}
	return p, nil
}

func emptyProfile(binary *graph.Binary, wanted []bool, tool graph.Tool) (*Profile, error) {
	graphs, err := binary.Build(wanted, tool)
	if err != nil {
		return nil, err
	}
	p := &Profile{Binary: binary, Unknown: map[string]uint64{}, byIndex: make([]*FuncCounts, len(graphs))}
	for i, g := range graphs {
		if g != nil || wanted[i] {
			p.byIndex[i] = &FuncCounts{Graph: g, Index: int32(i), Addr: binary.Funcs[i].Addr}
			p.Funcs = append(p.Funcs, p.byIndex[i])
		}
	}
	return p, nil
}

func (p *Profile) makeCounts() {
	parallel.For(len(p.Funcs), func(i int) {
		if f := p.Funcs[i]; f.Graph != nil {
			counts := make([]uint64, len(f.Blocks)+len(f.Succ))
			f.BlockCounts = counts[:len(f.Blocks)]
			f.EdgeCounts = counts[len(f.Blocks):]
		}
	})
}

// Symbol returns a function's symbol, as the other reports name it.
func (p *Profile) Symbol(f *FuncCounts) string {
	return p.Binary.Program.Funcs[p.Binary.Funcs[f.Index].Source].Name
}

// Names returns BOLT's names of the functions in Funcs, by index in the binary.
func (p *Profile) Names() []string {
	return p.Binary.Names(func(fn int32) bool { return p.byIndex[fn] != nil })
}
