package supervise

import (
	"errors"
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// load gives the thread's process a translation of an object whose text starts at an address.
func (t *thread) load(o *object, start uint64) error {
	for i, l := range t.space.loads {
		if l.object == o && l.Start == start {
			return t.resize(i, o.text.Size)
		}
	}
	place, err := t.findPlace(o, start)
	if err != nil {
		return err
	}
	c, err := t.session.cacheAt(o, place)
	if err != nil {
		return err
	}
	var at uint64
	if place.Near() {
		at = start + uint64(place.Distance)
	}
	l := load{object: o, cache: c}
	l.hold(1) // other threads are served meanwhile
	defer l.hold(-1)
	if l.Load, err = t.mapTranslation(&c.translation, at); err != nil {
		return err
	}
	l.Start = start
	l.Size = o.text.Size
	l.ID = uint64(o.firstID)
	l.Needs = o.counters.high
	return t.addLoad(l)
}

// findPlace reserves addresses near the text, where a translation is there already if it can. Failing that, the place is far.
func (t *thread) findPlace(o *object, start uint64) (rewrite.Place, error) {
	const attempts = 4
	far := rewrite.Place{Start: start}
	if start+o.text.Size <= math.MaxInt32 {
		return far, nil // its absolute addresses fit into any instruction
	}
	size := o.text.Layout().Code
	known := slices.Clone(o.caches) // other threads are served meanwhile
	for i := range len(known) + attempts {
		var place rewrite.Place
		if i < len(known) {
			place = known[i].place
		} else {
			place.Distance = t.session.nextDistance(size)
		}
		if place == far {
			return far, nil
		}
		if place.Near() {
			if reserved, err := t.reserve(start+uint64(place.Distance), size); reserved || err != nil {
				return place, err
			}
		}
	}
	return far, nil
}

// nextDistance returns one for a new translation. Libraries lie close together and the next goes below the last,
// so translations lie well below them, each further than the one before.
func (s *session) nextDistance(size uint64) int64 {
	const nearest, furthest = 768 << 20, 1536 << 20 // the rest of 2 GiB is for the object's own size
	if s.distance == 0 || s.distance+size > furthest {
		s.distance = nearest
	}
	s.distance += size
	return -int64(s.distance)
}

func (t *thread) reserve(at, size uint64) (bool, error) {
	const flags = privateFlags | unix.MAP_FIXED_NOREPLACE
	got, err := t.call(unix.SYS_MMAP, at, size, unix.PROT_NONE, flags, math.MaxUint64, 0)
	if errors.As(err, new(unix.Errno)) {
		return false, nil
	}
	return got == at, err
}

// openWindow makes sure that the target has a load.
func (t *thread) openWindow() error {
	if t.space.loadAt(t.Target) != nil {
		return nil
	}
	memory, err := t.session.newTranslation(rewrite.WindowLayout)
	if err != nil {
		return err
	}
	start := t.Target &^ (rewrite.WindowSize - 1)
	l := load{window: &window{rewrite.NewWindow(memory.code.bytes, memory.tables.bytes, start), memory}}
	if l.Load, err = t.mapTranslation(&memory, 0); err != nil {
		return err
	}
	l.Start = start
	l.Size = rewrite.WindowSize
	l.ID = uint64(agent.Outside)
	return t.addLoad(l)
}

func (t *thread) translateBlock(l *load) error {
	var code [rewrite.BlockSize]byte
	n, err := t.read(t.Target, code[:])
	if err != nil {
		return err
	}
	if n == 0 {
		return errors.New("it runs code that cannot be read")
	}
	err = l.window.Translate(uint32(t.Target-l.Start), code[:n])
	if !errors.Is(err, rewrite.ErrFull) {
		return err
	}
	// Most of a full window is for code that has since changed. The thread asks again, and gets a new one.
	return t.resize(slices.IndexFunc(t.space.loads, func(other load) bool { return other.window == l.window }), 0)
}
