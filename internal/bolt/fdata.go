package bolt

import (
	"strings"

	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/format/fdata"
	"github.com/pgogate/pgogate/internal/parallel"
)

// An fdataRoute takes the lines of an fdata profile to the functions that they name.
type fdataRoute struct {
	data    *fdata.File
	tool    graph.Tool
	places  []place // by name
	escaped []bool  // by name
}

func newFdataRoute(binary *graph.Binary, data *fdata.File, tool graph.Tool) (*fdataRoute, error) {
	places, err := resolve(binary, data.Names)
	r := &fdataRoute{data: data, tool: tool, places: places}
	for _, name := range data.Names {
		r.escaped = append(r.escaped, strings.ContainsAny(name, ` \`))
	}
	return r, err
}

func (r *fdataRoute) mark(wanted []bool) { markPlaces(wanted, r.places) }

func (r *fdataRoute) place(at fdata.Place) place {
	if at.Name == fdata.Outside {
		return place{graph.None, at.Offset}
	}
	return place{r.places[at.Name].fn, r.places[at.Name].off + at.Offset}
}

// lacks reports whether a place is in a function that the binary lacks.
func (r *fdataRoute) lacks(at fdata.Place) bool {
	return at.Name != fdata.Outside && r.places[at.Name].fn == graph.None
}

func (r *fdataRoute) apply(p *Profile) {
	p.events = append(p.events, r.data.Events...)
	for _, s := range r.data.Samples {
		if at := r.place(s.At); at.fn != graph.None {
			p.Func(at.fn).addSamples(at.off, s.Count)
		} else if r.lacks(s.At) {
			p.Unknown[r.data.Names[s.At.Name]] += s.Count
		}
	}
	lines := r.data.Branches
	for i := range lines {
		r.arrive(p, &lines[i])
	}
	leaving := newBuckets(len(p.byIndex), len(lines), func(i int) int32 { return r.place(lines[i].From).fn })
	parallel.For(len(p.Funcs), func(i int) {
		f := p.Funcs[i]
		for _, line := range leaving.of(f.Index) {
			r.leave(f, &lines[line])
		}
		f.Valid = f.Profiled && f.Graph != nil && !f.Stale
	})
}

func (r *fdataRoute) arrive(p *Profile, b *fdata.Branch) {
	if r.lacks(b.From) {
		p.Unknown[r.data.Names[b.From.Name]] += b.Count
	} else if r.lacks(b.To) {
		p.Unknown[r.data.Names[b.To.Name]] += b.Count
	}
	to := r.place(b.To)
	f := p.Func(to.fn)
	staysInside := b.From.Name == b.To.Name && b.To.Offset != 0
	if f == nil || staysInside {
		return
	}
	f.Profiled = true
	f.addArrival(to.off, b.Count, true)
	if b.To.Offset == 0 && to.off != 0 { // a call of a secondary entry by its own name
		f.Exec += b.Count
	}
	if b.To.Offset == 0 && b.From.Name == fdata.Outside {
		f.Extern += b.Count
	}
}

func (r *fdataRoute) leave(f *FuncCounts, b *fdata.Branch) {
	t := transfer{r.place(b.From), r.place(b.To), b.Count, b.Mispredicted}
	f.Profiled = true
	if !r.lacks(b.To) {
		f.stated += b.Count
	}
	inside := b.From.Name == b.To.Name
	fits := true
	switch {
	case inside && f.Graph != nil, inside && t.to.off != 0:
		fits = f.addJump(t, r.data.Translated)
	case f.Graph != nil && !r.data.Translated:
		fits = f.Leaves(t.from.off)
	}
	// llvm-bolt looks a callee up without undoing the escapes in its name.
	if !inside && r.tool == graph.Optimizer && t.to.fn != graph.None && r.escaped[b.To.Name] {
		t.to.fn = graph.None
	}
	if !inside || t.to.off == 0 {
		f.addTarget(t)
	}
	f.Stale = f.Stale || !fits
}
