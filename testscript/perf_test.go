package testscript_test

import (
	"bytes"
	"flag"
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/branch/branchtest"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/perf/perftest"
	"github.com/pgogate/pgogate/internal/format/preagg"
)

// record samples an exact profile with the noise of real hardware:
//
//	record [-stacks N] [-depth N] [-seed N] [-lost N] [-pipe | -preagg] BINARY EXACT OUT
//
// It writes perf.data, or with -preagg what another tool would add the same stacks up to.
func record(ts *testscript.TestScript, negated bool, args []string) {
	flags := flag.NewFlagSet("record", flag.ContinueOnError)
	stacks := flags.Int("stacks", 2000, "")
	depth := flags.Int("depth", 32, "")
	seed := flags.Uint64("seed", 1, "")
	lost := flags.Uint64("lost", 0, "")
	pipe := flags.Bool("pipe", false, "")
	aggregated := flags.Bool("preagg", false, "")
	ts.Check(flags.Parse(args))
	if negated || flags.NArg() != 3 {
		ts.Fatalf("want a binary, its exact profile and an output, without !")
	}
	binary, err := elfbin.Open(ts.MkAbs(flags.Arg(0)), "")
	ts.Check(err)
	defer binary.Close()
	f, err := fileio.Open(ts.MkAbs(flags.Arg(1)))
	ts.Check(err)
	defer f.Close()
	var exact, sum branch.Set
	_, err = preagg.Read(f, &exact, nil)
	ts.Check(err)

	const pid = 100
	var base uint64
	if binary.PIC {
		base = 0x55d0c0de0000
	}
	r := perftest.New()
	r.Architecture = binary.Arch.Name()
	r.BuildID("/opt/"+flags.Arg(0), binary.BuildID)
	r.Load(pid, binary, "/opt/"+flags.Arg(0), base)
	r.Lose(*lost)
	walker := branchtest.NewWalker(exact.Records, *seed)
	for range *stacks {
		window := walker.NoisyWindow(*depth)
		window[len(window)-1].End = branch.None
		r.Window(pid, base, window)
		for _, t := range window {
			sum.Add(t)
		}
	}
	data := r.File()
	switch {
	case *pipe:
		data = r.Pipe()
	case *aggregated:
		var text bytes.Buffer
		ts.Check(preagg.Write(&text, &sum))
		data = text.Bytes()
	}
	ts.Check(os.WriteFile(ts.MkAbs(flags.Arg(2)), data, 0o600))
}
