package snapshot

import (
	"cmp"
	"slices"
)

// GCCProfile is the evidence in GCC's profile beside its binary. It is zero for any other input.
type GCCProfile struct {
	// Objects holds the files that have any count, hottest first.
	Objects []GCCObject
}

// A GCCObject is the counts of one object file, and how they fit the binary. Shares are of all counts.
type GCCObject struct {
	Path  string // of the .gcda file
	Share float64
	// Source is the file that the binary's object was compiled from, and Folder where the
	// compiler ran. They are empty if the binary has no such object, or no DWARF.
	Source, Folder string
	// TrainedAs is the object's path in the instrumented build, without its extension. It is
	// empty unless the file's name or an ident shows it.
	TrainedAs string
	Mangled   bool // the name shows it
	// Displaced holds the static functions that the binary has, and whose counts are filed
	// under another object's path. Missing holds the functions that it lacks.
	Displaced, Missing []Suspect
	// DisplacedPlain is the share in displaced functions that do not lie among the hot ones, and DisplacedHot in those that do.
	DisplacedPlain, DisplacedHot float64
	// Unmatched is the share that fits no function, although none shows that it went without counts.
	Unmatched float64
	// Placed is the share in functions that lie among the hot ones. Unplaced holds those that do
	// not, although GCC would have put them there by their counts.
	Placed   float64
	Unplaced []Suspect
}

// Ranked returns a suspect for each symbol, the weightiest first.
func Ranked(weights map[string]float64) (suspects []Suspect) {
	for name, weight := range weights {
		suspects = append(suspects, Suspect{Symbol: name, Weight: weight})
	}
	slices.SortFunc(suspects, func(a, b Suspect) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Symbol, b.Symbol))
	})
	return suspects
}

// Weigh returns the sum of the suspects' weights.
func Weigh(suspects []Suspect) (sum float64) {
	for _, c := range suspects {
		sum += c.Weight
	}
	return sum
}
