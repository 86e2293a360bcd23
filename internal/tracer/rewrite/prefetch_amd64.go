package rewrite

// prefetch has the processor start to load data into its cache, and does not wait for that.
//
//go:noescape
func prefetch(data []byte)
