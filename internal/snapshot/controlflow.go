package snapshot

import (
	"encoding/hex"
	"hash/crc32"

	"github.com/pgogate/pgogate/internal/symbol"
)

// A ControlFlow stands for the control flow of all functions in a profdata, the cold ones too.
// It is empty for a profile without such hashes.
//
// A golden cannot list every function, yet an edit to a cold one is an edit. So each function
// falls into one of 32 groups by its name, and the text has four digits for the hashes in each
// group. That says whether anything was edited and, to within a group, what.
type ControlFlow string

const (
	controlFlowGroups = 32
	groupBytes        = 2
	controlFlowDigits = controlFlowGroups * groupBytes * 2
)

// A ControlFlowSum adds up a ControlFlow, in any order. The zero value is the sum of none.
type ControlFlowSum struct {
	groups [controlFlowGroups]uint16
	any    bool
}

// Add adds a function by its symbol and the hash of its control flow.
func (s *ControlFlowSum) Add(name, hash string) {
	name = symbol.Stable(name)
	s.groups[groupOf(name)] += uint16(crc32.ChecksumIEEE([]byte(name + " " + hash)))
	s.any = true
}

// ControlFlow returns the sum.
func (s *ControlFlowSum) ControlFlow() ControlFlow {
	if !s.any {
		return ""
	}
	var bytes []byte
	for _, sum := range s.groups {
		bytes = append(bytes, byte(sum>>8), byte(sum))
	}
	return ControlFlow(hex.EncodeToString(bytes))
}

func groupOf(name string) int { return int(crc32.ChecksumIEEE([]byte(name)) % controlFlowGroups) }

// MayDifferIn reports whether a function, or another of its group, has other control flow in the two.
func (c ControlFlow) MayDifferIn(other ControlFlow, name string) bool {
	if c == "" || other == "" {
		return false
	}
	const digits = 2 * groupBytes
	start := groupOf(symbol.Stable(name)) * digits
	return c[start:start+digits] != other[start:start+digits]
}
