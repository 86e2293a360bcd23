// Package calls says which of a binary's functions call which, and which were inlined where.
//
// A question names a function by its key (see symbol.Key), as a golden does, and the answer
// gives symbols. The first question reads all of the code or all of the DWARF, so ask only about what has gone wrong.
package calls

import (
	"cmp"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/binary/alias"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A Graph answers for one binary, while that is open.
type Graph struct {
	code  *cfg.Program
	sites func() map[string][]uint64 // by callee: the addresses of its direct calls
	hosts func() map[string][]string // by inlined function: the symbols that hold its code
}

// Of returns a binary's graph. It reads nothing yet.
func Of(code *cfg.Program) *Graph {
	g := &Graph{code: code}
	g.sites = sync.OnceValue(g.findSites)
	g.hosts = sync.OnceValue(g.findHosts)
	return g
}

// Callers returns the functions that call one by name, tail calls included. A call in inlined
// code counts for the function that it was written in, and for those that it was inlined into.
func (g *Graph) Callers(key string) []string {
	var names []string
	for _, addr := range g.sites()[key] {
		for _, frame := range g.code.Source(addr) {
			names = append(names, frame.Symbol)
		}
	}
	return distinct(names)
}

// Hosts returns the functions that one was inlined into, as far as DWARF says.
func (g *Graph) Hosts(key string) []string { return distinct(g.hosts()[key]) }

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// A site is a direct call, or a jump to the start of another function.
type site struct {
	addr   uint64
	callee int
}

func (g *Graph) findSites() map[string][]uint64 {
	slots := g.ownSlots()
	byCaller := make([][]site, len(g.code.Funcs))
	parallel.For(len(byCaller), func(i int) { byCaller[i] = g.sitesIn(i, slots) })
	byCallee := make([][]uint64, len(g.code.Funcs))
	for _, sites := range byCaller {
		for _, s := range sites {
			byCallee[s.callee] = append(byCallee[s.callee], s.addr)
		}
	}
	byKey := map[string][]uint64{}
	for callee, addrs := range byCallee {
		if addrs != nil {
			key := g.code.Key(callee)
			byKey[key] = append(byKey[key], addrs...)
		}
	}
	return byKey
}

// ownSlots maps the slots of the PLT that lead back into the binary to their targets. A shared
// library calls the functions that it exports through those.
func (g *Graph) ownSlots() map[uint64]uint64 {
	plts, _ := alias.Slots(g.code.File) // with damaged relocations, only the direct calls are known
	byName := map[string][]uint64{}
	for _, slots := range plts {
		for _, slot := range slots {
			byName[slot.Name] = append(byName[slot.Name], slot.Addr)
		}
	}
	targets := map[uint64]uint64{}
	for i := range g.code.Funcs {
		fn := &g.code.Funcs[i]
		for _, slot := range byName[alias.OfSlot(fn.Name)] {
			targets[slot] = fn.Addr
		}
	}
	return targets
}

// sitesIn decodes a function up to its end, or to bytes that are no instruction. It keeps no instructions.
func (g *Graph) sitesIn(caller int, slots map[uint64]uint64) (sites []site) {
	fn := &g.code.Funcs[caller]
	code := g.code.Bytes(fn.Addr, uint64(fn.Size))
	var in isa.Inst
	for off := 0; off < len(code) && g.code.Arch.DecodeInto(&in, code[off:]) > 0; off += int(in.Len) {
		if !in.Kind.IsDirect() {
			continue
		}
		addr := fn.Addr + uint64(off)
		target := in.TargetFrom(addr)
		target = cmp.Or(slots[target], target)
		callee := g.code.FuncAt(target)
		if callee >= 0 && g.code.Funcs[callee].Addr == target && g.code.Funcs[callee].Root != fn.Root {
			sites = append(sites, site{addr, callee})
		}
	}
	return sites
}

func (g *Graph) findHosts() map[string][]string {
	bySymbol := map[string][]string{}
	for _, origin := range g.code.Origins() {
		for _, inlining := range origin.Inlined {
			bySymbol[inlining.Callee] = append(bySymbol[inlining.Callee], inlining.Hosts...)
		}
	}
	byKey := make(map[string][]string, len(bySymbol))
	for name, hosts := range bySymbol {
		key := symbol.Key(name)
		byKey[key] = append(byKey[key], hosts...)
	}
	return byKey
}
