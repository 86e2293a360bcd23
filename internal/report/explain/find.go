package explain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// find returns the indexes of the code that a name stands for: one function with its
// split-off parts and clones, as the gate counts it. An address picks one copy.
func find(code *cfg.Program, name string) ([]int, error) {
	if addr, err := strconv.ParseUint(name, 0, 64); err == nil && strings.HasPrefix(name, "0x") {
		at := code.FuncAt(addr)
		if at < 0 {
			return nil, fileio.Errorf(code.Path, "found no function at %s", name).Hint("give a link-time address, as objdump shows it")
		}
		return where(code, func(i int) bool { return code.Funcs[i].Root == code.Funcs[at].Root }), nil
	}
	keys := make([]string, len(code.Funcs))
	parallel.For(len(keys), func(i int) { keys[i] = code.Key(i) })
	found := where(code, func(i int) bool { return code.Funcs[i].Name == name || keys[i] == name })
	if len(found) == 0 {
		var err error
		if found, err = findDemangled(code, keys, name); err != nil {
			return nil, err
		}
	}
	if others := distinct(code, keys, found); len(others) > 1 {
		return nil, fileio.Errorf(code.Path, "found %d functions named %s", len(others), fileio.Quote(name)).
			Hint("give the full name or the address of one: %s", text.List(others))
	}
	return where(code, func(i int) bool { return keys[i] == keys[found[0]] }), nil
}

// findDemangled looks for a name as the source spells it or as a report prints it: with
// or without parameters, and perhaps cut short.
func findDemangled(code *cfg.Program, keys []string, name string) ([]int, error) {
	names := make([]string, len(keys))
	parallel.For(len(names), func(i int) { names[i] = symbol.Demangle(keys[i]) })
	start, cut := strings.CutSuffix(name, "…")
	for _, matches := range []func(string) bool{
		func(s string) bool { return s == name },
		func(s string) bool { return strings.HasPrefix(s, name+"(") || cut && strings.HasPrefix(s, start) },
		func(s string) bool { return strings.HasSuffix(s, "::"+name) || strings.Contains(s, "::"+name+"(") },
	} {
		if found := where(code, func(i int) bool { return matches(names[i]) }); len(found) > 0 {
			return found, nil
		}
	}
	// A report leaves out template arguments.
	if found := where(code, func(i int) bool { return strings.Contains(names[i], "<") && symbol.Display(keys[i]) == name }); len(found) > 0 {
		return found, nil
	}
	err := fileio.Errorf(code.Path, "found no function named %s", fileio.Quote(name))
	near := where(code, func(i int) bool { return int(code.Funcs[i].Root) == i && strings.Contains(names[i], name) })
	if len(near) > 0 {
		return nil, err.Hint("these names hold it: %s", symbol.List(near, func(i int) string { return code.Funcs[i].Name }))
	}
	return nil, err.Hint("if it was inlined everywhere, explain one of its callers")
}

func where(code *cfg.Program, holds func(i int) bool) (found []int) {
	for i := range code.Funcs {
		if holds(i) {
			found = append(found, i)
		}
	}
	return found
}

// distinct names each key among the functions once, with an address.
func distinct(code *cfg.Program, keys []string, funcs []int) (names []string) {
	seen := map[string]bool{}
	for _, i := range slices.DeleteFunc(slices.Clone(funcs), func(i int) bool { return int(code.Funcs[i].Root) != i }) {
		if !seen[keys[i]] {
			seen[keys[i]] = true
			names = append(names, symbol.Whole(code.Funcs[i].Name)+" at "+hex(code.Funcs[i].Addr))
		}
	}
	return names
}

func hex(addr uint64) string { return "0x" + strconv.FormatUint(addr, 16) }
