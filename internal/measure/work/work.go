// Package work finds what training missed: the part of a real run that lay in code which the
// compiler had no profile for, or took for cold. The run may be a trace, branch stacks or plain samples.
//
// LLVM's address map says that for each block. Without one it is read for each function, from the
// profile and from where the compiler placed the function. Prebuilt code counts as neither.
package work

import (
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Inputs are a build and a run of it. Profdata may be nil, and so may either of Trace and Profile.
type Inputs struct {
	Binary   *elfbin.File
	Run      *training.Run
	Use      snapshot.Use
	Profdata *counts.Profile
	Trace    profile.Jumps
	Profile  *profile.Profile
}

// A heat is what the compiler took some code for.
type heat uint8

const (
	trained heat = iota // or not known
	unprofiled
	cold
)

// A spot is an instruction, and how often the run was seen there.
type spot struct {
	addr  uint64
	count float64
}

// Measure divides the run's work.
func Measure(in Inputs) *snapshot.Work {
	spots, basis := in.spots()
	work := &snapshot.Work{Basis: basis}
	j := newJudge(in)
	if work.Lack = j.lack(); work.Lack != "" {
		return work
	}
	var total float64
	for _, s := range spots {
		total += s.count
	}
	shares := map[heat]map[string]float64{unprofiled: {}, cold: {}}
	hasFrequencies := false
	heats := map[int]func(uint64) heat{}
	for _, s := range spots {
		i := in.Binary.FuncAt(s.addr)
		if heats[i] == nil {
			heats[i] = j.heats(i)
			hasFrequencies = hasFrequencies || j.mapped && in.Run.HasFrequencies(i)
		}
		if h := heats[i](s.addr); h != trained {
			shares[h][in.Binary.Funcs[in.Binary.Funcs[i].Root].Name] += s.count / total
		}
	}
	work.Coarse = !j.isGCC && !hasFrequencies
	work.Unprofiled, work.Cold = snapshot.Ranked(shares[unprofiled]), snapshot.Ranked(shares[cold])
	return work
}

func (in Inputs) spots() (spots []spot, basis string) {
	jumps := in.Trace
	switch {
	case jumps != nil:
	case in.Profile.Form == profile.Samples:
		for _, s := range in.Profile.Samples {
			spots = append(spots, spot{in.Profile.Code.Func(int(s.At.Func)).Address(int(s.At.Inst)), float64(s.Count)})
		}
		return spots, "samples"
	default:
		jumps = in.Profile.Flow().Jumps()
	}
	for _, j := range jumps {
		spots = append(spots, spot{j.Addr, float64(j.Executed)})
	}
	return spots, "executed jumps"
}
