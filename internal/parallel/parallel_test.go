package parallel

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestForVisitsEachIndexOnce(t *testing.T) {
	visits := make([]int, 5)
	For(len(visits), func(i int) { visits[i]++ })
	assert.Equal(t, []int{1, 1, 1, 1, 1}, visits)
}

func TestForRangesVisitsEachIndexOnce(t *testing.T) {
	for _, n := range []int{0, 1, 4096, 10_000} {
		visits := make([]int, n)
		ForRanges(n, func(from, to int) {
			for i := from; i < to; i++ {
				visits[i]++
			}
		})
		assert.Equal(t, slices.Repeat([]int{1}, n), visits)
	}
}

func TestForHidesNoBug(t *testing.T) {
	assert.PanicsWithValue(t, "boom", func() { For(1, func(int) { panic("boom") }) })
}

func TestDoReturnsTheFirstErrorInOrder(t *testing.T) {
	fail := func(s string) func() error { return func() error { return errors.New(s) } }
	assert.EqualError(t, Do(func() error { return nil }, fail("a"), fail("b")), "a")
}
