package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGrowthOfTheHeap(t *testing.T) {
	for _, test := range []struct {
		name    string
		liveMiB uint64
		large   bool
		want    int
	}{
		{"small inputs", 10, false, 400},
		{"nothing is live yet", 0, false, 400},
		{"a large input goes straight to 144 MiB", 12, true, 1100},
		{"and no further while nothing is live", 0, true, 3500},
		{"near 144 MiB", 72, false, 100},
		{"beyond it, by 64 MiB", 160, true, 40},
		{"a very large heap, by a quarter", 4096, true, 25},
	} {
		assert.Equal(t, test.want, growth(test.liveMiB<<20, test.large), test.name)
	}
}
