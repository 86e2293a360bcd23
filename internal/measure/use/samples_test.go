package use

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShiftOf(t *testing.T) {
	sampled := []int{0, 1, 2, 4, 5, 7, 8, 9, 12, 13, 16, 18}
	for name, tt := range map[string]struct {
		coded []int
		want  int
	}{
		"the same":               {sampled, 0},
		"two lines lost":         {[]int{0, 1, 4, 5, 7, 8, 12, 13, 16, 18}, 0},
		"the end lost":           {[]int{0, 1, 2, 4, 5, 7, 8, 9, 12}, 0},
		"three added at the top": {[]int{0, 4, 5, 7, 8, 10, 11, 12, 15, 16, 19, 21}, 3},
		"one removed":            {[]int{0, 1, 2, 3, 4, 6, 7, 8, 11, 12, 15, 17}, -1},
		"too few moved to tell":  {[]int{0, 1, 2, 4, 5, 7, 8, 9, 12, 13, 36, 38}, 0},
	} {
		coded := map[int]bool{}
		for _, line := range tt.coded {
			coded[line] = true
		}
		assert.Equal(t, tt.want, shiftOf(sampled, coded), name)
	}
}
