package debuginfo

import (
	"bytes"
	"crypto/sha256"
	"debug/dwarf"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/fileio"
)

// SourceChecksum stands for the content of the source files that were compiled, without the
// headers that they include. Which headers a unit lists depends on how it was optimised.
//
// It comes from the MD5 sums that clang writes into the line tables of DWARF 5, which
// debug/dwarf skips. It is empty if there are none.
func (info *Info) SourceChecksum() string {
	var sums [][]byte
	for _, u := range info.units {
		if offset, ok := u.entry.Val(dwarf.AttrStmtList).(int64); ok && u.version >= 5 {
			if sum := u.sourceSum(info.lines, uint64(offset)); sum != nil {
				sums = append(sums, sum)
			}
		}
	}
	if sums == nil {
		return ""
	}
	// LTO repeats a unit wherever its functions are inlined, and the linker chooses the order.
	slices.SortFunc(sums, bytes.Compare)
	sum := sha256.Sum256(slices.Concat(slices.CompactFunc(sums, bytes.Equal)...))
	return fmt.Sprintf("%.6x", sum)
}

// A lineField is one column of a line table's list of folders or files.
type lineField struct {
	content uint64
	form    form
}

// sourceSum returns the MD5 sum of the first file in a line table, which is the unit's own.
// It is nil for a table without sums, and for a damaged one.
func (h *unitHeader) sourceSum(lines []byte, offset uint64) []byte {
	const (
		dwarf64    = 0xffffffff
		contentMD5 = 5
	)
	c := fileio.NewCursor("", ".debug_line", lines)
	c.Seek(offset)
	if c.U32() == dwarf64 { // the table's length
		c.U64()
	}
	if c.U16() < 5 {
		return nil
	}
	c.Bytes(2 + uint64(h.offsetSize) + 5) // two sizes, the header's length, and five parameters of the line program
	c.Bytes(uint64(c.U8()) - 1)           // the lengths of the standard opcodes

	fields := readLineFields(c)
	for range c.Count(c.ULEB(), 1) { // the folders
		for _, field := range fields {
			h.skipValue(c, field.form)
		}
	}
	fields = readLineFields(c)
	if files := c.ULEB(); files == 0 {
		return nil
	}
	for _, field := range fields {
		if field.content == contentMD5 && field.form == formData16 && c.Left() >= 16 {
			return c.Bytes(16)
		}
		h.skipValue(c, field.form)
	}
	return nil
}

func readLineFields(c *fileio.Cursor) []lineField {
	fields := make([]lineField, c.U8())
	for i := range fields {
		fields[i] = lineField{c.ULEB(), form(c.ULEB())}
	}
	return fields
}
