package perf

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/branch"
)

func TestSumTableAddsUpAsASetDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	addresses := []uint64{0, 1, 0x401000, 0x401005, 1<<32 - 2, 1<<32 - 1, 1 << 32, 1<<32 + 1, branch.None}
	pick := func() uint64 { return addresses[random.IntN(len(addresses))] }
	records := make([]branch.Record, 50_000)
	for i := range records {
		records[i] = branch.Record{
			From: pick(), To: pick(), End: pick(), Count: 1 + random.Uint64N(1<<40), Mispredicted: random.Uint64N(2),
			Foreign: branch.Ends(random.IntN(8)), InStack: branch.Position(random.IntN(8)),
		}
	}
	var got, want branch.Set
	file := newMappedFile(fileKey{})
	adder := newAdder()
	for i := range records {
		adder.add(file, &records[i])
	}
	adder.flush(file)
	adder.wait()
	file.branches.moveTo(&got)
	got.Take(&file.wide)
	want.AddAll(records)

	slices.SortFunc(got.Records, branch.Compare)
	slices.SortFunc(want.Records, branch.Compare)
	assert.Equal(t, want.Records, got.Records)
	assert.Equal(t, want.Total, got.Total)
	assert.Equal(t, want.Own, got.Own)
}
