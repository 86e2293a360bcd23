package rewrite

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Warnings names the code that ran, or may have run, without being counted.
func (c *Cache) Warnings() (warnings []string) {
	if c.bare {
		warnings = append(warnings, "the binary has neither symbols nor unwind tables, so calls into it from "+
			"other objects may be missing; trace it before it is stripped")
	}
	if c.bin.Section(".go.buildinfo") != nil || c.bin.Section(".gopclntab") != nil {
		warnings = append(warnings, "Go's runtime does not recognise the copy of its code, so a loop without calls cannot be preempted "+
			"and may hang a garbage collection, and the program's own CPU profile is useless")
	}
	if len(c.uncounted) > 0 {
		warnings = append(warnings, "restartable sequences must run unchanged, so the branches inside them are not counted: "+c.list(c.uncounted))
	}
	if len(c.unchanged) > 0 {
		warnings = append(warnings, "instructions that the tracer cannot copy ran unchanged, and branches after them may be missing: "+
			c.list(c.unchanged))
	}
	spoilt := maps.Clone(c.read)
	maps.DeleteFunc(spoilt, func(at offset, _ bool) bool { return c.state[at]&reclaimed == 0 && !c.entries.has(at) })
	if len(spoilt) > 0 {
		warnings = append(warnings, "the program may read its own instructions, and would find the tracer's breakpoints: "+c.list(spoilt))
	}
	unsure := maps.Clone(c.unsure)
	maps.DeleteFunc(unsure, func(at offset, _ bool) bool {
		// A label inside a function is for a computed goto, unless a signal handler can jump there.
		label := c.declared(c.address(at)) && !c.faulted
		return label || c.state[at]&overwritten != 0 || c.bin.FuncAt(c.address(at)) < 0 || !c.looksLikeCode(c.address(at))
	})
	if len(unsure) > 0 {
		warnings = append(warnings, "bytes that may be code or data were left unchanged, and are not counted if another object calls them: "+
			c.list(unsure)+"; give a function a symbol of type @function")
	}
	return warnings
}

func (c *Cache) list(set map[offset]bool) string {
	const most = 3
	var names []string
	for _, at := range slices.Sorted(maps.Keys(set))[:min(most, len(set))] {
		names = append(names, fmt.Sprintf("%#x", c.address(at)))
	}
	if len(set) > most {
		names = append(names, fmt.Sprintf("and %d more", len(set)-most))
	}
	return strings.Join(names, ", ")
}
