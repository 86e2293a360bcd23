package snapshot

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
)

// GoShares are the figures of a function in the go family, or of a hot call.
//
// A function's Share is the largest of its figures. A call's is its part of the hot calls' weight,
// and its Hash stands for what the compiler made of all of the caller's calls.
type GoShares struct {
	Sampled float64 // the share of all samples that lie on a function's own lines
	// Inlined is the share of the hot calls' weight that was inlined in a call. Missed is the share
	// that does not match: in a call, or by the fault of a function.
	Inlined, Missed float64
	// Granted and Denied are the shares that were and were not inlined in the caller's own code. They
	// leave out its inlined copies, to which the compiler does not apply the profile.
	Granted, Denied float64
}

var goColumns = []Column{
	ShareColumn,
	{"sampled", metric.Share, func(f *Row) *float64 { return &f.Sampled }},
	{"inlined", metric.Share, func(f *Row) *float64 { return &f.Inlined }},
	{"missed", metric.Share, func(f *Row) *float64 { return &f.Missed }},
	{"granted", metric.Share, func(f *Row) *float64 { return &f.Granted }},
	{"denied", metric.Share, func(f *Row) *float64 { return &f.Denied }},
}

// FewGoSamples is a number of samples in one function that another profile of the same
// work could miss by chance.
const FewGoSamples = 20

// GoProfile is the evidence in a Go profile beside its binary. It is zero for any other input.
type GoProfile struct {
	Samples float64
	// Path is the profile's, if that is one file which can follow the source.
	Path string
	// Functions names all of the binary's functions, inlined ones too. It is nil without a binary.
	Functions []string
	// Misses holds the hot calls that match no call in the binary, heaviest first.
	Misses []Miss
	// Calls holds a row for the hot calls from each caller to each callee.
	Calls []Row
	// NotInlined holds, by the key of its row, each hot call that matches and is still a call, under its caller.
	NotInlined map[string]Suspect
	// NoInlining is set if nothing at all is inlined in the binary.
	NoInlining bool
	// Swollen holds the stack frames that inlining has made many times larger, the largest first.
	Swollen []GoFrame
	// OwnShare is the part of the hot weight in callers outside Go's runtime.
	OwnShare float64
}

// A GoFrame is the stack frame of a function that a hot one was inlined into.
type GoFrame struct {
	Symbol, Callee string
	// Size is the frame's, and Inlined that of the inlined variables in it, in bytes.
	Size, Inlined int
	Share         float64 // of the hot calls' weight, in the inlined calls of the callee
}

// A Miss is a hot call of the profile that the compiler cannot find.
type Miss struct {
	// Suspect is the function that is gone, or else the caller. Its weight is a share of all hot calls.
	Suspect
	Call   string // the key of its row
	Change Change
	// Module is the one that changed, for ModuleMoved and ModuleUpdated. Was and Is are then
	// its path, or its version, in the profile and in the binary. For Foreign, Was names the other program.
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
	// Foreign means that the call is from a recording of another program, which was merged in.
	Foreign
)
