package elfbin

import (
	"bytes"
	"debug/elf"
	"strings"
)

// HotText returns the addresses of the functions that GCC placed as hot, and whether
// the linker has left a way to tell.
//
// GCC puts them in .text.hot. Where that is no section of the output, GNU ld and gold
// merge in this order: code that never ran, start-up code such as main, hot code, and then
// plain .text, which begins with the C library's and GCC's start files. lld and mold keep no such order.
func (f *File) HotText() (hot Range, known bool) {
	if s := f.Section(".text.hot"); s != nil {
		return Range{s.Addr, s.Addr + s.Size}, true
	}
	if f.Section(".text.startup") != nil || f.Section(".text.unlikely") != nil {
		return Range{}, true
	}
	text := f.Section(".text")
	comment, _ := f.Data(f.Section(".comment")) // a damaged comment just names no linker
	if text == nil || f.Stripped() || f.Bolted() || bytes.Contains(comment, []byte("LLD")) || bytes.Contains(comment, []byte("mold")) {
		return Range{}, false
	}
	hot = Range{text.Addr, text.Addr + text.Size}
	for _, s := range f.symbols.All() {
		if (s.Name == "_start" || s.Name == "deregister_tm_clones") && s.Type != elf.STT_OBJECT && text.Contains(s.Addr) {
			hot.End = min(hot.End, s.Addr)
			known = true
		}
	}
	for i := range f.Funcs {
		fn := &f.Funcs[i]
		if text.Contains(fn.Addr) && fn.Addr < hot.End && (fn.Part || IsStartUp(fn.Name)) {
			hot.Start = min(fn.End(), hot.End)
		}
	}
	return hot, known
}

// IsStartUp reports whether a function runs only as the program starts or ends. GCC does
// not place such a one as hot, whatever its counts.
func IsStartUp(name string) bool {
	return name == "main" || strings.HasPrefix(name, "_GLOBAL__sub_") || strings.HasPrefix(name, "_sub_I_") ||
		strings.Contains(name, "__static_initialization_and_destruction")
}
