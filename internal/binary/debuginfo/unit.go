package debuginfo

import (
	"debug/dwarf"
	"errors"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/pgogate/pgogate/internal/parallel"
)

// A Location is a place in the source.
type Location struct {
	Symbol                      string // the function it lies in; mangled where the language mangles
	File                        string // empty if unknown
	Line, Column, Discriminator int
}

// Stack returns where the instruction at addr comes from: first its own line, then the call
// that each function was inlined at, out to the real function. Where the DWARF says nothing
// of addr, the stack is one empty location.
func (info *Info) Stack(addr uint64) []Location {
	if u := info.unitAt(addr); u != nil {
		return u.load().stack(addr)
	}
	return []Location{{}}
}

// unitSource holds one compilation unit's line table and tree of inlined calls.
type unitSource struct {
	info      *Info
	files     []*dwarf.LineFile
	rows      []lineRow
	rowSpans  []span
	scopes    []scope
	funcSpans []span                         // of the scopes that are real functions
	names     map[dwarf.Offset]func() string // shared by all copies of a function
}

type lineRow struct {
	file                        *dwarf.LineFile
	line, column, discriminator int32
}

// A scope is a function's code, real or inlined.
type scope struct {
	entry   dwarf.Offset
	name    func() string
	call    lineRow // where it was inlined, but for the file
	file    int32   // of call, as an index in the unit's files
	inlined []span  // of the scopes directly inside it
}

func (info *Info) readUnit(entry *dwarf.Entry) *unitSource {
	u := &unitSource{info: info, names: map[dwarf.Offset]func() string{}}
	halves := []func(*dwarf.Entry) error{u.readLines, u.readScopes}
	parallel.For(len(halves), func(i int) {
		info.try(func() error { return halves[i](entry) })
	})
	sortSpans(u.rowSpans)
	sortSpans(u.funcSpans)
	for _, s := range u.scopes {
		sortSpans(s.inlined)
	}
	return u
}

func (u *unitSource) readLines(entry *dwarf.Entry) error {
	r, err := u.info.data.LineReader(entry)
	if r == nil {
		return err
	}
	var row dwarf.LineEntry
	previous := dwarf.LineEntry{EndSequence: true}
	discarded := false
	for {
		err = r.Next(&row)
		if err != nil {
			break
		}
		if previous.EndSequence {
			discarded = row.Address <= 1
		} else if row.Address > previous.Address && !discarded {
			u.rowSpans = append(u.rowSpans, span{previous.Address, row.Address, len(u.rows)})
			u.rows = append(u.rows, lineRow{previous.File, int32(previous.Line), int32(previous.Column), int32(previous.Discriminator)})
		}
		previous = row
	}
	u.files = r.Files()
	mendPaths(u.files, entry)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// mendPaths completes the file names of DWARF 5, where debug/dwarf leaves a relative
// folder relative, and puts the unit's folder before its absolute name.
func mendPaths(files []*dwarf.LineFile, unit *dwarf.Entry) {
	dir, _ := unit.Val(dwarf.AttrCompDir).(string)
	name, _ := unit.Val(dwarf.AttrName).(string)
	for _, f := range files {
		switch {
		case f == nil:
		case path.IsAbs(name) && f.Name == path.Join(dir, name):
			f.Name = path.Clean(name)
		case !path.IsAbs(f.Name) && !strings.HasPrefix(f.Name, dir+"/"):
			f.Name = path.Join(dir, f.Name)
		}
	}
}

func (u *unitSource) readScopes(entry *dwarf.Entry) error {
	r := u.info.data.Reader()
	r.Seek(entry.Offset)
	for open := []int{-1}; ; { // for each level of the tree, the scope that it lies in
		e, err := r.Next()
		if e == nil || err != nil {
			return err
		}
		if e.Tag == 0 {
			open = open[:len(open)-1]
		} else {
			inner := u.addScope(e, open[len(open)-1])
			if e.Children {
				open = append(open, inner)
			}
		}
		if len(open) <= 1 {
			return nil
		}
	}
}

// addScope records e if it is a function's code, and returns the scope of its children.
func (u *unitSource) addScope(e *dwarf.Entry, outer int) int {
	index := len(u.scopes)
	s := scope{entry: e.Offset}
	switch {
	case e.Tag == dwarf.TagSubprogram && (e.Val(dwarf.AttrLowpc) != nil || e.Val(dwarf.AttrRanges) != nil):
		u.funcSpans = u.info.appendSpans(u.funcSpans, e, index)
	case e.Tag == dwarf.TagInlinedSubroutine && outer >= 0:
		u.scopes[outer].inlined = u.info.appendSpans(u.scopes[outer].inlined, e, index)
		number := func(attr dwarf.Attr) int32 {
			n, _ := e.Val(attr).(int64)
			return int32(n)
		}
		s.call = lineRow{line: number(dwarf.AttrCallLine), column: number(dwarf.AttrCallColumn)}
		s.file = number(dwarf.AttrCallFile)
	default:
		return outer
	}
	s.name = u.namer(e)
	u.scopes = append(u.scopes, s)
	return index
}

// namer returns a function that looks an entry's name up when it is first needed.
func (u *unitSource) namer(e *dwarf.Entry) func() string {
	offset, inlined := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
	if !inlined {
		offset = e.Offset
	}
	if u.names[offset] == nil {
		u.names[offset] = sync.OnceValue(func() string {
			r := u.info.data.Reader()
			return u.info.functionName(r, u.info.entryAt(r, offset))
		})
	}
	return u.names[offset]
}

// scopesAt returns the functions whose code is at addr, outermost first.
func (u *unitSource) scopesAt(addr uint64) (path []*scope) {
	for i := ownerAt(u.funcSpans, addr); i >= 0; i = ownerAt(u.scopes[i].inlined, addr) {
		path = append(path, &u.scopes[i])
	}
	return path
}

func (u *unitSource) stack(addr uint64) []Location {
	var row lineRow
	if i := ownerAt(u.rowSpans, addr); i >= 0 {
		row = u.rows[i]
	}
	path := u.scopesAt(addr)
	if len(path) == 0 {
		return []Location{u.location("", row)}
	}
	stack := make([]Location, len(path))
	for i := range stack {
		s := path[len(path)-1-i]
		stack[i] = u.location(s.name(), row)
		row = s.call
		if s.file >= 0 && int(s.file) < len(u.files) {
			row.file = u.files[s.file]
		}
	}
	return stack
}

func (u *unitSource) location(symbol string, row lineRow) Location {
	at := Location{Symbol: symbol, Line: int(row.line), Column: int(row.column), Discriminator: int(row.discriminator)}
	if row.file != nil {
		at.File = row.file.Name
	}
	return at
}
