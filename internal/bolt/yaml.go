package bolt

import (
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/format/boltyaml"
)

// A yamlRoute takes the functions of YAML profiles to those of the binary.
type yamlRoute struct {
	files  []*boltyaml.File
	places []place // of every file's functions, in order
}

func newYAMLRoute(binary *graph.Binary, files []*boltyaml.File) (*yamlRoute, error) {
	var names []string
	for _, file := range files {
		for i := range file.Funcs {
			names = append(names, file.Funcs[i].Alias())
		}
	}
	places, err := resolve(binary, names)
	return &yamlRoute{files, places}, err
}

func (r *yamlRoute) mark(wanted []bool) { markPlaces(wanted, r.places) }

func (r *yamlRoute) apply(p *Profile) {
	places := r.places
	for _, file := range r.files {
		p.events = append(p.events, file.Events)
		a := yamlAttacher{Profile: p, file: file, callees: map[uint32]int32{}, entries: map[int32][]uint32{}}
		for i := range file.Funcs {
			a.callees[file.Funcs[i].ID] = places[i].fn
		}
		for i := range file.Funcs {
			if f := p.Func(places[i].fn); f != nil {
				a.function(f, &file.Funcs[i])
			} else {
				p.Unknown[file.Funcs[i].Alias()] += file.Funcs[i].Count()
			}
		}
		places = places[len(file.Funcs):]
	}
}

// A yamlAttacher attaches one file.
type yamlAttacher struct {
	*Profile
	file    *boltyaml.File
	callees map[uint32]int32   // by the file's number
	entries map[int32][]uint32 // the offsets of a callee's entries
}

func (a *yamlAttacher) function(f *FuncCounts, data *boltyaml.FuncProfile) {
	f.Profiled = true
	f.Exec += data.Exec
	f.Extern += data.Extern
	f.stated += data.Count()
	if f.Graph == nil {
		f.Stale = f.Stale || len(data.Blocks) > 0
		return
	}
	order := f.Numbering(a.file.DepthFirst)
	fits := data.NumBlocks == uint32(f.Own)
	for i := range data.Blocks {
		fits = a.block(f, order, &data.Blocks[i]) && fits
	}
	f.Stale = f.Stale || !fits
	f.Valid = !f.Stale
	f.CallsListed = f.Stale
}

// block adds a block's counts, and reports whether they fit. The number of its
// instructions, where given, stands in for the hash by which BOLT notices a change.
func (a *yamlAttacher) block(f *FuncCounts, order []int32, data *boltyaml.Block) bool {
	if int(data.ID) >= len(order) {
		return false
	}
	b := order[data.ID]
	f.BlockCounts[b] += data.Exec + data.Samples
	fits := data.Insts == 0 || data.Insts == uint32(f.Blocks[b].Insts)
	for _, c := range data.Calls {
		from := uint64(f.Blocks[b].Off) + uint64(c.Offset)
		f.addTarget(transfer{place{f.Index, from}, a.callee(f, from, c), c.Count, c.Mispredicted})
		fits = fits && f.CallAt(from) != graph.None
	}
	for _, s := range data.Succs {
		if int(s.Block) >= len(order) {
			return false
		}
		path, ok := f.Between(b, order[s.Block])
		f.addPath(path, s.Count, s.Mispredicted)
		fits = fits && ok
	}
	return fits
}

// callee returns where a call from an offset goes.
func (a *yamlAttacher) callee(f *FuncCounts, from uint64, c boltyaml.Call) place {
	fn, ok := a.callees[c.Callee]
	if !ok || fn == graph.None {
		return place{fn: graph.None}
	}
	// The instruction knows better which entry it calls than a number that depends on the tool.
	if i := f.Code.Find(f.Addr + from); i >= 0 && f.Code.Insts[i].Kind.IsDirect() && a.Binary.Funcs[fn].Contains(f.Code.Target(i)) {
		return place{fn, f.Code.Target(i) - a.Binary.Funcs[fn].Addr}
	}
	if _, ok := a.entries[fn]; !ok && c.Entry > 0 {
		a.entries[fn] = a.Func(fn).Entries()
	}
	if int(c.Entry) < len(a.entries[fn]) {
		return place{fn, uint64(a.entries[fn][c.Entry])}
	}
	return place{fn: fn}
}
