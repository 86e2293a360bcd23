package follow

import (
	"slices"

	"github.com/pgogate/pgogate/internal/follow/source"
)

// A lineMap says where the lines of an old function are now.
type lineMap struct {
	was *source.Func
	own destination
	// helpers holds the new functions that it calls. One that is not made of its lines has none of them.
	helpers []destination
}

// A destination is a function of the new source, with the old lines that it has.
type destination struct {
	fn    *source.Func
	lines map[int]int  // the new number, by the old one
	same  map[int]bool // the old lines whose code has not changed
}

// A spot is a line of the new source. In a helper, via is the line that calls the helper.
type spot struct {
	fn        *source.Func
	line, via int
}

// likeLine is the share of their tokens that two lines must have in common. A line whose every name has changed keeps about half.
const likeLine = 0.5

func newDestination(was []source.Line, fn *source.Func, is []source.Line) destination {
	d := destination{fn, map[int]int{}, map[int]bool{}}
	for i, j := range align(linePieces(was), linePieces(is), likeLine) {
		// With //line directives, several lines may have one number.
		if known, seen := d.lines[was[i].Number]; !seen || is[j].Number < known {
			d.lines[was[i].Number] = is[j].Number
			d.same[was[i].Number] = slices.Equal(was[i].Tokens, is[j].Tokens)
		}
	}
	return d
}

func (p *pairing) mapLines(was, is *source.Func) *lineMap {
	m := &lineMap{was: was, own: newDestination(was.Lines(), is, is.Lines())}
	m.own.lines[was.Start], m.own.same[was.Start] = is.Start, true
	changed := slices.DeleteFunc(slices.Clone(was.Lines()), func(l source.Line) bool { return m.own.same[l.Number] })
	if len(changed) == 0 {
		return m
	}
	for _, fn := range p.differences().new {
		if fn == is || !fn.HasBody || !beganToCall(was, is, fn) || p.isSuccessorOfCallee(fn, was) {
			continue
		}
		body := fn.Lines()
		if len(body) > 1 {
			body = body[1:]
		}
		helper := newDestination(changed, fn, body)
		if !helper.isMadeOf(changed, body) {
			helper = destination{fn: fn}
		}
		m.helpers = append(m.helpers, helper)
	}
	return m
}

// beganToCall reports whether a function has a call that can be of a new one, and had none of that name before.
func beganToCall(was, is, callee *source.Func) bool {
	byNameAlone := callee.Receiver == "" && callee.File.Package == is.File.Package
	fits := func(call source.Call) bool {
		return call.Name == callee.OwnName && (call.Form == source.OfName) == byNameAlone
	}
	return slices.ContainsFunc(is.Calls, fits) && !slices.ContainsFunc(was.Calls, fits)
}

// isSuccessorOfCallee reports whether a new function is one that a caller has always called, under a new name.
func (p *pairing) isSuccessorOfCallee(fn, caller *source.Func) bool {
	return slices.ContainsFunc(p.differences().gone, func(gone *source.Func) bool {
		return len(caller.LinesCalling(gone.OwnName)) > 0 && p.successor(gone) == fn
	})
}

// isMadeOf reports whether at least half of a function's body is code that came from some old lines.
func (d destination) isMadeOf(old, body []source.Line) bool {
	size := func(lines []source.Line, counts func(source.Line) bool) (tokens int) {
		for _, line := range lines {
			if counts(line) {
				tokens += len(line.Tokens)
			}
		}
		return tokens
	}
	moved := size(old, func(l source.Line) bool { return d.lines[l.Number] != 0 })
	return 2*moved >= size(body, func(source.Line) bool { return true })
}

// find returns where an old line is now. If the profile has a call there, it takes the callee's old name and its new one.
func (m *lineMap) find(line int, was, is string) (spot, bool) {
	if m.was.CallsAt(line, was) {
		return m.findCall(line, was, is)
	}
	if !m.own.same[line] {
		for _, helper := range m.helpers {
			if helper.same[line] || helper.lines[line] != 0 && !m.isPlainLine(m.own.lines[line], helper) {
				return m.inHelper(helper, line, helper.lines[line])
			}
		}
	}
	return spot{fn: m.own.fn, line: m.own.lines[line]}, m.own.lines[line] != 0
}

// isPlainLine reports whether a new line exists, and is not the helper's call, which may look like what it replaced.
func (m *lineMap) isPlainLine(line int, helper destination) bool {
	return line != 0 && !m.own.fn.CallsAt(line, helper.fn.OwnName)
}

// findCall is find for a line that names its callee, which the new line must do too.
func (m *lineMap) findCall(line int, was, is string) (spot, bool) {
	if m.own.fn.CallsAt(m.own.lines[line], is) {
		return spot{fn: m.own.fn, line: m.own.lines[line]}, true
	}
	for _, helper := range m.helpers {
		if helper.fn.CallsAt(helper.lines[line], is) {
			return m.inHelper(helper, line, helper.lines[line])
		}
	}

	// The line was rewritten or wrapped. If as many such calls are left over on both sides, they go in order.
	news := m.own.fn.LinesCalling(is)
	olds := slices.DeleteFunc(m.was.LinesCalling(was), func(old int) bool {
		i := slices.Index(news, m.own.lines[old])
		if i >= 0 {
			news = slices.Delete(news, i, i+1)
		}
		return i >= 0
	})
	if i := slices.Index(olds, line); i >= 0 && len(olds) == len(news) {
		return spot{fn: m.own.fn, line: news[i]}, true
	}
	callers := slices.DeleteFunc(slices.Clone(m.helpers), func(helper destination) bool { return len(helper.fn.LinesCalling(is)) == 0 })
	if len(news) == 0 && len(callers) == 1 && len(callers[0].fn.LinesCalling(is)) == 1 {
		return m.inHelper(callers[0], line, callers[0].fn.LinesCalling(is)[0])
	}
	return spot{}, false
}

// inHelper returns a line of a helper. Of several calls of the helper, it takes the one that lies where the old line did.
func (m *lineMap) inHelper(helper destination, old, line int) (spot, bool) {
	calls := m.own.fn.LinesCalling(helper.fn.OwnName)
	if len(calls) > 1 {
		calls = slices.DeleteFunc(calls, func(call int) bool {
			for was, is := range m.own.lines {
				if m.own.same[was] && len(m.was.TokensAt(was)) > 1 && (was < old) != (is < call) {
					return true
				}
			}
			return false
		})
	}
	if len(calls) != 1 {
		return spot{}, false
	}
	return spot{helper.fn, line, calls[0]}, true
}
