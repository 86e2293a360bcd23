package load

import (
	"os"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
)

// Binaries keeps the binary that was opened last, with its decoded functions, so
// that consecutive analyses of one binary load it once. The zero value is ready.
type Binaries struct {
	// AnyFormat allows Mach-O and PE files too, of which Arch picks the architecture. See [elfbin.OpenImage].
	AnyFormat bool
	Arch      string

	code      *cfg.Program
	info      os.FileInfo
	debugFile string
}

// Open returns the program at path, and closes any other.
func (b *Binaries) Open(path, debugFile string) (*cfg.Program, error) {
	info, _ := os.Stat(path) // opening it gives the better error
	if b.code != nil && info != nil && os.SameFile(info, b.info) && debugFile == b.debugFile {
		return b.code, nil
	}
	b.Close()
	open := elfbin.Open
	if b.AnyFormat {
		open = func(path, debugFile string) (*elfbin.File, error) { return elfbin.OpenImage(path, debugFile, b.Arch) }
	}
	binary, err := open(path, debugFile)
	if err != nil {
		return nil, err
	}
	b.code, b.info, b.debugFile = cfg.New(binary), info, debugFile
	return b.code, nil
}

// Close releases the open binary, if there is one.
func (b *Binaries) Close() {
	if b.code != nil {
		b.code.Close()
	}
	b.code = nil
}
