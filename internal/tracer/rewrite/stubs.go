package rewrite

// A stub stands in for code that has not been copied yet. It asks for that through the
// mailbox, and ends in a breakpoint, which becomes a jump to the copy.
type stub struct {
	at, breakpoint position
	lastUser       int32 // in [Cache.stubUsers], counted from 1
}

// A stubUser is a link that leads to a stub.
type stubUser struct {
	field, before position
	previous      int32 // user of the same stub, or 0
}

// stubFor returns the stub for an offset, or nil.
func (c *Cache) stubFor(at offset) *stub {
	number := c.lookUp(at | stubKey)
	if number == 0 {
		return nil
	}
	return &c.stubs[number-1]
}

// linkToStub points a link at the stub for its target.
func (c *Cache) linkToStub(l link) {
	target := c.offset(l.target)
	s := c.stubFor(target)
	if s == nil {
		c.stubs = append(c.stubs, c.emitStub(target))
		c.enter(target|stubKey, position(len(c.stubs)))
		s = &c.stubs[len(c.stubs)-1]
	}
	c.stubUsers = append(c.stubUsers, stubUser{l.field, l.before, s.lastUser})
	s.lastUser = int32(len(c.stubUsers))
	c.asm.bind(l.field, s.at-l.before)
}

func (c *Cache) emitStub(target offset) (s stub) {
	a := &c.asm
	c.mark(mark{kind: heading, origin: target})
	if c.hasThunk(target) {
		a.text(callThunk)
	}
	s.at = a.here()
	a.text(enterRedZone)
	a.bytes(push32)
	a.field(uint32(target))
	a.jump(call32, c.request)
	a.text(leaveRedZone)
	a.keepTogether(0, longJump)
	s.breakpoint = a.here()
	a.bytes(int3, int3, int3, int3, int3)
	return s
}

// bypassStub leads the users of a block's stub, if it has one, and the threads that are in it, to the block.
func (c *Cache) bypassStub(b block) {
	s := c.stubFor(b.from)
	if s == nil {
		return
	}
	for i := s.lastUser; i > 0; i = c.stubUsers[i-1].previous {
		user := c.stubUsers[i-1]
		redirect(c.copy, user.field, b.at-user.before)
	}
	storeJump(c.copy, s.breakpoint, b.at)
}
