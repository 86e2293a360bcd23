package fileio

import "encoding/binary"

// isPprof recognises pprof's protocol buffer, which has no magic number. All of the head
// must be fields of its outer message, and one must name a type of sample.
func isPprof(head []byte) bool {
	const (
		number, nested = 0, 2 // wire types
		sampleType     = 1<<3 | nested
		lastField      = 15
		firstOfType    = 1<<3 | number
	)
	typed := false
	for len(head) > 1 {
		tag := head[0]
		value, size := binary.Uvarint(head[1:])
		if field, wire := tag>>3, tag&7; field == 0 || field > lastField || wire != number && wire != nested || size < 0 {
			return false
		}
		head = head[1+size:]
		if size == 0 || tag&7 == nested && value > uint64(len(head)) {
			break // the head ends within this field
		}
		if tag&7 == nested {
			typed = typed || tag == sampleType && value > 0 && head[0] == firstOfType
			head = head[value:]
		}
	}
	return typed
}
