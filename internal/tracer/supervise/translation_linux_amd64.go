package supervise

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// A translation is the two regions that threads run one from.
type translation struct {
	code, tables region
	layout       rewrite.Layout
	users        int // how many spaces have it
}

func (s *session) newTranslation(layout rewrite.Layout) (t translation, err error) {
	t.layout = layout
	if t.code, err = s.arena.allocate(layout.Code); err != nil {
		return t, err
	}
	if t.tables, err = s.arena.allocate(layout.Tables); err != nil {
		s.arena.free(t.code)
	}
	return t, err
}

func (s *session) freeTranslation(t *translation) {
	s.arena.free(t.code)
	s.arena.free(t.tables)
}

// mapTranslation maps one into the thread's process, with its code anywhere or over what has been reserved at an address.
func (t *thread) mapTranslation(of *translation, at uint64) (l agent.Load, err error) {
	if l.Code, err = t.view(of.code, executable, at); err != nil {
		return l, err
	}
	l.Map, err = t.view(of.tables, writable, 0)
	l.CodeSize = of.code.size()
	l.Marks = l.Map + of.layout.Marks
	return l, err
}

// A window is a translation of generated code, which a process shares with its forked children.
type window struct {
	*rewrite.Window
	translation
}

// A cache is a translation of an object, for the processes that can have it in one place.
type cache struct {
	*rewrite.Cache
	translation
	object *object
	place  rewrite.Place
	bare   [3]int // how much of each part of [rewrite.Cache.Growth] has no pages yet, or 0 before the first are allocated
}

// prepare allocates a few of the pages that a large translation is growing into, for a tracer that has nothing else to do.
// That saves a twentieth of the time of tracing one short run of GCC's cc1.
func (c *cache) prepare() {
	const step = 8 * rewrite.PageSize
	if c == nil {
		return
	}
	lead := min(c.Len()/2, 1<<20)
	for i, rest := range c.Growth() {
		if c.bare[i] == 0 || c.bare[i] > len(rest) {
			c.bare[i] = int(rewrite.PageDown(uint64(len(rest))))
		}
		if ready := len(rest) - c.bare[i]; ready+step < lead && c.bare[i] > step {
			_ = unix.Madvise(rest[ready:][:step], unix.MADV_POPULATE_WRITE) // before Linux 5.14, the faults remain
			c.bare[i] -= step
			return
		}
	}
}

func (s *session) cacheAt(o *object, place rewrite.Place) (*cache, error) {
	for _, c := range o.caches {
		if c.place == place {
			return c, nil
		}
	}
	memory, err := s.newTranslation(o.text.Layout())
	if err != nil {
		return nil, err
	}
	c := &cache{Cache: o.text.NewCache(memory.code.bytes, memory.tables.bytes, place), translation: memory, object: o, place: place}
	o.caches = append(o.caches, c)
	return c, nil
}

// hold adds to the users of the load's translation.
func (l *load) hold(users int) {
	if l.window != nil {
		l.window.users += users
	} else if l.cache != nil {
		l.cache.users += users
	}
}

// dropLoads gives up the translations of a space that has ended. Those of objects are kept for the
// next process, but a build may run thousands of programs once each.
func (s *session) dropLoads(of *space) {
	// A translation takes about three times its code's size in memory, and two of this process's 65,530 mappings.
	const mostCode, mostCaches = 128 << 20, 2000
	for _, l := range of.loads {
		l.hold(-1)
		if l.window != nil && l.window.users == 0 {
			s.freeTranslation(&l.window.translation)
		}
		if l.cache != nil && l.cache.users == 0 {
			s.unused = append(slices.DeleteFunc(s.unused, func(c *cache) bool { return c == l.cache }), l.cache)
		}
	}
	s.unused = slices.DeleteFunc(s.unused, func(c *cache) bool { return c.users > 0 })
	code := 0
	for _, c := range s.unused {
		code += c.Len()
	}
	for ; code > mostCode || len(s.unused) > mostCaches; s.unused = s.unused[1:] {
		oldest := s.unused[0]
		code -= oldest.Len()
		oldest.object.caches = slices.DeleteFunc(oldest.object.caches, func(c *cache) bool { return c == oldest })
		s.freeTranslation(&oldest.translation)
		s.growing = nil
	}
}
