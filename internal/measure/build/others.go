package build

import (
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// fewFunctions is the size of a program that may have all its hot code in main, and no function that never ran.
const fewFunctions = 10

// gccPGO holds what the recorded flags say against the order of the code, since GCC records
// -fprofile-use even if it finds no profile. With one, it sets both hot functions and those
// that never ran apart.
func gccPGO(binary *elfbin.File, byFlags snapshot.Answer, evidence string) (snapshot.Answer, string) {
	hot, known := binary.HotText()
	if byFlags != snapshot.Yes || !known {
		return byFlags, evidence
	}
	var placed, plain int
	for i := range binary.Funcs {
		switch fn := &binary.Funcs[i]; {
		case fn.Part || elfbin.IsStartUp(fn.Name) || binary.OriginAt(fn.Addr) < 0:
		case hot.Start <= fn.Addr && fn.Addr < hot.End:
			placed++
		case fn.Addr < hot.Start:
			return byFlags, evidence
		default:
			plain++
		}
	}
	if placed == 0 && plain >= fewFunctions {
		return snapshot.No, evidence + ", yet GCC placed none of its " + text.Plural(plain, "function") + " as hot or as never run"
	}
	return byFlags, evidence
}
