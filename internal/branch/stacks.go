package branch

import "slices"

// FromStacks reports whether some of the records know their place in a hardware's stack.
func FromStacks(records []Record) bool {
	return slices.ContainsFunc(records, func(r Record) bool { return r.InStack != 0 })
}

// TrimStacks returns the records without what the hardware's way of sampling adds to them.
//
// A stack shows neither how its oldest branch was reached nor what followed its newest, and the
// event that is sampled favours some branches as the newest. So the oldest is made to come from
// outside, and the newest to go there. What is left is a path that the program really took.
func TrimStacks(records []Record) []Record {
	if !FromStacks(records) {
		return records
	}
	trimmed := make([]Record, 0, len(records))
	for _, r := range records {
		if r.InStack&Repeated != 0 {
			continue
		}
		if r.InStack&Oldest != 0 {
			r.Foreign |= From
		}
		if r.InStack&Newest != 0 {
			r.Foreign |= To
		}
		trimmed = append(trimmed, r)
	}
	return trimmed
}
