package load

import (
	"math/bits"
	"slices"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/format/pin"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/radix"
	"github.com/pgogate/pgogate/internal/text"
)

// A Trace is the counts of a run, and what is amiss with them.
type Trace struct {
	Run    profile.Trace
	Stamps []stamp.Stamp
	// Warnings decodes the functions that ran. That costs less once a profile has decoded most of them.
	Warnings func() []string
}

// Trace reads files of any format that has the counts of conditional jumps, and adds them up.
func (l Loader) Trace(paths []string) (Trace, error) {
	var sum jumpSum
	var trace Trace
	onlyJumps := false
	profiles := l.newProfileSum()
	err := each(paths, func(f *fileio.File) error {
		if format.Holds(f) != format.Jumps {
			return profiles.add(f, "a trace (Pin, callgrind, perf.data, pre-aggregated, fdata or YAML)")
		}
		part, err := l.jumps(f)
		if err != nil {
			return err
		}
		onlyJumps = onlyJumps || part.Run.Records == nil
		trace.add(part)
		return sum.add(f.Path, part.Run.Jumps)
	})
	if err != nil {
		return Trace{}, err
	}
	traced := sum.jumps
	trace.Warnings = func() []string { return l.undecodableJumps(traced) }
	if len(profiles.paths) > 0 {
		recorded, err := profiles.trace()
		if err != nil {
			return Trace{}, err
		}
		if err := sum.add(label(profiles.paths), recorded.Run.Jumps); err != nil {
			return Trace{}, err
		}
		trace.add(recorded)
		trace.Warnings = func() []string { return append(l.undecodableJumps(traced), recorded.Warnings()...) }
	}
	trace.Run.Jumps = sum.jumps
	if onlyJumps {
		trace.Run.Records = nil
	}
	return trace, nil
}

// add takes over all of a part but its jumps, which need adding up.
func (t *Trace) add(part Trace) {
	if t.Run.Records == nil {
		t.Run.Records = part.Run.Records // which spares a copy
	} else {
		t.Run.Records = append(t.Run.Records, part.Run.Records...)
	}
	t.Run.Sampled = t.Run.Sampled || part.Run.Sampled
	t.Stamps = append(t.Stamps, part.Stamps...)
}

type jumpSum struct {
	jumps profile.Jumps
	total uint64
}

// add adds one file's jumps, of which at least one must have run. It takes the slice over.
func (s *jumpSum) add(path string, jumps profile.Jumps) error {
	before := s.total
	for _, j := range jumps {
		var carry uint64
		s.total, carry = bits.Add64(s.total, j.Executed, 0)
		if carry != 0 {
			return fileio.Errorf(path, "the traces' counts add up to more than 2^64-1").Hint("a counter is corrupt: record the trace again")
		}
	}
	if s.total == before {
		return fileio.Errorf(path, "the trace is empty: no conditional jump of the binary ran").Hint("check that the traced run did some work")
	}
	ran := slices.DeleteFunc(append(jumps, s.jumps...), func(j profile.Jump) bool { return j.Executed == 0 })
	s.jumps = radix.Merge(ran, func(j profile.Jump) uint64 { return j.Addr }, func(sum *profile.Jump, j profile.Jump) {
		sum.Executed += j.Executed
		sum.Taken += j.Taken
	})
	return nil
}

// jumps reads a file of counts by instruction, and finds those instructions in the binary.
func (l Loader) jumps(f *fileio.File) (Trace, error) {
	read, err := format.ReadJumps(f)
	switch {
	case err != nil:
		return Trace{}, err
	case read.Pin != nil:
		return l.pin(f.Path, read.Pin)
	}
	run, err := l.callgrind(f.Path, read.Callgrind)
	return Trace{Run: run}, err
}

// pin places a Pin trace. Every one of its addresses must be a conditional jump,
// since a trace of a nearly identical build gets all but a few of them right.
func (l Loader) pin(path string, trace *pin.Trace) (Trace, error) {
	if err := stamp.Check(trace.Stamps, l.Code.File, "trace"); err != nil {
		return Trace{}, err
	}
	low, _ := l.Code.Span()
	start := low & pin.PageMask // of the image, from which the offsets count
	rows := trace.Jumps
	for _, row := range trace.Beyond {
		// Whatever the header says, no other object can lie in the binary's code.
		if l.Code.FuncAt(start+row.Offset) >= 0 {
			rows = append(rows, row)
		}
	}
	jumps := make(profile.Jumps, len(rows))
	var strays []pin.Jump
	for i, row := range rows {
		jumps[i] = profile.Jump{Addr: start + row.Offset, Executed: row.Executed, Taken: row.Taken}
		if in, ok := l.Code.InstAt(jumps[i].Addr); !ok || in.Kind != isa.CondJump {
			strays = append(strays, row)
		}
	}
	if len(strays) > 0 {
		addr := start + strays[0].Offset
		e := fileio.Errorf(path, "this is a trace of another build: %d of its %d addresses (%s) are not conditional jumps in %s; for one, %#x is %s",
			len(strays), len(rows), text.Percent(float64(len(strays))/float64(len(rows))), l.Code.Path, addr, l.describe(addr))
		e.Line = strays[0].Line
		return Trace{}, e.Hint(recordAgain)
	}
	return Trace{Run: profile.Trace{Jumps: jumps}, Stamps: trace.Stamps}, nil
}

// describe says what the binary has at addr.
func (l Loader) describe(addr uint64) string {
	i := l.Code.FuncAt(addr)
	if i < 0 {
		return "outside its code"
	}
	fn := l.Code.Func(i)
	if inst := fn.Find(addr); inst >= 0 {
		return fileio.Quote(l.Code.Arch.Disassemble(fn.Bytes(inst), addr))
	}
	return "not the start of an instruction"
}

// A SamplesError says that what was given as a trace holds plain samples.
type SamplesError struct{ error }

func (e SamplesError) Unwrap() error { return e.error }

// trace returns the jumps of a branch profile that stands in for a trace.
func (s *profileSum) trace() (Trace, error) {
	p, err := s.attach()
	if err != nil {
		return Trace{}, err
	}
	const remedy = "pass it as --profile, and record a trace with `pgogate trace`"
	switch path := label(s.paths); {
	case p.Form == profile.Samples:
		return Trace{}, SamplesError{fileio.Errorf(path, "found plain samples, want counts of jumps taken and not taken").Hint(remedy)}
	case p.LacksRuns():
		return Trace{}, fileio.Errorf(path, "found taken branches without their fall-throughs, want both").Hint(remedy)
	case p.MatchedShare() < leastMatched:
		return Trace{}, fileio.Errorf(path, "this is a trace of another build: %s of its counts fit the code of %s, want at least %s",
			text.Percent(p.MatchedShare()), s.Code.Path, text.Percent(leastMatched)).Hint(recordAgain)
	}
	warnings := append(s.undecodableWarning(p.Undecodable, p.SetAside/p.Count()), s.Coverage.Warnings()...)
	run := profile.Trace{Jumps: p.Flow().Jumps(), Records: s.Addressed.Records, Sampled: !s.isExact(p)}
	return Trace{run, s.Stamps, func() []string { return warnings }}, nil
}

// isExact reports whether the files hold a whole run. pgogate's own say so by their stamps.
// In any other, a straight run must follow nearly every branch, which no stack of samples gives.
func (s *profileSum) isExact(p *profile.Profile) bool {
	if p.Form != profile.Traces || branch.FromStacks(s.Addressed.Records) {
		return false
	}
	stamped := func(path string) bool {
		return slices.ContainsFunc(s.Stamps, func(mark stamp.Stamp) bool { return mark.Path == path })
	}
	allStamped := !slices.ContainsFunc(s.paths, func(path string) bool { return !stamped(path) })
	return allStamped || p.Ran >= profile.LeastExactRunShare*p.Landed
}
