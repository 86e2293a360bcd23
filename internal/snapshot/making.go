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
	// AskedForPGO is set if GCC was told to use a profile, whether or not it found one.
	AskedForPGO bool
	// Bolted is set if BOLT wrote the file. BoltIdle, if set, says how it is known that it moved nothing.
	Bolted   bool
	BoltIdle string
	// Instrumentation is empty unless the binary still counts what it runs.
	Instrumentation []Instrumentation
	Stripped        bool
}

// Instrumentation is one tool's counters in a binary.
type Instrumentation struct {
	Tool     string // "LLVM", "GCC" or "BOLT"
	Evidence string // as in "the section .bolt.instr.counters"
}
