package gobin

import (
	"strings"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/symbol"
)

// Inlines reports whether anything at all was inlined in the program.
func (p *Program) Inlines() bool {
	var b body
	for i := range p.count {
		if len(b.load(p.function(i)).frames) > 1 {
			return true
		}
	}
	return false
}

// BeyondBudget returns a function that only a profile can have got inlined, and the one that it
// was inlined into. Both are empty if the program shows none.
//
// Without a profile, the compiler inlines a function that costs up to 80, and a call that stays a
// call costs 57. So a function with two such calls is too costly. Closures have a larger budget, and
// calls into the runtime may be the compiler's own, which cost nothing. A call of a parameter is
// cheap too, and may have become a direct one, so only calls within one package count.
func (p *Program) BeyondBudget() (callee, caller string) {
	var b body
	inlined := map[uint32]bool{} // by the offset of the name
	for i := range p.count {
		for _, f := range b.load(p.function(i)).frames[1:] {
			inlined[f.name] = true
		}
	}
	for i := range p.count {
		if b.load(p.function(i)); len(b.frames) > 1 {
			if callee := b.withTwoCalls(inlined); callee != "" {
				return callee, p.name(b.frames[0].name)
			}
		}
	}
	return "", ""
}

// withTwoCalls returns a function that is inlined into the body, and calls two that are inlined nowhere.
func (b *body) withTwoCalls(inlined map[uint32]bool) (found string) {
	calls := make([]int, len(b.frames))
	b.eachTransfer(0, b.size, func(offset uint32, target uint64, isJump bool) {
		i := b.frameAt(offset)
		callee, known := b.functionAt(target)
		if i == 0 || isJump || !known || callee.isAssembly() || inlined[callee.field(nameAt)] {
			return
		}
		from, to := b.name(b.frames[i].name), b.name(callee.field(nameAt))
		pkg, _ := symbol.SplitGo(from)
		if pkg == "runtime" || !strings.HasPrefix(to, pkg+".") || isClosure(from) || isClosure(to) {
			return
		}
		if calls[i]++; calls[i] == 2 {
			found = from
		}
	})
	return found
}

func isClosure(name string) bool {
	_, ok := symbol.GoClosure(name)
	return ok
}

// A StackFrame is the room on the stack that a function takes.
type StackFrame struct {
	Size int // in bytes
	// Inlined is the part of it that is known to hold the variables of inlined functions, and
	// Holder the function whose variable lies first in that part.
	Inlined int
	Holder  string
}

// StackFrames returns the frames of those wanted functions that have code of their own. A function
// is also wanted if one that was inlined into it is.
func (p *Program) StackFrames(wanted func(name string) bool) map[string]StackFrame {
	frames := map[string]StackFrame{}
	var b body
	var depths pcTable
	for i := range p.count {
		b.load(p.function(i))
		isWanted := false
		for _, f := range b.frames {
			isWanted = isWanted || wanted(p.name(f.name))
		}
		if !isWanted || b.frames[0].wrapper {
			continue
		}
		var frame StackFrame
		depths = b.table(depths, b.field(stackTableAt))
		for _, s := range depths {
			frame.Size = max(frame.Size, int(s.value))
		}
		frame.Inlined, frame.Holder = b.inlinedVariables(frame.Size)
		frames[p.name(b.frames[0].name)] = frame
	}
	return frames
}

// inlinedVariables returns how many bytes of the frame hold variables of inlined functions.
//
// Code takes the address of a large variable, if only to clear it. Inlined code may also take one
// in the middle of the function's own array, so only what lies below all of the function's own counts.
func (b *body) inlinedVariables(size int) (bytes int, holder string) {
	lowestOwn, lowestInlined := size, size
	code := b.file.Bytes(b.addr, uint64(b.size))
	var in isa.Inst
	for at := 0; at < len(code) && b.file.Arch.DecodeInto(&in, code[at:]) > 0; at += int(in.Len) {
		offset, taken := b.file.Arch.StackAddress(code[at:])
		switch i := b.frameAt(uint32(at)); {
		case !taken || offset < 0: // the check for room on the stack looks below it
		case i == 0:
			lowestOwn = min(lowestOwn, offset)
		case offset < lowestInlined:
			lowestInlined, holder = offset, b.name(b.frames[i].name)
		}
	}
	return max(0, lowestOwn-lowestInlined), holder
}
