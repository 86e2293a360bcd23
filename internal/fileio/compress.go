package fileio

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
)

// compression returns the magic number of the compression that a file has, or nothing. zstd may
// start with a frame that is to be skipped, as pzstd writes. Those have 16 magic numbers.
func compression(head []byte) string {
	if len(head) > 0 && head[0]&0xf0 == 0x50 && bytes.HasPrefix(head[1:], []byte("\x2a\x4d\x18")) {
		return zstdMagic
	}
	return startsWith(head, gzipMagic, zstdMagic)
}

// PlainName returns a file's name without the extension that gzip or zstd has added.
func PlainName(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(path, ".gz"), ".zst")
}

// startsWith returns whichever of the marks head starts with, or nothing.
func startsWith(head []byte, marks ...string) string {
	for _, mark := range marks {
		if bytes.HasPrefix(head, []byte(mark)) {
			return mark
		}
	}
	return ""
}

// A small compressed file can expand until memory or the disk is full. So it may grow only to
// freeExpansion plus maxRatio times its size. Profiles and debug information shrink 3 to 20 times.
const (
	freeExpansion = 32 << 20
	maxRatio      = 200
	maxZstdWindow = 128 << 20
)

// MaxExpansion returns the most that n bytes of compressed data may expand to.
// Formats that compress their own sections check a stated size against it.
func MaxExpansion(n uint64) uint64 { return freeExpansion + maxRatio*n }

// inflate decompresses r, which starts with the given magic number. Reading fails
// once the output outgrows MaxExpansion of the input.
func inflate(r io.Reader, magic string) (io.ReadCloser, error) {
	in := &countingReader{Reader: r}
	if magic == gzipMagic {
		out, err := gzip.NewReader(in)
		return &boundedReader{ReadCloser: out, in: in}, err
	}
	out, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	return &boundedReader{ReadCloser: out.IOReadCloser(), in: in}, nil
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
	r.n += uint64(n)
	if r.n > MaxExpansion(r.in.n) {
		return 0, fmt.Errorf("expands more than %d times, which no real profile does; if it is one, decompress it first", maxRatio)
	}
	return n, err
}
