package accuracy_test

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
)

const base = elftest.Text

// A jump is a function of one conditional jump, with its prediction and its counts.
type jump struct {
	name                         string
	probability, executed, taken uint64
}

// measure builds a binary with a .branch_probabilities section, and scores it.
func measure(t testing.TB, jumps ...jump) *accuracy.Result {
	var image elftest.Image
	var section []byte
	var trace profile.Jumps
	for i, j := range jumps {
		addr := uint64(base + 3*i)
		image.Funcs = append(image.Funcs, elftest.Fn(j.name, "7400 c3"))
		section = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(section, addr), j.probability)
		if j.executed > 0 {
			trace = append(trace, profile.Jump{Addr: addr, Executed: j.executed, Taken: j.taken})
		}
	}
	image.Sections = []elftest.Section{{Name: ".branch_probabilities", Type: elf.SHT_PROGBITS, Data: section}}
	return score(t, image.Program(t), trace)
}

func score(t testing.TB, code *cfg.Program, trace profile.Jumps) *accuracy.Result {
	records, err := code.AddressMap()
	require.NoError(t, err)
	predictions, err := accuracy.FromCompiler(code, training.Of(code, records))
	require.NoError(t, err)
	return accuracy.Measure(code, predictions, trace)
}

func TestNineStatistics(t *testing.T) {
	r := measure(t,
		jump{"right", 9000, 100, 80},
		jump{"wrong", 2000, 50, 30},
		jump{"even", 5000, 10, 5},
		jump{"undecided", 5000, 40, 0},
		jump{"never", 1000, 0, 0},
	)
	want := []float64{200, 5, 4, (100*0.01 + 50*0.16 + 40*0.25) / 200, (0.1 + 0.4 + 0.5) / 4, 110, 2, 0.55, 0.5}
	for i, s := range accuracy.Statistics {
		assert.InDelta(t, want[i], s.Value(&r.Score), 1e-12, s.Label)
	}
	var predicted []uint64
	for _, j := range r.Jumps {
		predicted = append(predicted, j.Predicted())
	}
	assert.Equal(t, []uint64{80, 20, 0, 0, 0}, predicted)
}

// TestDecisions scores a function whose first block is the code, followed by two of one byte.
func TestDecisions(t *testing.T) {
	edge := func(block byte, probability uint64) string {
		return hex.EncodeToString(binary.AppendUvarint([]byte{block}, probability))
	}
	const quarter = 1 << 29
	twoWay := "02" + edge(1, quarter) + edge(2, 3*quarter)
	trace := profile.Jumps{{Addr: base, Executed: 100, Taken: 10}, {Addr: base + 2, Executed: 90, Taken: 5}}
	for name, tt := range map[string]struct {
		code, flags, successors string
		want                    string // probability, executed and taken
	}{
		"to the second successor":   {"7403 9090", "00", twoWay, "7500 100 10"},
		"followed by a jmp":         {"7402 eb01", "00", twoWay, "2500 100 10"},
		"jne X; jp X":               {"7503 7a01", "00", twoWay, "7500 100 15"},
		"jne next; jnp Y":           {"7502 7b01", "00", twoWay, "7500 100 5"},
		"conditional tail call":     {"7470 9090", "03", "01" + edge(1, quarter), "7500 100 10"},
		"nearly even rounds to it":  {"7403 9090", "00", "02" + edge(1, 2*quarter+1024) + edge(2, 2*quarter-1024), "5000 100 10"},
		"a sum below 1 is divided":  {"7403 9090", "00", "02" + edge(1, quarter) + edge(2, 2*quarter), "6667 100 10"},
		"target that is no edge":    {"7470 9090", "00", twoWay, ""},
		"both successors are equal": {"7402 eb00", "00", "01" + edge(1, 4*quarter), ""},
	} {
		record := "02 04 0010400000000000 03  00 00 04" + tt.flags + " 01 00 01 00  02 00 01 00 " + tt.successors + " 00 00"
		code := elftest.Image{
			Funcs: []elftest.FuncSpec{elftest.Fn("f", tt.code+"c3 c3")},
			// Twice, as gold leaves it after folding identical functions.
			Sections: []elftest.Section{{Name: ".llvm_bb_addr_map", Type: 0x6fff4c0a, Data: elftest.Hex(record + record)}},
		}.Program(t)
		got := ""
		for _, j := range score(t, code, trace).Jumps {
			got += fmt.Sprint(j.Probability, j.Executed, j.Taken)
		}
		assert.Equal(t, tt.want, got, name)
	}
}

func TestScalingCountsLeavesTheRatiosAlone(t *testing.T) {
	fixturetest.Property(t, func(rt *rapid.T) {
		factor := rapid.Uint64Range(2, 1e6).Draw(rt, "factor")
		var small, large []jump
		for i := range rapid.IntRange(1, 10).Draw(rt, "jumps") {
			n := rapid.Uint64Range(1, 1e6).Draw(rt, "executed")
			j := jump{fmt.Sprint("f", i), rapid.Uint64Range(0, 10000).Draw(rt, "p"), n, rapid.Uint64Range(0, n).Draw(rt, "taken")}
			small, large = append(small, j), append(large, jump{j.name, j.probability, j.executed * factor, j.taken * factor})
		}
		scaled := measure(t, large...).Report()
		for _, reading := range measure(t, small...).Report().Readings {
			if def, _ := metric.Lookup(reading.Name); def.Unit != metric.Count {
				require.InDelta(rt, reading.Value, scaled.Reading(reading.Name).Value, 1e-12, reading.Name)
			}
		}
	})
}

func TestWithoutProbabilitiesTheTakenShareRemains(t *testing.T) {
	code := elftest.Program(t, elftest.Fn("f", "7400 c3"))
	report := score(t, code, profile.Jumps{{Addr: base, Executed: 8, Taken: 2}}).Report()
	assert.Equal(t, 0.25, report.Reading(metric.TakenShare).Value)
	assert.Contains(t, report.Reading(metric.ProbDiffError).Unavailable, "-fbasic-block-address-map")
}
