package supervise

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// checkAtExit checks, as a thread ends, that the program did nothing which makes counts wrong.
func (s *session) checkAtExit(t *thread) error {
	if len(t.loads) == 0 {
		return nil
	}
	regs, err := t.Regs()
	if err != nil {
		return err
	}
	if regs.Gs_base != t.base && regs.Gs_base != t.inherited { // a thread can be killed before it has its own
		return refuse("the program sets the GS register, which the tracer needs")
	}
	if t.pid == int(t.Thread) && slices.ContainsFunc(t.loads, t.wroteTo) {
		return refuse("the program changes its own code")
	}
	return nil
}

// wroteTo reports whether the process has its own version of a page of the text.
func (p *process) wroteTo(l load) bool {
	const present, ofFile = 1 << 63, 1 << 61
	pagemap, err := os.Open(p.proc("pagemap"))
	if err != nil {
		return false
	}
	defer func() { _ = pagemap.Close() }()
	for _, segment := range l.Segments {
		low, high := pages(segment)
		entries := make([]byte, (high-low)/rewrite.PageSize*8)
		n, _ := pagemap.ReadAt(entries, int64((l.bias+low)/rewrite.PageSize*8))
		for entry := range slices.Chunk(entries[:n], 8) {
			if le.Uint64(entry)&(present|ofFile) == present {
				return p.maps(l.bias+low, l.file) // or a library has been unloaded, and the place used again
			}
		}
	}
	return false
}

// maps reports whether a mapping of the file starts at addr.
func (p *process) maps(addr uint64, file *os.File) bool {
	table, _ := os.ReadFile(p.proc("maps"))
	for line := range strings.Lines(string(table)) {
		if strings.HasPrefix(line, fmt.Sprintf("%08x-", addr)) {
			return strings.Contains(line, "/memfd:"+file.Name())
		}
	}
	return false
}
