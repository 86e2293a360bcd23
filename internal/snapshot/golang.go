package snapshot

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
)

// GoShares are a function's figures in the go family. Its Share is the largest of them.
type GoShares struct {
	Sampled float64 // the share of all samples that lie on its own lines
	// Inlined is the share of the hot calls' weight that was inlined into it, and Missed
	// the share that it is to blame for missing.
	Inlined, Missed float64
}

var goColumns = []Column{
	ShareColumn,
	{"sampled", metric.Share, func(f *Row) *float64 { return &f.Sampled }},
	{"inlined", metric.Share, func(f *Row) *float64 { return &f.Inlined }},
	{"missed", metric.Share, func(f *Row) *float64 { return &f.Missed }},
}

// FewGoSamples is a number of samples in one function that another profile of the same
// work could miss by chance.
const FewGoSamples = 20

// GoProfile is the evidence in a Go profile beside its binary. It is zero for any other input.
type GoProfile struct {
	Samples float64
	// Functions names all of the binary's functions, inlined ones too. It is nil without a binary.
	Functions []string
	// Misses holds the hot calls that match no call in the binary, heaviest first.
	Misses []Miss
	// NotInlined holds the hot calls that match and are still calls, each under its caller, heaviest first.
	NotInlined []Suspect
	// OwnShare is the part of the hot weight in callers outside Go's runtime.
	OwnShare float64
}

// A Miss is a hot call of the profile that the compiler cannot find.
type Miss struct {
	// Suspect is the function that is gone, or else the caller. Its weight is a share of all hot calls.
	Suspect
	Change Change
	// Module is the one that changed, for ModuleMoved and ModuleUpdated. Was and Is are then
	// its path, or its version, in the profile and in the binary.
	Module, Was, Is string
}

// ByFunction adds the misses up by the function to blame, the worst first. Each keeps the
// place and the detail of its heaviest.
func ByFunction(misses []Miss) (suspects []Suspect) {
	index := map[string]int{}
	for _, miss := range misses {
		if i, seen := index[miss.Symbol]; seen {
			suspects[i].Weight += miss.Weight
			continue
		}
		index[miss.Symbol] = len(suspects)
		suspects = append(suspects, miss.Suspect)
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Compare(b.Weight, a.Weight) })
	return suspects
}

// A Change is what happened to the source of a call since the profile was recorded.
type Change uint8

// The changes.
const (
	// Edited means that the call is on another line or is gone, or that a function has another name.
	Edited Change = iota
	// Removed means that the binary has the function's package, and nothing like the function.
	Removed
	// Vanished means that the binary has nothing of the function's package.
	Vanished
	// ModuleMoved means that the function's module or package has another path.
	ModuleMoved
	// ModuleUpdated means that the function lies in a dependency of another version.
	ModuleUpdated
	// FromTest means that the function is in package main, which the profile of a test names otherwise.
	FromTest
	// StandardLibrary means that the function is Go's own.
	StandardLibrary
)
