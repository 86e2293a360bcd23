package snapshot

// An Answer is yes, no, or not known.
type Answer uint8

// The answers.
const (
	Unknown Answer = iota
	Yes
	No
)

// Making says how a binary was built.
type Making struct {
	// PGO says whether the compiler had a profile. PGOEvidence says how that is known, in lower case.
	PGO         Answer
	PGOEvidence string
	// PGOFlag is the recorded flag that told the compiler to use a profile, whether or not it found one.
	PGOFlag string
	// PGODoubt says, if PGO is Unknown although there is such a flag, why the code does not show its effect.
	PGODoubt string
	// LeftOut holds the functions that training ran, and whose files' recorded flags lack the PGOFlag of the others.
	// Their weights are shares of the profile's counts. It is empty where entry counts tell more.
	LeftOut []Suspect
	// Recorded is set if the binary holds its flags or entry counts, and so would say how any other build of it was made.
	Recorded bool
	// System is set for a program of another system than Linux.
	System System
	// Bolted is set if BOLT wrote the file. BoltIdle, if set, says how it is known that it moved nothing.
	Bolted   bool
	BoltIdle string
	// BoltLimit is the recorded option that kept BOLT from some functions, and BoltLeft
	// holds those that a trace ran where they were, by their share of its jumps.
	BoltLimit string
	BoltLeft  []Suspect
	// Instrumentation is empty unless the binary still counts what it runs.
	Instrumentation []Instrumentation
	Stripped        bool
}

// Instrumentation is one tool's counters in a binary.
type Instrumentation struct {
	Tool     string // "LLVM", "GCC" or "BOLT"
	Evidence string // as in "the section .bolt.instr.counters"
}

// A System is one whose binaries record less than ELF's do.
type System uint8

// The systems.
const (
	MacOS System = iota + 1
	Windows
)
