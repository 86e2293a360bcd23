package match

import (
	"cmp"
	"debug/elf"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/symbol"
)

// An inventory holds the functions that a binary was compiled from, by name.
type inventory map[string]*compiled

type compiled struct {
	origins []*debuginfo.Origin // empty for one that DWARF does not describe
	hosts   []string            // the functions that it was inlined into
	symbol  bool
	addr    uint64 // of a symbol
	size    uint64 // of its code, with all parts and clones
	// seenInto is set on a symbol if DWARF names the functions inlined into it.
	seenInto bool
}

func takeInventory(binary *elfbin.File) inventory {
	origins := binary.Origins()
	described := 0
	for i := range origins {
		described += len(origins[i].Funcs)
	}
	inv := make(inventory, max(described, len(binary.Funcs)))
	for i := range origins {
		for _, name := range origins[i].Funcs {
			c := inv.add(name)
			c.origins = append(c.origins, &origins[i])
		}
		for _, inlining := range origins[i].Inlined {
			c := inv.add(inlining.Callee)
			c.hosts = append(c.hosts, inlining.Hosts...)
		}
	}
	for _, s := range binary.Symbols().All() {
		if !s.Defined() || s.Type != elf.STT_FUNC {
			continue
		}
		origin := binary.OriginAt(s.Addr)
		inv.add(symbol.Profiled(s.Name)).size += s.Size
		// Suffixes such as ".llvm.123" and ".cold" are added after the profile is applied.
		for _, name := range []string{s.Name, symbol.Profiled(s.Name)} {
			c := inv.add(name)
			c.symbol, c.addr = true, s.Addr
			c.seenInto = c.seenInto || origin >= 0 && origins[origin].Complete
		}
	}
	return inv
}

func (inv inventory) add(name string) *compiled {
	c := inv[name]
	if c == nil {
		c = new(compiled)
		inv[name] = c
	}
	return c
}

// sizeOf returns the size of a function's code, which is 0 if it has none of its own.
func (inv inventory) sizeOf(name string) float64 {
	if inv[name] == nil {
		return 0
	}
	return float64(inv[name].size)
}

// hostsOf returns the functions that one was inlined into.
func (inv inventory) hostsOf(name string) []string {
	if inv[name] == nil {
		return nil
	}
	return inv[name].hosts
}

// unhash names the functions of a profile that holds only the hashes of names. They keep
// the hash as their key, so that a golden knows them with the binary or without.
func (inv inventory) unhash(funcs []*function) {
	names := make(map[string]string, len(inv))
	for name := range inv {
		names[counts.HashName(name)] = name
	}
	for _, fn := range funcs {
		fn.key = fn.name
		fn.name = cmp.Or(names[fn.name], fn.name)
	}
}

// has reports whether the compiler would have looked a function up under the name
// that it has in the profile.
func (inv inventory) has(profiled string, level counts.Level) bool {
	file, name := symbol.SplitPath(profiled)
	c := inv[name]
	if c == nil || file == "" || len(c.origins) == 0 {
		return c != nil
	}
	return slices.ContainsFunc(c.origins, func(o *debuginfo.Origin) bool {
		// The front end leaves out the directory.
		return compiledAs(o, file) || level == counts.FrontEnd && path.Base(o.Name) == file
	})
}

// compiledAs reports whether file, from a static function's name in the profile, is
// the unit's source path. The compiler compares the two as they were typed.
func compiledAs(o *debuginfo.Origin, file string) bool {
	unit := module(o)
	if tidy(file) == tidy(unit) {
		return true
	}
	// A prefix map shortens the path in DWARF only. What it cut off cannot be compared.
	mapped := strings.HasPrefix(unit, "./") || !path.IsAbs(o.Dir)
	return mapped && path.IsAbs(file) && !path.IsAbs(unit) && strings.HasSuffix(file, "/"+tidy(unit))
}

// module returns what the compiler called the unit. rustc writes "FILE/@/MODULE".
func module(o *debuginfo.Origin) string {
	if _, name, ok := strings.Cut(o.Name, "/@/"); ok {
		return name
	}
	return o.Name
}

// tidy makes the changes that clang makes to a path on its way into DWARF.
func tidy(file string) string {
	for strings.Contains(file, "//") {
		file = strings.ReplaceAll(file, "//", "/")
	}
	for strings.HasPrefix(file, "./") {
		file = file[len("./"):]
	}
	return file
}

// showsInlining reports whether DWARF names the functions inlined into most of the
// profiled code. If the profile matches next to no symbol, its near misses tell.
func (inv inventory) showsInlining(funcs []*function) bool {
	const nextToNone = 0.01
	seen, unseen := inv.weigh(funcs, func(name string) string { return name })
	if seen+unseen < nextToNone {
		symbols := inv.byKey(func(_ string, c *compiled) bool { return c.symbol })
		seen, unseen = inv.weigh(funcs, func(name string) string { return symbols[symbol.Key(name)] })
	}
	if seen+unseen == 0 { // another program's profile
		return slices.ContainsFunc(slices.Collect(maps.Values(inv)), func(c *compiled) bool { return c.seenInto })
	}
	return seen > unseen
}

// weigh sums the shares of the functions whose symbol DWARF sees into, and does not.
func (inv inventory) weigh(funcs []*function, symbolOf func(name string) string) (seen, unseen float64) {
	for _, fn := range funcs {
		if fn.count == 0 {
			break
		}
		_, name := symbol.SplitPath(fn.name)
		if c := inv[symbolOf(name)]; c != nil && c.seenInto {
			seen += fn.share
		} else if c != nil && c.symbol {
			unseen += fn.share
		}
	}
	return seen, unseen
}

// byKey returns, for each key, the first name in order among those to keep.
func (inv inventory) byKey(keep func(string, *compiled) bool) map[string]string {
	first := map[string]string{}
	for name, c := range inv {
		if !keep(name, c) {
			continue
		}
		if key := symbol.Key(name); first[key] == "" || name < first[key] {
			first[key] = name
		}
	}
	return first
}
