package elfbin

import (
	"cmp"
	"debug/elf"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/bbmap"
	"github.com/pgogate/pgogate/internal/binary/unwind"
)

// This file finds the sections that hold a compiler's tables. Packages unwind and bbmap read them.

func (f *File) readFrames() error {
	s := f.Section(".eh_frame")
	if s == nil {
		return nil
	}
	c, err := f.Cursor(s)
	if err != nil {
		return err
	}
	f.unwind, err = unwind.Read(c, s.Addr, f.WordSize())
	f.Frames = f.unwind.Frames
	return err
}

// FrameAt returns the unwind entry that starts at addr, if there is one.
func (f *File) FrameAt(addr uint64) (unwind.Frame, bool) {
	i, found := slices.BinarySearchFunc(f.Frames, addr, func(frame unwind.Frame, addr uint64) int { return cmp.Compare(frame.Addr, addr) })
	if !found {
		return unwind.Frame{}, false
	}
	return f.Frames[i], true
}

// CallSites returns the exception ranges of the frames that start in [start, end).
func (f *File) CallSites(start, end uint64) ([]unwind.CallSite, error) {
	return f.unwind.CallSites(start, end, f.Path, f.From)
}

const shtBBAddrMap elf.SectionType = 0x6fff4c0a

// AddressMap reads LLVM's basic-block address map. It is empty if the file has none.
func (f *File) AddressMap() ([]bbmap.FuncMap, error) { return f.addressMap() }

func (f *File) readAddressMap() ([]bbmap.FuncMap, error) {
	holder := f
	if f.sectionOfType(shtBBAddrMap) == nil {
		holder = f.debug
	}
	var all []bbmap.FuncMap
	for i := range holder.Sections {
		if holder.Sections[i].Type != shtBBAddrMap {
			continue
		}
		c, err := holder.Cursor(&holder.Sections[i])
		if err != nil {
			return nil, err
		}
		records, err := bbmap.Read(c, f.WordSize())
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			// A linker may leave a discarded function's record behind, at address 0.
			if len(r.Starts) > 0 && f.FuncAt(r.Starts[0]) >= 0 {
				all = append(all, r)
			}
		}
	}
	return all, nil
}

// Annotations reads the .branch_probabilities section. It is empty if the file has none.
func (f *File) Annotations() ([]bbmap.Annotation, error) {
	s := f.Section(".branch_probabilities")
	if s == nil {
		return nil, nil
	}
	c, err := f.Cursor(s)
	if err != nil {
		return nil, err
	}
	return bbmap.ReadAnnotations(c, f.WordSize())
}

// ProbeChecksums returns the checksum of each function's control flow, by name, as
// -fpseudo-probe-for-profiling records it. It is empty for any other build.
func (f *File) ProbeChecksums() (map[string]uint64, error) {
	const name = ".pseudo_probe_desc"
	holder := f
	if f.Section(name) == nil {
		holder = f.debug
	}
	checksums := map[string]uint64{}
	if holder.Section(name) == nil {
		return checksums, nil
	}
	c, err := holder.Cursor(holder.Section(name))
	if err != nil {
		return nil, err
	}
	for c.Left() > 0 {
		c.U64() // the hash of the name
		checksum := c.U64()
		checksums[string(c.Bytes(c.ULEB()))] = checksum
	}
	return checksums, c.Err()
}
