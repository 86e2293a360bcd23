package elfbin

import (
	"cmp"

	"github.com/pgogate/pgogate/internal/binary/debuginfo"
)

// debugSection returns the section .debug_NAME, or its compressed form .zdebug_NAME, or nil.
func (f *File) debugSection(name string) *Section {
	return cmp.Or(f.Section(".debug_"+name), f.Section(".zdebug_"+name))
}

// readDWARF takes the DWARF from the debug file if that has any, and else from the file itself.
func (f *File) readDWARF() *debuginfo.Info {
	holder := f
	if f.debug.debugSection("info") != nil {
		holder = f.debug
	}
	return debuginfo.Read(holder.Path, func(name string) ([]byte, error) { return holder.Data(holder.debugSection(name)) })
}

// DWARFError says whether some of the DWARF could not be read. See [debuginfo.Info.Err].
func (f *File) DWARFError() error { return f.dwarf().Err() }

// Units lists the heads of the compilation units. See [debuginfo.Info.Units].
func (f *File) Units() []debuginfo.Unit { return f.dwarf().Units() }

// Origins lists the compilation units with their functions. The first call reads all of the DWARF.
func (f *File) Origins() []debuginfo.Origin { return f.dwarf().Origins() }

// OriginAt returns the index among Origins of the unit that holds the code at addr, or -1.
func (f *File) OriginAt(addr uint64) int { return f.dwarf().OriginAt(addr) }

// Definitions reads all of the DWARF, and returns its units in the order of [File.Origins].
func (f *File) Definitions() []debuginfo.UnitDefinitions { return f.dwarf().Definitions() }

// SourceChecksum stands for the content of the source files. See [debuginfo.Info.SourceChecksum].
func (f *File) SourceChecksum() string { return f.dwarf().SourceChecksum() }

// LineOffsets visits the source lines of function i of Funcs. See [debuginfo.Info.LineOffsets].
func (f *File) LineOffsets(i int, visit func(debuginfo.LineOffset)) {
	f.dwarf().LineOffsets(f.Funcs[i].Addr, f.Funcs[i].End(), visit)
}

// Source returns where the instruction at addr comes from: first its own line,
// then the call that each function was inlined at, out to the real function.
// Without DWARF the one location holds just the symbol, and so it does where the
// DWARF cannot be read: see [File.DWARFError].
func (f *File) Source(addr uint64) []debuginfo.Location {
	if !f.sourceUsed.Load() { // a store on every call would slow parallel callers
		f.sourceUsed.Store(true)
	}
	stack := f.dwarf().Stack(addr)
	// The rest of pgogate knows a function by its name in Funcs, so that replaces DWARF's. Only
	// in a stripped file, whose functions are named by address, is DWARF's name the better one.
	outer := &stack[len(stack)-1]
	if i := f.FuncAt(addr); i >= 0 && (outer.Symbol == "" || !f.Stripped()) {
		outer.Symbol = f.Funcs[i].Name
	}
	return stack
}

// SourceWarnings says, after source lines were looked up, if some could not be read.
func (f *File) SourceWarnings() []string {
	if !f.sourceUsed.Load() {
		return nil
	}
	if err := f.DWARFError(); err != nil {
		return []string{"source lines are missing: " + err.Error()}
	}
	return nil
}

// Line returns the source line to show for the instruction at addr: that of the real
// function, since an inlined callee is often a library's. Code that the compiler made
// up has no line, and takes that of the nearest code before it.
func (f *File) Line(addr uint64) (file string, line int) {
	const lookBack = 256
	i := f.FuncAt(addr)
	for at := addr; i >= 0 && at >= f.Funcs[i].Addr && addr-at < lookBack; at-- {
		stack := f.Source(at)
		if outer := stack[len(stack)-1]; outer.Line > 0 {
			return outer.File, outer.Line
		}
	}
	return "", 0
}
