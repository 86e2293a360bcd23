package branch

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func distinct(i int) Record {
	n := uint64(i)
	return Record{From: 0x400000 + n*16, To: 0x500000 + n*8, End: 0x500040 + n*8, Count: 7}
}

func TestRepeatsAddUp(t *testing.T) {
	var s Set
	s.Add(Record{From: 1, To: 2, End: None, Count: 3, Mispredicted: 1})
	s.Add(Record{From: 1, To: 2, End: None, Count: 100, Foreign: From | To})
	s.Add(Record{From: 1, To: 2, End: None, Count: 4, Mispredicted: 1})
	s.AddSample(Sample{Addr: 9, Count: 10})
	s.AddSample(Sample{Addr: 9, Count: 20})
	assert.Equal(t, []Record{
		{From: 1, To: 2, End: None, Count: 7, Mispredicted: 2},
		{From: 1, To: 2, End: None, Count: 100, Foreign: From | To},
	}, s.Records)
	assert.Equal(t, []Sample{{9, 30}}, s.Samples)
	assert.EqualValues(t, 37, s.Own)
	assert.EqualValues(t, 139, s.Total)
	assert.False(t, s.Sampled())
}

func TestMemoryFollowsDistinctRecords(t *testing.T) {
	var s Set
	for i := range 5 * 3000 {
		s.Add(distinct(i % 3000))
	}
	require.Len(t, s.Records, 3000)
	assert.EqualValues(t, 5*7, s.Records[2999].Count)
}

func TestClusterKeepsEveryRecord(t *testing.T) {
	var s Set
	for i := range 10_000 {
		s.Add(distinct(i))
	}
	want := slices.Clone(s.Records)
	slices.Reverse(s.Records)
	s.Cluster()
	assert.Less(t, s.Records[0].To, s.Records[9999].To)
	assert.Equal(t, want, slices.SortedFunc(slices.Values(s.Records), Compare))
}
