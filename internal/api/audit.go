package api

// AuditOptions adjust an audit.
type AuditOptions struct {
	// Bolt makes it a finding that the binary has not been through BOLT.
	Bolt bool
}

// An AuditReport says how a binary was built, and what is wrong with that.
type AuditReport struct {
	// Binary is the file's path. Arch is set if the report is on one architecture of a universal file, as in "arm64".
	Binary string `json:"binary,omitempty"`
	Arch   string `json:"arch,omitempty"`
	// Build is nil without a binary.
	Build *Build `json:"build,omitempty"`
	// Training is nil without a run to judge it by.
	Training *Training `json:"training,omitempty"`
	// Findings come the weightiest first. A healthy build has none.
	Findings []Finding `json:"findings"`
	// Unknown says what the audit could not tell, and what would let it.
	Unknown []string `json:"unknown,omitempty"`
}

// Training says how much of a real run lay in code that training missed. Shares are fractions of 1.
type Training struct {
	// Basis is what the run is counted in: "executed jumps" or "samples".
	Basis string `json:"basis"`
	// UnprofiledShare ran in code that the compiler had no counts for, and ColdShare in code that it took for cold.
	UnprofiledShare float64 `json:"unprofiled_share"`
	ColdShare       float64 `json:"cold_share"`
}

// A Build is how a binary was made.
type Build struct {
	Compiler string `json:"compiler,omitempty"`  // as in "clang 22.1.8"; empty if it does not say
	OptLevel string `json:"opt_level,omitempty"` // as in "-O2"; empty if it does not say
	// PGO says whether the compiler had a profile. It is nil if the binary does not say.
	PGO         *bool  `json:"pgo"`
	PGOEvidence string `json:"pgo_evidence,omitempty"`
	Bolt        bool   `json:"bolt"`
	// Instrumented names the tools whose counters it still has: "LLVM", "GCC" or "BOLT".
	Instrumented []string `json:"instrumented,omitempty"`
	Stripped     bool     `json:"stripped"`
	// MatchedShare is go.matched_share: how much of a Go profile's hot calls the binary has. It is nil without one.
	MatchedShare *float64 `json:"matched_share,omitempty"`
}

// A Finding is a fault of a build. Its ID is the one that it has as the cause of a regression.
type Finding struct {
	Cause
	// Share is the part of the hot code that it touches, as a fraction of 1.
	Share float64 `json:"share"`
	// Serious says that it fails the audit.
	Serious bool `json:"serious"`
	// Functions are the hottest of those that it touches. A fault of the whole build has none.
	Functions []string `json:"functions,omitempty"`
}
