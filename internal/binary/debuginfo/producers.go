package debuginfo

import (
	"debug/dwarf"
	"strings"
)

// A Unit is what the head of a compilation unit says. It is cheap, where an [Origin] is not.
type Unit struct {
	Name string // the source file; rustc adds "/@/" and its own name for the unit
	// Flags are the compiler's. GCC records them, and clang does with -grecord-command-line.
	Flags []string
	Bytes uint64 // of its code
}

// Units lists the compilation units, in the order of [Info.Origins]. The caller must not change the list.
func (info *Info) Units() []Unit { return info.heads() }

func (info *Info) readHeads() []Unit {
	units := make([]Unit, len(info.units))
	for i, u := range info.units {
		units[i].Name, _ = u.entry.Val(dwarf.AttrName).(string)
		producer, _ := u.entry.Val(dwarf.AttrProducer).(string)
		for word := range strings.FieldsSeq(producer) {
			if strings.HasPrefix(word, "-") {
				units[i].Flags = append(units[i].Flags, word)
			}
		}
	}
	for _, s := range info.spans {
		units[s.owner].Bytes += s.end - s.start
	}
	return units
}
