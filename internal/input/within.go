package input

// Within calls read with a cursor over data, a named part of c's file that was
// cut out or decompressed. An error there becomes c's. After an error it does nothing.
func (c *Cursor) Within(part string, data []byte, read func(*Cursor)) {
	if c.err != nil {
		return
	}
	inner := NewCursor(c.path, part, data)
	read(inner)
	if inner.err != nil {
		c.err = inner.err
		c.pos = len(c.data)
	}
}
