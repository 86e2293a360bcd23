package elfbin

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
