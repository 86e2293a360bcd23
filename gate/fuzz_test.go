package gate_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

// FuzzMeasure takes a damaged binary or recording through every family. Any result
// or error will do, but not one that comes from a panic.
func FuzzMeasure(f *testing.F) {
	cases := [][3]string{
		{"pack", "pack.pin", "pack.sampled.preagg"}, {"pack", "pack.fdata", "pack.fdata"}, {"pack", "pack.yaml", "pack.yaml"},
		{"calc", "calc.pin", "calc.preagg"}, {"calc-gcc", "calc-gcc.preagg", "calc-gcc.preagg"}, {"pack-bolt", "pack-bolt.pin", "pack-bolt.preagg"},
	}
	for i := range cases {
		f.Add(uint8(i), uint8(0), uint32(0x2e00), []byte{0xeb, 0xfe})
		f.Add(uint8(i), uint8(2), uint32(900), []byte("1"))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, which, victim uint8, offset uint32, damage []byte) {
		var paths [3]string
		for i, name := range cases[int(which)%len(cases)] {
			if paths[i] = fixturetest.Path(t, name); i == int(victim)%len(paths) {
				data := slices.Clone(fixturetest.Bytes(t, name))
				copy(data[int(offset)%len(data):], damage)
				paths[i] = filepath.Join(dir, "damaged")
				require.NoError(t, os.WriteFile(paths[i], data, 0o600))
			}
		}
		require.NotPanics(t, func() {
			_, _ = gate.Measure(gate.Inputs{Binary: paths[0], Traces: paths[1:2], Profiles: paths[2:]}, gate.Options{})
		})
	})
}
