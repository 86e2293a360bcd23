package profile

import "github.com/pgogate/pgogate/internal/branch"

// A Trace is what is known of a traced run.
type Trace struct {
	Jumps Jumps
	// Records holds every straight run and taken branch. It is nil if any part of the trace has only jumps.
	Records []branch.Record
	// Sampled says that the counts are a sample of the run, and so say nothing of its size.
	Sampled bool
}

// LeastExactRunShare lies between 0.984, the run share of the deepest stacks in hardware, and
// that of an exact profile, which lacks one run for each thread.
const LeastExactRunShare = 0.99
