package elfbin

import "debug/gosym"

// goFuncs returns the functions of a stripped Go program, which has no unwind table
// but one of its own. It returns nothing for any other file, and for a damaged table.
func (f *File) goFuncs() (extents []Frame, names map[uint64]string) {
	text := f.Section(".text")
	data, _ := f.Data(f.Section(".gopclntab"))
	// With an unwind table, C was linked in, and Go's code does not start .text.
	if data == nil || text == nil || !f.Stripped() || len(f.Frames) > 0 {
		return nil, nil
	}
	const countAt, entrySize = 8, 8
	if count := slice(data, countAt, 4); count == nil || uint64(f.header.ByteOrder.Uint32(count)) > uint64(len(data))/entrySize {
		return nil, nil // gosym would allocate for it
	}
	defer tolerate()
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, text.Addr))
	if err != nil {
		return nil, nil
	}
	names = map[uint64]string{}
	for _, fn := range table.Funcs {
		if n := len(extents); n == 0 || fn.Entry > extents[n-1].Addr {
			extents, names[fn.Entry] = append(extents, Frame{Addr: fn.Entry, Size: fn.End - fn.Entry}), fn.Name
		}
	}
	return extents, names
}
