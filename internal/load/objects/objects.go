// Package objects names the counters in GCC's profile. That profile is one .gcda file for each
// object file, which knows its functions only by checksums of their names and places. So the
// checksums of the binary's own functions are worked out as GCC does, and the two are paired.
package objects

import (
	"fmt"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/format/gcda"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A Set is some .gcda files, with their functions named.
type Set struct {
	Objects []*Object
	Binary  *elfbin.File // may be nil
	// Described says that DWARF names the functions of most of the code, inlined ones too.
	Described bool
}

// An Object is one file's functions.
type Object struct {
	*gcda.File
	Records []*Record
	Unit    *Unit // nil if the binary has none for it
	// TrainedAs is the object's path as it stood after -o, once an ident has shown that.
	TrainedAs string
	stem      string // its name without folder and extension
}

// A Record is one function's counters, and what they stand for in the binary.
type Record struct {
	*gcda.Function
	Count float64 // 0 if one of its counters is corrupt
	State State
	// Def is its definition or, if it is missing, any that has taken its place. It may be nil.
	Def *Definition
}

// A State says how a record fits the binary.
type State uint8

// The states.
const (
	Missing   State = iota
	Found           // the compiler looks a function up under its ident
	Displaced       // a static function has its line checksum, and its ident is for another object's path
	Presumed        // it is of this object, in which there are functions whose idents cannot be worked out
	Unmatched       // no function has its ident, and yet none shows that it went without counts
)

// Resolve names the functions of some files from a binary, which may be nil.
func Resolve(files []*gcda.File, binary *elfbin.File) *Set {
	p := &Set{Binary: binary}
	for _, file := range files {
		location, _ := file.Location()
		o := &Object{File: file, stem: location[strings.LastIndexByte(location, '/')+1:]}
		for i := range file.Functions {
			o.Records = append(o.Records, &Record{Function: &file.Functions[i], Count: sum(file.Functions[i].Arcs)})
		}
		p.Objects = append(p.Objects, o)
	}
	if binary != nil {
		index := newIndex(binary)
		p.Described = index.described
		parallel.For(len(p.Objects), func(i int) { index.resolve(p.Objects[i]) })
		p.weighEvidence()
	}
	return p
}

func sum(arcs []uint64) (total float64) {
	for _, n := range arcs {
		if n > counts.MaxCount {
			return 0
		}
		total += float64(n)
	}
	return total
}

// Name returns a function's symbol or, without one, its object and ident.
func (o *Object) Name(fn *Record) string {
	if fn.Def != nil && fn.State != Missing && fn.State != Unmatched {
		return fn.Def.Name()
	}
	return fmt.Sprintf("%s#%08x", o.stem, fn.Ident)
}

// Counts returns the profile in the neutral model. Records of one function, as from two
// runs' folders, become one.
func (p *Set) Counts() *counts.Profile {
	type identity struct {
		ident, line, flow uint32
		counters          int
	}
	sum := &counts.Profile{Header: counts.Header{Level: counts.GCCArcs}}
	index := map[identity]int{}
	for _, o := range p.Objects {
		for _, fn := range o.Records {
			if len(fn.Arcs) == 0 {
				continue
			}
			id := identity{fn.Ident, fn.LineChecksum, fn.FlowChecksum, len(fn.Arcs)}
			i, seen := index[id]
			if !seen {
				i = len(sum.Records)
				index[id] = i
				sum.Records = append(sum.Records, counts.Record{Name: []byte(o.Name(fn)), Hash: uint64(fn.FlowChecksum), Counts: make([]uint64, len(fn.Arcs))})
			}
			sum.Records[i].AddCounts(fn.Arcs)
		}
	}
	return sum
}

// Disagreements warns of functions that two files of one object give another control flow.
func (p *Set) Disagreements() []string {
	type identity struct {
		object string
		ident  uint32
	}
	type sighting struct {
		path string
		flow uint32
	}
	first := map[identity]sighting{}
	var names []string
	var paths [2]string
	for _, o := range p.Objects {
		for _, fn := range o.Records {
			id := identity{o.stem, fn.Ident}
			other, seen := first[id]
			switch {
			case !seen:
				first[id] = sighting{o.Path, fn.FlowChecksum}
			case other.flow != fn.FlowChecksum && other.path != o.Path && fn.Count > 0 && fn.Ident != gcda.ExternalIdent("main"):
				names = append(names, o.Name(fn))
				paths = [2]string{other.path, o.Path}
			}
		}
	}
	if names == nil {
		return nil
	}
	return []string{fmt.Sprintf("files such as %s and %s disagree on the control flow of %s, so they are of different source; GCC can use only those of today's",
		paths[0], paths[1], symbol.List(names, func(name string) string { return name }))}
}
