package match

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Without DWARF, a name with another hash may be an instance of a generic function that was inlined.
func TestWithoutDWARFOnlyARenamingThroughoutIsReported(t *testing.T) {
	const inBinary, inProfile = "_ZN3app4sort17h0123456789abcde1E", "_ZN3app4sort17h0123456789abcde2E"
	binary := elftest.Program(t, elftest.Fn("main", "c3"), elftest.Fn(inBinary, "c3")).File
	for timesTheMatched, want := range map[uint64][]string{9: nil, 11: {inProfile}} {
		profile := functionCounts{"main": {1, 1000}, inProfile: {2, timesTheMatched * 1000}, "inlined": {3, 5000}}.profile()
		_, evidence := Report(profile, binary, snapshot.Use{})
		var got []string
		for _, missing := range evidence.Missing {
			got = append(got, missing.Symbol)
		}
		assert.Equal(t, want, got, "%d times the counts that match", timesTheMatched)
	}
}
