package parallel

import (
	"runtime"
	"slices"
	"sync/atomic"
)

// ForWith is [For] with scratch space, which calls that run one after another share.
func ForWith[S any](n int, do func(i int, scratch *S)) {
	var next atomic.Int64
	For(min(n, runtime.GOMAXPROCS(0)), func(int) {
		var scratch S
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			do(int(i), &scratch)
		}
	})
}

// Zeroed resizes scratch space to n zero values, and returns it.
func Zeroed[T any](scratch *[]T, n int) []T {
	*scratch = slices.Grow((*scratch)[:0], n)[:n]
	clear(*scratch)
	return *scratch
}
