package input

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Compressed data may grow to freeExpansion plus maxRatio times its size.
// Profiles and debug information shrink 3 to 20 times.
const (
	freeExpansion = 32 << 20
	maxRatio      = 200
	maxZstdWindow = 128 << 20
)

// MaxExpansion returns the most that n bytes of compressed data may expand to.
// Formats that compress their own sections check a stated size against it.
func MaxExpansion(n uint64) uint64 { return freeExpansion + maxRatio*n }

type inflater func(io.Reader) (io.ReadCloser, error)

// decompressor returns the inflater for a file that starts with head, or nil.
func decompressor(head []byte) inflater {
	switch {
	case bytes.HasPrefix(head, []byte{0x1f, 0x8b}):
		return bounded(func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) })
	case bytes.HasPrefix(head, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		return bounded(func(r io.Reader) (io.ReadCloser, error) {
			d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
			if err != nil {
				return nil, err
			}
			return d.IOReadCloser(), nil
		})
	}
	return nil
}

// bounded makes inflate fail once its output outgrows MaxExpansion of its input.
func bounded(inflate inflater) inflater {
	return func(r io.Reader) (io.ReadCloser, error) {
		in := &countingReader{Reader: r}
		out, err := inflate(in)
		return &boundedReader{ReadCloser: out, in: in}, err
	}
}

type countingReader struct {
	io.Reader
	n uint64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.n += uint64(n)
	return n, err
}

type boundedReader struct {
	io.ReadCloser
	in *countingReader
	n  uint64
}

func (r *boundedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if r.n += uint64(n); r.n > MaxExpansion(r.in.n) {
		return 0, fmt.Errorf("expands more than %d times, which no real profile does; if it is one, decompress it first", maxRatio)
	}
	return n, err
}
