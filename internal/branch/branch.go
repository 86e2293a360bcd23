// Package branch is the neutral model of branch records: what a run did, in link-time
// addresses, whichever tool recorded it and whichever format stored it.
//
// A reader adds each [Record] and [Sample] to a [Set], which sums the repeated ones.
// Package profile then attaches them to a program's code.
package branch

import "cmp"

// Values that stand in for an address.
const (
	// None is the From of a run without a branch, and the End of a branch without a run.
	None = ^uint64(0)
	// FromOutside is the From of a run that was entered from another function.
	FromOutside = None - 1
	// FromReturn is the From of a run that was entered by a return from another object.
	FromReturn = None - 2
)

// A Record is a taken branch from From to To, followed by a straight run from To up to
// the instruction at End. Either half may be missing.
type Record struct {
	From, To, End       uint64
	Count, Mispredicted uint64
	// Foreign marks the addresses that belong to another object. They keep their numbers.
	Foreign Ends
	Return  bool // the recorder says that From is a return
	// InStack is known only where pgogate has read the hardware's stacks itself.
	InStack Position
}

// A Position says where in a hardware's stack of branches a record stood. It is zero for the middle.
type Position uint8

// The positions. The only entry of a stack is both Newest and Oldest.
const (
	Newest Position = 1 << iota
	Oldest
	// Repeated is a copy of the newest entry, which some processors record twice.
	Repeated
)

// Ends is a set of a record's three addresses.
type Ends uint8

// The members of an Ends.
const (
	From Ends = 1 << iota
	To
	End
)

// HasBranch reports whether the record has its first half.
func (r *Record) HasBranch() bool { return r.From < FromReturn }

// HasRun reports whether the record has its second half.
func (r *Record) HasRun() bool { return r.End != None }

// IsOwn reports whether the record leaves or enters the binary's own code.
func (r *Record) IsOwn() bool {
	if r.Foreign&To == 0 {
		return true
	}
	return r.HasBranch() && r.Foreign&From == 0
}

// Compare orders records by everything but their counts.
func Compare(a, b Record) int {
	isReturn := func(r Record) int {
		if r.Return {
			return 1
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(a.From, b.From),
		cmp.Compare(a.To, b.To),
		cmp.Compare(a.End, b.End),
		cmp.Compare(a.Foreign, b.Foreign),
		isReturn(a)-isReturn(b),
		cmp.Compare(a.InStack, b.InStack),
	)
}

// A Sample says how often execution was found at an address of the binary.
type Sample struct {
	Addr, Count uint64
}
