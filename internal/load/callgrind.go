package load

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/callgrind"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/text"
)

// A callgrindPart is instructions of a callgrind file that are taken to be the binary's.
type callgrindPart struct {
	Loader
	*callgrind.Object
	bias uint64 // what their addresses have added
}

// callgrind places callgrind's counts.
func (l Loader) callgrind(path string, objects []*callgrind.Object) (profile.Trace, error) {
	parts, err := l.callgrindParts(path, objects)
	if err != nil {
		return profile.Trace{}, err
	}
	var trace profile.Trace
	for _, part := range parts {
		if fit, strays := part.check(); len(strays) > 0 {
			e := fileio.Errorf(path, "this is a trace of another build: %s of the jumps in %s are not in %s; for one, %#x is %s",
				text.Percent(float64(len(strays))/float64(fit+len(strays))), part.Path, l.Code.Path, strays[0], l.describe(strays[0]))
			e.Line = part.Insts[strays[0]+part.bias].Line
			return profile.Trace{}, e.Hint(recordAgain)
		}
		trace.Records = part.appendRecords(trace.Records)
		trace.Jumps, err = part.appendJumps(trace.Jumps, path)
		if err != nil {
			return profile.Trace{}, err
		}
	}
	return trace, nil
}

// callgrindParts finds the binary among the objects. The file holds no build ID, and
// the binary may have been renamed since, so it is the object whose jumps fit best.
// Its code outside .text is in the unnamed object.
func (l Loader) callgrindParts(path string, objects []*callgrind.Object) ([]callgrindPart, error) {
	var named, unnamed callgrindPart
	best := 0
	for _, o := range objects {
		part := callgrindPart{Loader: l, Object: o}
		if o.Path == callgrind.Unnamed {
			unnamed = part
			continue
		}
		fit, _ := part.check()
		score := 2 * fit // so that the name only breaks a tie
		if filepath.Base(o.Path) == filepath.Base(l.Code.Path) {
			score++
		}
		if score > best {
			named, best = part, score
		}
	}
	if best == 0 {
		return nil, fileio.Errorf(path, "found no code of %s among its %s", l.Code.Path, text.Plural(len(objects), "object")).
			Hint("%s; if a script starts the program, add --trace-children=yes", recordAgain)
	}
	bias, found, skipsPLT := named.loadBias()
	unnamed.bias = bias
	switch {
	case skipsPLT:
		return nil, fileio.Errorf(path, "found calls that bypass the PLT, so it was recorded without --skip-plt=no").Hint("%s", callgrind.Remedy)
	case unnamed.Object == nil:
	case found || !l.Code.PIC:
		return []callgrindPart{named, unnamed}, nil
	case l.hasOtherText():
		return nil, fileio.Errorf(path, "cannot tell where %s was loaded, which callgrind needs for code outside .text", l.Code.Path).
			Hint("record it with `pgogate trace`, or link it with -no-pie")
	}
	return []callgrindPart{named}, nil
}

// hasOtherText reports whether more than the linker's stubs lie outside .text.
func (l Loader) hasOtherText() bool {
	for _, s := range l.Code.Sections {
		if s.IsCode() && !slices.Contains([]string{".text", ".init", ".fini"}, s.Name) && !l.inPLT(s.Addr) {
			return true
		}
	}
	return false
}

func (l Loader) inPLT(addr uint64) bool {
	i := l.Code.FuncAt(addr)
	return i >= 0 && l.Code.Funcs[i].PLT
}

// each visits, in order, the instructions that lie in the binary, by link-time address.
// Where the binary has no instruction, in has no length.
func (p callgrindPart) each(visit func(addr uint64, in isa.Inst, counts *callgrind.Inst)) {
	for _, addr := range slices.Sorted(maps.Keys(p.Insts)) {
		if p.Path != callgrind.Unnamed || p.Code.Contains(addr-p.bias) {
			in, _ := p.Code.InstAt(addr - p.bias)
			visit(addr-p.bias, in, p.Insts[addr])
		}
	}
}

// check counts the taken conditional jumps that the binary has too, and lists the others.
func (p callgrindPart) check() (fit int, strays []uint64) {
	p.each(func(addr uint64, in isa.Inst, counts *callgrind.Inst) {
		next := addr + uint64(in.Len)
		for _, t := range counts.Targets {
			switch to := t.Addr - p.bias; {
			case !t.Conditional:
			case in.Kind == isa.CondJump && to == next+uint64(in.Rel):
				fit++
			case in.Len == 0 || to != addr && to != next: // valgrind makes loops of rep and lock
				strays = append(strays, addr)
			}
		}
	})
	return fit, strays
}

// loadBias learns where the binary was loaded from its direct calls into the unnamed object.
func (p callgrindPart) loadBias() (bias uint64, found, skipsPLT bool) {
	p.each(func(addr uint64, in isa.Inst, counts *callgrind.Inst) {
		if in.Kind != isa.Call || len(counts.Targets) == 0 {
			return
		}
		callee := in.TargetFrom(addr)
		i := slices.IndexFunc(counts.Targets, func(t callgrind.Target) bool {
			return (t.Object == callgrind.Unnamed || t.Object == p.Path) && (t.Addr-callee)%pageSize == 0
		})
		if i < 0 {
			skipsPLT = skipsPLT || p.inPLT(callee)
		} else if t := counts.Targets[i]; t.Object == callgrind.Unnamed {
			bias, found = t.Addr-callee, true
		}
	})
	return bias, found, skipsPLT
}

func (p callgrindPart) appendJumps(jumps profile.Jumps, path string) (_ profile.Jumps, err error) {
	p.each(func(addr uint64, in isa.Inst, counts *callgrind.Inst) {
		if in.Kind != isa.CondJump {
			return
		}
		j := profile.Jump{Addr: addr, Executed: counts.Executed, Taken: p.taken(addr, in, counts)}
		jumps = append(jumps, j)
		if j.Taken > j.Executed {
			e := fileio.Errorf(path, "the jump at %#x is taken %d times, want at most the %d that it ran", addr, j.Taken, j.Executed)
			e.Line = counts.Line
			err = cmp.Or(err, error(e.Hint("%s", callgrind.Remedy)))
		}
	})
	return jumps, err
}

// taken returns how often a conditional jump was taken.
func (p callgrindPart) taken(addr uint64, in isa.Inst, counts *callgrind.Inst) (taken uint64) {
	for _, t := range counts.Targets {
		// Running on into the next function is written as a call too.
		if t.Object != p.Path || t.Addr-p.bias != addr+uint64(in.Len) {
			taken += t.Count
		}
	}
	return taken
}

// appendRecords gives each instruction a straight run of its own, and each branch a record
// of how often it was taken. Callgrind does not say where returns and all indirect branches went.
func (p callgrindPart) appendRecords(records []branch.Record) []branch.Record {
	p.each(func(addr uint64, in isa.Inst, counts *callgrind.Inst) {
		run := branch.Record{From: branch.None, To: addr, End: addr, Count: counts.Executed}
		if !in.Kind.IsBranch() {
			// valgrind makes a loop of a rep prefix, and counts the instruction in each round.
			for _, t := range counts.Targets {
				if t.Object == p.Path && t.Addr-p.bias == addr {
					run.Count -= min(t.Count, run.Count)
				}
			}
			records = append(records, run)
			return
		}
		if in.Kind == isa.Call && in.Rel == 0 {
			// 32-bit code calls the next instruction, a pop, to learn its address. That is no branch,
			// and valgrind counts the two as one instruction.
			if next := addr + uint64(in.Len); p.Insts[next+p.bias] == nil {
				run.End = next
			}
			records = append(records, run)
			return
		}
		taken := branch.Record{From: addr, End: branch.None, Count: counts.Executed, Foreign: branch.To}
		if in.Kind.IsDirect() {
			taken.To, taken.Foreign = in.TargetFrom(addr), 0
		}
		if in.Kind == isa.CondJump {
			taken.Count = p.taken(addr, in, counts)
		}
		records = append(records, run, taken)
	})
	return records
}
