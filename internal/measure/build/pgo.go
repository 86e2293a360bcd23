package build

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/binary/pdb"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// describePGO says whether clang, rustc or GCC applied a profile. The best evidence is what the
// compiler recorded of each function. Recorded flags can show that no profile was asked for. But one
// that was asked for may be missing or another program's, so then the order of the code decides.
func describePGO(making *snapshot.Making, in Inputs, units []debuginfo.Unit) {
	commands := commandsOf(in, units)
	asking := slices.IndexFunc(commands, func(flags []string) bool { return ProfileFlag(flags) != "" })
	if asking >= 0 {
		making.PGOFlag = ProfileFlag(commands[asking])
	}
	making.Recorded = true
	switch {
	case in.Run.Counted() > 0:
		making.PGO, making.PGOEvidence = snapshot.Yes, "the binary has entry counts for "+text.Plural(in.Run.Counted(), "function")
	case in.Run.Known():
		making.PGO, making.PGOEvidence = snapshot.No, "no function in the binary has an entry count"
	case in.Binary.Objects != nil:
		making.PGO, making.PGOEvidence = pdbPGO(in.Binary.Objects)
	case asking >= 0:
		answer, evidence := orderOf(in).confirm(commands[asking])
		making.PGO = answer
		making.LeftOut = leftOut(in)
		if answer == snapshot.Unknown {
			making.PGODoubt = evidence
		} else {
			making.PGOEvidence = "the recorded flags have " + making.PGOFlag + ", " + evidence
		}
	case units != nil:
		making.PGO, making.PGOEvidence = snapshot.No, "no source file has a profile among its recorded flags"
	default:
		making.Recorded = false
		order := orderOf(in)
		making.PGO, making.PGOEvidence = order.alone()
		// A command line does not say which code it made, so it may be just a library's.
		if making.PGO == snapshot.Unknown && commands != nil && !order.showsAnything() {
			making.PGO, making.PGOEvidence = snapshot.No, "no recorded command line has a profile"
		}
	}
}

// commandsOf returns the flags of each compilation that the binary records.
func commandsOf(in Inputs, units []debuginfo.Unit) (commands [][]string) {
	for _, u := range in.Binary.Units() {
		// The program's own files may be the lesser part of a static binary.
		if units != nil || ProfileFlag(u.Flags) != "" {
			commands = append(commands, u.Flags)
		}
	}
	for _, line := range commandLines(in.Binary) {
		commands = append(commands, debuginfo.FlagsIn(line))
	}
	return commands
}

// pdbPGO reads the mark that a compiler for Windows gives each function that it had counts for.
func pdbPGO(objects []pdb.Object) (snapshot.Answer, string) {
	var functions, profiled int
	for _, o := range objects {
		functions += o.Functions
		profiled += o.Profiled
	}
	if profiled == 0 {
		return snapshot.No, fmt.Sprintf("its PDB marks none of its %s as profile-guided", text.Plural(functions, "function"))
	}
	return snapshot.Yes, fmt.Sprintf("its PDB marks %d of its %s as profile-guided", profiled, text.Plural(functions, "function"))
}
