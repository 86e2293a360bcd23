package snapshot

// Work says how much of a real run lay in code that training missed.
type Work struct {
	// Basis is what the run is counted in, as in "executed jumps". Weights are shares of it.
	Basis string
	// Unprofiled holds the functions that the compiler had no counts for, the busiest first.
	Unprofiled []Suspect
	// Cold holds those that had counts, by the work in the parts of them that the compiler took for cold.
	Cold []Suspect
	// Coarse is set if LLVM's code was judged by the function, so that a cold path in a trained one does not show.
	Coarse bool
	// Lack says why neither is known, with the remedy. It is empty if they are.
	Lack string
}
