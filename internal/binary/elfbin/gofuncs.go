package elfbin

import (
	"bytes"
	"debug/buildinfo"
	"debug/gosym"
	"runtime/debug"

	"github.com/pgogate/pgogate/internal/binary/unwind"
	"github.com/pgogate/pgogate/internal/fileio"
)

// GoBuild returns how the file's Go code was built, and nil if it has none. See also [File.IsGo].
func (f *File) GoBuild() *debug.BuildInfo { return f.goBuild() }

func (f *File) readGoBuild() (info *debug.BuildInfo) {
	if f.Section(".go.buildinfo") == nil && f.Format != fileio.PE { // which has no section for it
		return nil
	}
	_ = fileio.CatchPanic(func() (err error) { // damaged information is as good as none
		info, err = buildinfo.Read(bytes.NewReader(f.data))
		return err
	})
	return info
}

// goFuncs returns the functions of a stripped Go program, which has no unwind table
// but one of its own. It returns nothing for any other file.
func (f *File) goFuncs() (extents []unwind.Frame, names map[uint64]string, err error) {
	text := f.Section(".text")
	// With an unwind table, C was linked in, and Go's code does not start .text.
	if text == nil || !f.Stripped() || len(f.Frames) > 0 {
		return nil, nil, nil
	}
	data, err := f.Data(f.Section(".gopclntab"))
	if data == nil {
		return nil, nil, err
	}
	const (
		countAt   = 8
		entrySize = 8
	)
	count := slice(data, countAt, 4)
	if count == nil || uint64(f.header.ByteOrder.Uint32(count)) > uint64(len(data))/entrySize {
		return nil, nil, f.corrupt("section .gopclntab lists more functions than its %d bytes hold", len(data))
	}
	var table *gosym.Table
	err = fileio.CatchPanic(func() (err error) {
		table, err = gosym.NewTable(nil, gosym.NewLineTable(data, text.Addr))
		return err
	})
	if err != nil {
		return nil, nil, f.corrupt("cannot read section .gopclntab (%v)", err)
	}
	names = map[uint64]string{}
	for _, fn := range table.Funcs {
		if n := len(extents); n == 0 || fn.Entry > extents[n-1].Addr {
			extents = append(extents, unwind.Frame{Addr: fn.Entry, Size: fn.End - fn.Entry})
			names[fn.Entry] = fn.Name
		}
	}
	return extents, names, nil
}

// findGoText returns the range of a Go program's code that is not C's.
func (f *File) findGoText() (text extent) {
	if f.GoBuild() == nil && f.Section(".gopclntab") == nil {
		return extent{}
	}
	if f.Stripped() {
		return extent{0, ^uint64(0)}
	}
	for _, s := range f.symbols.All() {
		switch s.Name {
		case "runtime.text":
			text.start = s.Addr
		case "runtime.etext":
			text.end = s.Addr
		}
	}
	return text
}

// InGoCode reports whether the code at an address is Go's, and not C that was linked in.
func (f *File) InGoCode(addr uint64) bool { return f.goText.start <= addr && addr < f.goText.end }
