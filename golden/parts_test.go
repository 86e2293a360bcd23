package golden_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/golden"
)

const product = `pgogate golden v2
binary build/app
binary build/lib
cost.instructions  300  4%

# the launcher
part build/app
cost.instructions  100  4%  # start-up only
fact compiler clang 22

# the engine
part build/my lib.so
cost.instructions  200  4%
fact compiler gcc 12
`

func TestPartsHoldTheLinesThatFollowThem(t *testing.T) {
	file := parse(t, product)
	require.Len(t, file.Parts, 2)
	assert.Len(t, file.Settings, 2)
	assert.Equal(t, 300.0, file.Rules[0].Baseline)
	assert.Empty(t, file.Facts)
	assert.Equal(t, "build/my lib.so", file.Parts[1].Path)
	assert.Equal(t, 200.0, file.Parts[1].Rules[0].Baseline)
	assert.Equal(t, []golden.Fact{{Name: "compiler", Value: "gcc 12", Line: 14}}, file.Parts[1].Facts)
	assert.Equal(t, product, string(file.Bytes()))
}

func TestAPartComesAndGoesWithItsComments(t *testing.T) {
	for _, newline := range []string{"\n", "\r\n"} {
		file := parse(t, strings.ReplaceAll(product, "\n", newline))
		file.Facts = []golden.Fact{{Name: "code", Value: "ff"}}
		file.Parts = slices.Delete(file.Parts, 0, 1)
		file.Parts[0].Path = "build/lib.so.2"
		file.Parts = append(file.Parts, golden.Part{Path: "plugin.so", Facts: []golden.Fact{{Name: "code", Value: "ee"}}})
		assert.Equal(t, strings.ReplaceAll(`pgogate golden v2
binary build/app
binary build/lib
cost.instructions  300  4%

# Generated: what the baselines were measured on.
fact code ff

# the engine
part build/lib.so.2
cost.instructions  200  4%
fact compiler gcc 12

part plugin.so
fact code ee
`, "\n", newline), string(file.Bytes()))
	}
}

func TestOnlyAFileWithPartsGetsVersion2(t *testing.T) {
	var file golden.File
	assert.Equal(t, "pgogate golden v1\n", string(file.Bytes()))
	file.Parts = []golden.Part{{Path: "app"}}
	assert.Equal(t, "pgogate golden v2\n\npart app\n", string(file.Bytes()))
}

func TestErrorsInParts(t *testing.T) {
	for text, want := range map[string]string{
		"pgogate golden v1\npart app\n":                             "g:2: ",
		"pgogate golden v1\nbinary a\nbinary b\n":                   "g:3: found binary again",
		"pgogate golden v2\npart\n":                                 `want "part PATH"`,
		"pgogate golden v2\npart a\npart a\n":                       `g:3: found part "a" again`,
		"pgogate golden v2\npart a\nignore x\n":                     "g:3: found ignore in the part of line 2",
		"pgogate golden v2\npart a\nfact code 1\nfact code 2\n":     `g:4: found fact "code" of the part "a" again`,
		"pgogate golden v2\npart a\ncost.jumps 1 1\ncost.jumps 1 1": `g:4: found "cost.jumps" of the part "a" again`,
	} {
		_, err := golden.Parse("g", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}
