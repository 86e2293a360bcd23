package elfbin

import (
	"bytes"
	"slices"
	"strings"
)

// A compiler with a profile puts hot functions in .text.hot, and those that never ran in .text.unlikely.
// Where those are no sections of the output, the linker decides what can be seen of them:
//
//   - GNU ld and gold merge them in this order: code that never ran, start-up code such as main,
//     hot code, and then plain .text, which begins with the C library's and GCC's start files.
//   - lld merges them in no order. But it moves code ahead of the start files if clang or rustc
//     has counted the calls between it, or if an ordering file names it.

// startFileBytes bounds the code of the start files, from _start to the end of crtbegin.o. It is
// about 230 bytes on x86-64, and 300 on AArch64.
const startFileBytes = 384

// HotText returns the addresses of the functions that the compiler placed as hot, and whether
// the linker has left a way to tell.
func (f *File) HotText() (hot Range, known bool) {
	if f.Bolted() {
		return Range{}, false
	}
	if s := f.Section(".text.hot"); s != nil {
		return Range{s.Addr, s.Addr + s.Size}, true
	}
	if f.keepsTextApart() {
		return Range{}, true
	}
	hot, known = f.leadingText()
	if !known || f.Stripped() || !f.GroupsText() {
		return Range{}, false
	}
	for i := range f.Funcs {
		if fn := &f.Funcs[i]; hot.Contains(fn.Addr) && (fn.Part || IsStartUp(fn.Name)) {
			hot.Start = min(fn.End(), hot.End)
		}
	}
	return hot, true
}

// ApartText returns the code that was set apart from plain .text, and whether that shows at all.
func (f *File) ApartText() (apart Ranges, known bool) {
	if !f.keepsTextApart() || f.Bolted() {
		leading, known := f.leadingText()
		return Ranges{leading}, known
	}
	for _, name := range textPrefixes {
		if s := f.Section(name); s != nil {
			apart = append(apart, Range{s.Addr, s.Addr + s.Size})
		}
	}
	return apart, true
}

var textPrefixes = []string{".text.hot", ".text.unlikely", ".text.startup"}

func (f *File) keepsTextApart() bool {
	return f.findSection(func(s *Section) bool { return slices.Contains(textPrefixes, s.Name) }) != nil
}

// GroupsText reports whether the linker keeps hot code together, and cold code too. Packaging may
// remove a linker's name, but only GNU's two put .text between .init and .fini.
func (f *File) GroupsText() bool {
	if f.keepsTextApart() {
		return true
	}
	first, text, last := f.Section(".init"), f.Section(".text"), f.Section(".fini")
	comment := f.Remarks(".comment")
	named := bytes.Contains(comment, []byte("LLD")) || bytes.Contains(comment, []byte("mold"))
	return !named && first != nil && text != nil && last != nil && first.Addr < text.Addr && text.Addr < last.Addr
}

// leadingText returns the part of .text that lies before the start files, and whether they were found.
func (f *File) leadingText() (leading Range, known bool) {
	text := f.Section(".text")
	if text == nil || f.Bolted() {
		return Range{}, false
	}
	// Every program and library that has GCC's crtbegin.o lists a function of it among its destructors.
	// Without that one, the entry point is in the start files too.
	marker, known := f.startFileDestructor()
	if i := f.FuncAt(f.Entry); !known && i >= 0 && f.Funcs[i].Name == "_start" {
		marker, known = f.Entry, true
	}
	if !known || !text.Contains(marker) {
		return Range{}, false
	}
	leading = Range{text.Addr, marker - min(startFileBytes, marker-text.Addr)}
	for i := f.FuncAt(marker); i >= 0 && f.Funcs[i].Addr >= marker-min(startFileBytes, marker); i-- {
		if fn := &f.Funcs[i]; fn.Name == "_start" || fn.Name == "deregister_tm_clones" || fn.Addr == f.Entry {
			leading.End = max(text.Addr, fn.Addr)
		}
	}
	return leading, true
}

// startFileDestructor returns the address of crtbegin.o's entry in .fini_array. Without symbols
// it is the only one, or the one that has no unwind entry.
func (f *File) startFileDestructor() (addr uint64, found bool) {
	entries := f.pointersIn(".fini_array")
	for _, addr := range entries {
		_, hasFrame := f.FrameAt(addr)
		named := f.FuncAt(addr) >= 0 && f.Funcs[f.FuncAt(addr)].Name == "__do_global_dtors_aux"
		if named || f.Stripped() && (!hasFrame || len(entries) == 1) {
			return addr, true
		}
	}
	return 0, false
}

// Constructors returns the addresses of the functions that the loader calls before main.
func (f *File) Constructors() []uint64 { return f.pointersIn(".init_array") }

// pointersIn reads a section of pointers. One that is absent or damaged holds none.
func (f *File) pointersIn(name string) (pointers []uint64) {
	array := f.Section(name)
	if array == nil {
		return nil
	}
	c, _ := f.Cursor(array)
	for c.Left() >= f.WordSize() {
		pointers = append(pointers, c.Word(f.WordSize()))
	}
	// lld writes the pointers of a position-independent file only into relocations.
	if slices.Contains(pointers, 0) {
		relocations, _ := f.Relocations(f.Section(".rela.dyn"))
		for r := range relocations {
			if i := (r.Addr - array.Addr) / uint64(f.WordSize()); i < uint64(len(pointers)) {
				pointers[i] = uint64(r.Addend)
			}
		}
	}
	return pointers
}

// IsStartUp reports whether a function runs only as the program starts or ends. GCC does
// not place such a one as hot, whatever its counts.
func IsStartUp(name string) bool {
	return name == "main" || strings.HasPrefix(name, "_GLOBAL__sub_") || strings.HasPrefix(name, "_sub_I_") ||
		strings.HasPrefix(name, "__cxx_global_") ||
		strings.Contains(name, "__static_initialization_and_destruction")
}
