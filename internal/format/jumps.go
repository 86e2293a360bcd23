package format

import (
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/callgrind"
	"github.com/pgogate/pgogate/internal/format/pin"
)

// JumpCounts is one file of counts by instruction. Only the binary can say where those
// instructions lie, so it is still in its format's own terms. One of the two is set.
type JumpCounts struct {
	Pin       *pin.Trace
	Callgrind []*callgrind.Object
}

// ReadJumps reads a file whose content is [Jumps].
func ReadJumps(f *fileio.File) (JumpCounts, error) { return formats[f.Kind].readJumps(f) }

func readPin(f *fileio.File) (JumpCounts, error) {
	trace, err := pin.Read(f)
	return JumpCounts{Pin: trace}, err
}

func readCallgrind(f *fileio.File) (JumpCounts, error) {
	objects, err := callgrind.Read(f)
	return JumpCounts{Callgrind: objects}, err
}
