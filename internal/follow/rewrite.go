package follow

import (
	"go/types"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/follow/source"
)

// rewrite carries the moves out. It changes lines and functions, and no sample.
func (f *follower) rewrite() {
	helpers := map[string]*profile.Function{}
	rewritten := make([][]profile.Line, len(f.profile.Location))
	for i, location := range f.profile.Location {
		for j, line := range location.Line {
			rewritten[i] = append(rewritten[i], f.rewriteLine(line, f.index.calleesOf(location, j), helpers)...)
		}
	}
	for i, location := range f.profile.Location {
		location.Line = rewritten[i]
	}
	for fn, m := range f.moves {
		*fn = m.to
	}
}

// rewriteLine returns the frames that stand for one, innermost first. A line that has moved into a helper
// becomes two, as if the helper had been inlined, so that the helper's call is as hot as its body.
func (f *follower) rewriteLine(line profile.Line, callees []*profile.Function, helpers map[string]*profile.Function) []profile.Line {
	m := f.moves[line.Function]
	offset := int(line.Line - m.from.StartLine)
	to, found := f.newSpot(m, offset, callees)
	var helper *profile.Function
	if found && to.via != 0 {
		helper = f.helperEntry(m, to.fn, helpers)
		found = helper != nil
	}
	switch {
	case !found:
		for _, callee := range callees {
			f.lost[counts.Call{Caller: m.to.Name, Callee: f.moves[callee].to.Name, Offset: offset}] = true
		}
		line.Line = m.to.StartLine + int64(offset)
	case helper != nil:
		m.helper = helper.Name
		return []profile.Line{{Function: helper, Line: int64(to.line)}, {Function: line.Function, Line: int64(to.via)}}
	default:
		line.Line = int64(to.line)
		m.shifted = m.shifted || len(callees) > 0 && line.Line-m.to.StartLine != int64(offset)
	}
	return []profile.Line{line}
}

// newSpot returns the line of the followed profile for a line of the recorded one.
func (f *follower) newSpot(m *move, offset int, callees []*profile.Function) (spot, bool) {
	// The implementations of an interface's method have one name, so any callee that the source names will do.
	var was, is string
	for _, callee := range callees {
		if name := calledAs(callee.Name); !isImplicit(callee.Name) && (was == "" || m.lines != nil && m.was.fn.CallsAt(m.was.start+offset, name)) {
			was, is = name, calledAs(f.moves[callee].to.Name)
		}
	}
	if m.lines != nil && (was == "" || f.mayCall(m.was.fn, m.was.start+offset, was)) {
		return m.lines.find(m.was.start+offset, was, is)
	}

	// The profile is older than the old source here, or was followed and then left behind again.
	// A call that the function makes on just one line can still be found.
	line := int(m.to.StartLine) + offset
	if m.is != nil && m.was.part == "" && is != "" {
		shift := int(m.to.StartLine) - m.is.Start
		if lines := m.is.LinesCalling(is); len(lines) == 1 && !f.mayCall(m.is, line-shift, is) {
			line = lines[0] + shift
		}
	}
	return spot{line: line}, true
}

// mayCall reports whether a line can be where a function calls one of some name.
func (f *follower) mayCall(fn *source.Func, line int, callee string) bool {
	return slices.ContainsFunc(fn.Calls, func(call source.Call) bool {
		isUnknown := f.hidesCallee(fn, call)
		if call.Deferred { // which is made on any line that returns
			return call.Name == callee || isUnknown && returnsAt(fn, line)
		}
		return call.Line == line && (call.Name == callee || isUnknown)
	})
}

func returnsAt(fn *source.Func, line int) bool {
	lines := fn.Lines()
	return slices.Contains(fn.TokensAt(line), "return") || line == lines[len(lines)-1].Number
}

// hidesCallee reports whether a call may be of a function value.
func (f *follower) hidesCallee(fn *source.Func, call source.Call) bool {
	switch call.Form {
	case source.OfName:
		return types.Universe.Lookup(call.Name) == nil && fn.File.Package.Func(call.Name, "") == nil
	case source.OfMember, source.OfImport:
		return !f.index.calledNames[call.Name]
	}
	return true
}

// isImplicit reports whether a function is one that the compiler may call where the source shows no call.
func isImplicit(full string) bool {
	pkg := parseName(full).pkg
	return pkg == "" || pkg == "runtime" || strings.HasPrefix(pkg, "internal/") || strings.HasPrefix(pkg, "type:")
}

// helperEntry returns the profile's entry for a helper of a function, which it adds if it is new. It is nil if the helper's name is not sure.
func (f *follower) helperEntry(m *move, helper *source.Func, entries map[string]*profile.Function) *profile.Function {
	var arguments source.Shapes
	was := m.was.fn.Declared()
	if was.Receiver != "" && was.Generic && helper.Receiver == m.is.Declared().Receiver {
		arguments = source.ShapesIn(m.from.Name)
	} else if helper.Generic {
		was = helper // which has no old instances, and takes its only new one
	}
	arguments, sure := f.pairingOf(m.was.fn).typeArguments(arguments, was, helper)
	name := packagePrefix(helper) + helper.NameWith(arguments)
	if sure && entries[name] == nil {
		var lastID uint64
		for _, fn := range f.profile.Function {
			lastID = max(lastID, fn.ID)
		}
		entries[name] = &profile.Function{
			ID: lastID + 1, Name: name, SystemName: name, StartLine: int64(helper.Start),
			Filename: newFilename(m.from.Filename, m.was.fn.File, helper.File),
		}
		f.profile.Function = append(f.profile.Function, entries[name])
	}
	return entries[name]
}
