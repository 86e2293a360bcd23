//go:build !amd64

package rewrite

func prefetch([]byte) {}
