// Package gcc holds GCC's profile against a binary. It names the profile's functions, which
// the files know only by checksums, finds those that the binary lacks, and sees whether the
// hot ones were placed as hot. That placement is all that shows the profile's use: the
// recorded flags have -fprofile-use even if the compiler found no file.
package gcc

import (
	"fmt"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/format/gcda"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A Profile is some .gcda files, with their functions named.
type Profile struct {
	objects []*object
	binary  *elfbin.File // may be nil
	// described says that DWARF names the functions of most of the code, inlined ones too.
	described bool
}

// An object is one file's functions.
type object struct {
	*gcda.File
	stem  string // its name without folder and extension
	funcs []*function
	unit  *unit  // nil if the binary has none for it
	path  string // as it stood after -o, once an ident has shown that
}

// A function is a record, and what it stands for in the binary.
type function struct {
	*gcda.Function
	count float64 // 0 if one of its counters is corrupt
	state state
	// def is its definition or, if it is missing, any that has taken its place. It may be nil.
	def *definition
}

// A state says how a record fits the binary.
type state uint8

const (
	missing   state = iota
	found           // the compiler looks a function up under its ident
	displaced       // a static function has its line checksum, and its ident is for another object's path
	presumed        // it is of this object, in which there are functions whose idents cannot be worked out
)

// Resolve names the functions of some files from a binary, which may be nil.
func Resolve(files []*gcda.File, binary *elfbin.File) *Profile {
	p := &Profile{binary: binary}
	for _, file := range files {
		location, _ := file.Location()
		o := &object{File: file, stem: location[strings.LastIndexByte(location, '/')+1:]}
		for i := range file.Functions {
			o.funcs = append(o.funcs, &function{Function: &file.Functions[i], count: sum(file.Functions[i].Arcs)})
		}
		p.objects = append(p.objects, o)
	}
	if binary != nil {
		index := newIndex(binary)
		p.described = index.described
		parallel.For(len(p.objects), func(i int) { index.resolve(p.objects[i]) })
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

// name returns a function's symbol or, without one, its object and ident.
func (o *object) name(fn *function) string {
	if fn.def != nil && fn.state != missing {
		return fn.def.name()
	}
	return fmt.Sprintf("%s#%08x", o.stem, fn.Ident)
}

// Counts returns the profile in the neutral model. Records of one function, as from two
// runs' folders, become one.
func (p *Profile) Counts() *counts.Profile {
	type identity struct {
		ident, line, flow uint32
		counters          int
	}
	sum := &counts.Profile{Header: counts.Header{Level: counts.GCCArcs}}
	index := map[identity]int{}
	for _, o := range p.objects {
		for _, fn := range o.funcs {
			if len(fn.Arcs) == 0 {
				continue
			}
			id := identity{fn.Ident, fn.LineChecksum, fn.FlowChecksum, len(fn.Arcs)}
			i, seen := index[id]
			if !seen {
				i = len(sum.Records)
				index[id] = i
				sum.Records = append(sum.Records, counts.Record{Name: []byte(o.name(fn)), Hash: uint64(fn.FlowChecksum), Counts: make([]uint64, len(fn.Arcs))})
			}
			sum.Records[i].AddCounts(fn.Arcs)
		}
	}
	return sum
}

// disagreements warns of functions that two files of one object give another control flow.
func (p *Profile) disagreements() []string {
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
	for _, o := range p.objects {
		for _, fn := range o.funcs {
			id := identity{o.stem, fn.Ident}
			other, seen := first[id]
			switch {
			case !seen:
				first[id] = sighting{o.Path, fn.FlowChecksum}
			case other.flow != fn.FlowChecksum && other.path != o.Path && fn.count > 0 && fn.Ident != gcda.ExternalIdent("main"):
				names = append(names, o.name(fn))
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
