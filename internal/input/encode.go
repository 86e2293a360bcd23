package input

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

// An Encoding is how a file's text is stored. The zero Encoding is plain UTF-8.
type Encoding struct {
	compression string // the magic number
	byteOrder   string // UTF-16's mark
}

const (
	gzipMagic    = "\x1f\x8b"
	zstdMagic    = "\x28\xb5\x2f\xfd"
	littleEndian = "\xff\xfe"
	bigEndian    = "\xfe\xff"
)

// startsWith returns whichever of the marks head starts with, or nothing.
func startsWith(head []byte, marks ...string) string {
	for _, mark := range marks {
		if bytes.HasPrefix(head, []byte(mark)) {
			return mark
		}
	}
	return ""
}

// Encode stores text in this encoding, so that an edited file stays as it was saved.
func (e Encoding) Encode(text []byte) []byte {
	// Nothing here can fail: the options are fixed and the output goes to memory.
	if e.byteOrder != "" {
		order := unicode.Endianness(e.byteOrder == littleEndian)
		text, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(text)
	}
	var out bytes.Buffer
	var w io.WriteCloser
	switch e.compression {
	case gzipMagic:
		w = gzip.NewWriter(&out)
	case zstdMagic:
		w, _ = zstd.NewWriter(&out)
	default:
		return text
	}
	_, _ = w.Write(text)
	_ = w.Close()
	return out.Bytes()
}
