package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"
)

// A Unit is what the head of a compilation unit says. It is cheap, where an [Origin] is not.
type Unit struct {
	Name string // the source file; rustc adds "/@/" and its own name for the unit
	// Producer is the compiler's own line, as in "GNU C17 12.2.0 -O2".
	Producer string
	// Flags are the compiler's. GCC records them, and clang does with -grecord-command-line.
	Flags []string
	Bytes uint64 // of its code
}

// Units lists the compilation units, in the order of [Info.Origins]. The caller must not change the list.
func (info *Info) Units() []Unit { return info.heads() }

// FlagsIn returns the words of a command line that start with a dash.
func FlagsIn(command string) []string {
	return slices.DeleteFunc(strings.Fields(command), func(word string) bool { return word[0] != '-' })
}

func (info *Info) readHeads() []Unit {
	const attrAppleFlags = dwarf.Attr(0x3fe2) // where clang records its flags for macOS
	units := make([]Unit, len(info.units))
	for i, u := range info.units {
		units[i].Name, _ = u.entry.Val(dwarf.AttrName).(string)
		units[i].Producer, _ = u.entry.Val(dwarf.AttrProducer).(string)
		forApple, _ := u.entry.Val(attrAppleFlags).(string)
		units[i].Flags = FlagsIn(units[i].Producer + " " + forApple)
	}
	for _, s := range info.spans {
		units[s.owner].Bytes += s.end - s.start
	}
	return units
}
