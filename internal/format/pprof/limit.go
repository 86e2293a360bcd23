package pprof

import (
	"encoding/binary"

	"github.com/pgogate/pgogate/internal/fileio"
)

// A profile is parsed whole, which takes about 200 bytes for each entry, and up to 16 times the
// size of the rest. An allocation that fails ends a Go program with a crash dump, so a profile
// that could need over a gigabyte is refused first. That of Go's own compiler has 0.7 MiB.
const (
	mostBytes   = 64 << 20
	mostEntries = 2_000_000
)

// checkSize refuses a profile that is too large to parse.
func checkSize(path string, data []byte) error {
	const remedy = "record for less time, or have equal samples added up by `go tool pprof -proto`"
	if len(data) > mostBytes {
		return fileio.Errorf(path, "found a pprof profile of %d MiB, want at most %d", len(data)>>20, mostBytes>>20).Hint(remedy)
	}
	if n := countEntries(data); n > mostEntries {
		return fileio.Errorf(path, "found a pprof profile with %d samples, locations and names, want at most %d", n, mostEntries).Hint(remedy)
	}
	return nil
}

// countEntries counts the fields of the outer message, up to any damage, which the parser reports.
func countEntries(data []byte) (n int) {
	const nested = 2 // the wire type whose number is a length
	for ; len(data) > 1; n++ {
		tag := data[0]
		value, size := binary.Uvarint(data[1:])
		if size <= 0 {
			break
		}
		data = data[1+size:]
		if tag&7 == nested {
			data = data[min(value, uint64(len(data))):]
		}
	}
	return n
}
