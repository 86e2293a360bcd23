package rewrite

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// A Place says where a translation lies. One at a fixed distance from its text serves any
// process that has room there. One that is far serves those that have the text at the same address.
type Place struct {
	Distance int64  // from the text's start to the translation's, if that is near
	Start    uint64 // of the text, if it is far
}

// Near reports whether the translation reaches the text with a 32-bit displacement.
func (p Place) Near() bool { return p.Distance != 0 }

// A Layout gives the sizes of a translation's two mappings, and the offset of the marks in the second.
type Layout struct {
	Code, Tables, Marks uint64
	text                uint64
}

// Layout returns that of the text's translations.
func (t *Text) Layout() Layout {
	// A translation is about four times as large as what it translates, and far more only in short
	// stretches that are all branches. Little of a large program ever runs.
	return layoutOf(t.Size, min(16*t.Size+128<<10, 6*t.Size+2<<20, 2*t.Size+64<<20))
}

func layoutOf(text, code uint64) Layout {
	addressMap := PageUp(indexSize(text) + min(4*text+PageSize, 2*code))
	marks := code + PageUp(code/4) // they take about as much as the code
	return Layout{Code: code, Tables: addressMap + marks, Marks: addressMap, text: text}
}

// ErrFull says that a translation has no room for more.
var ErrFull = errors.New("it runs more code than the tracer has room for")

// A writer writes a translation into memory that running threads see.
type writer struct {
	agent.Writer
	place     Place
	routines  agent.Routines
	positions addressMap
	markCount *uint64
	// Beyond these, appending has moved the code or the marks out of the shared memory.
	codeRoom, markRoom int
}

func (w *writer) init(code, tables []byte, layout Layout, place Place) {
	w.place = place
	w.Bytes = code[:0:len(code)]
	w.positions = newAddressMap(tables[:layout.Marks], layout.text)
	w.markCount = (*uint64)(unsafe.Pointer(&tables[layout.Marks]))
	w.Marks = unsafe.Slice((*agent.Mark)(unsafe.Pointer(w.markCount)), (layout.Tables-layout.Marks)/8)[1:1]
	w.codeRoom = len(code)
	w.markRoom = cap(w.Marks)
	w.routines = w.Routines(func(r asm.Reg) { w.address(r, 0, 0) })
}

// publishMarks must come before anything leads to new code.
func (w *writer) publishMarks() error {
	if w.Len() > w.codeRoom || len(w.Marks) > w.markRoom || w.positions.full {
		return ErrFull
	}
	*w.markCount = uint64(len(w.Marks))
	return nil
}

// patchable pads the code so that the field of the jump or call that follows can be changed while
// it runs. For that it must lie within the 16 bytes that a processor fetches at once.
func (w *writer) patchable(opcodeSize int) {
	if room := 16 - (w.Len()+opcodeSize)%16; room < 4 {
		w.Nop(room)
	}
}

// A Cache is a translation of a text, which grows as threads ask for more.
type Cache struct {
	writer
	text     *Text
	thunks   map[offset]int // the positions that direct calls go to
	stubs    []stub
	waiting  []waiter
	unit     unit
	overflow error
}

// NewCache begins a translation in zeroed memory of the sizes that [Text.Layout] gives.
func (t *Text) NewCache(code, tables []byte, place Place) *Cache {
	c := &Cache{text: t, thunks: map[offset]int{}}
	c.init(code, tables, t.Layout(), place)
	if t.counting != nil {
		t.counting.addCache()
	}
	return c
}

// While an instruction has no translation that threads may use, its entry in the address map is not positive:
//
//	0                       nothing leads there
//	-1 - i                  branches lead to stubs[i]
//	unpublished - position  it is in the unit that is being written
const unpublished = -agent.MaxCode

// position returns where an instruction's translation is, or 0.
func (c *Cache) position(at offset) int { return positionIn(c.positions.get(at)) }

func positionIn(entry int32) int {
	if entry <= unpublished {
		return int(unpublished - entry)
	}
	return int(max(entry, 0))
}

// A stub stands in for an instruction that has no translation yet.
type stub struct {
	forJumps, forCalls int32 // positions, or 0
	lastWaiter         int32 // an index of [Cache.waiting] plus one, or 0
}

// A waiter is a branch that leads to a stub.
type waiter struct {
	field    int32
	previous int32
	call     bool
}

// stubOf returns the stub of an instruction that has no translation.
func (c *Cache) stubOf(at offset) *stub {
	entry := c.positions.entry(at)
	if *entry == 0 {
		push(&c.stubs, stub{})
		*entry = -int32(len(c.stubs))
	}
	return &c.stubs[-1-*entry]
}

// Growth returns the unused rest of each part of the memory that is filled from its start on.
func (w *writer) Growth() [3][]byte {
	marks := w.Marks[len(w.Marks):cap(w.Marks)]
	return [3][]byte{
		w.Bytes[w.Len():cap(w.Bytes)],
		unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(marks))), 8*len(marks)),
		w.positions.unused(),
	}
}

// push is append for a list that gets long. Growing by a quarter each time, append would allocate five times its size.
func push[T edge | stub | waiter](list *[]T, item T) {
	if len(*list) == cap(*list) {
		*list = slices.Grow(*list, len(*list))
	}
	*list = append(*list, item)
}
