package accuracy

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/bbmap"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/toolchain"
)

// A Probability is in steps of 1/10000, as the original stores it. Rounding so
// keeps one unit of the compiler's arithmetic from choosing a direction.
type Probability uint16

const (
	always Probability = 10000
	even               = always / 2
)

// Float returns the probability as a fraction of 1.
func (p Probability) Float() float64 { return float64(p) / float64(always) }

// A Prediction is the probability that a two-way decision goes the taken way.
type Prediction struct {
	Addr        uint64 // of the decision's first conditional jump
	Probability Probability
	forward     bool // the taken way lies ahead, so it closes no loop
	// untrained says that the unlikely way leads to a block which training never ran.
	untrained bool
	// taking lists the jumps that go the taken way, if that is not just the first.
	// A floating-point comparison needs two, as in "jne X; jp X".
	taking []uint64
}

// Predictions are what a compiler or a profile expects of a program.
type Predictions struct {
	Jumps []Prediction // in address order
	// Missing says why there are none, with the remedy.
	Missing error

	training training.Run // zero unless they are the compiler's
}

// FromCompiler reads the probabilities that the compiler left in a binary, of which run is the training.
func FromCompiler(code *cfg.Program, run *training.Run) (Predictions, error) {
	if code.Bolted() {
		return Predictions{Missing: errors.New("BOLT has moved the code, so the compiler's probabilities no longer describe it; measure the binary that went into BOLT")}, nil
	}
	annotations, err := code.Annotations()
	if err != nil {
		return Predictions{}, err
	}
	funcs, err := code.AddressMap()
	if err != nil {
		return Predictions{}, err
	}
	p := Predictions{training: *run}
	if len(annotations) > 0 {
		p.Jumps, err = fromAnnotations(code, annotations)
		if err != nil {
			return Predictions{}, err
		}
	} else {
		perFunc := make([][]Prediction, len(funcs))
		parallel.For(len(funcs), func(i int) { perFunc[i] = fromMap(code, &funcs[i]) })
		p.Jumps = slices.Concat(perFunc...)
	}
	// Folding identical functions can leave several records for one address.
	slices.SortStableFunc(p.Jumps, func(a, b Prediction) int { return cmp.Compare(a.Addr, b.Addr) })
	p.Jumps = slices.CompactFunc(p.Jumps, func(a, b Prediction) bool { return a.Addr == b.Addr })
	if len(p.Jumps) == 0 {
		p.Missing = lackOfProbabilities(code)
	}
	return p, nil
}

func lackOfProbabilities(code *cfg.Program) error {
	if code.Stripped() {
		return errors.New("the binary is stripped, and so holds no branch probabilities; pass --debug-file, or measure it before stripping")
	}
	return errors.New("the binary holds no branch probabilities; " + toolchain.Of(code.Compilers()).Probabilities)
}

func fromAnnotations(code *cfg.Program, annotations []bbmap.Annotation) ([]Prediction, error) {
	jumps := make([]Prediction, len(annotations))
	for i, a := range annotations {
		in, ok := code.InstAt(a.Addr)
		if !ok || !in.Kind.IsBranch() {
			return nil, fileio.Errorf(code.Path, "section .branch_probabilities names %#x, want the address of a jump", a.Addr).
				Hint("the code has moved since the section was written: build the binary again")
		}
		jumps[i] = Prediction{Addr: a.Addr, Probability: Probability(a.Probability), forward: in.TargetFrom(a.Addr) > a.Addr}
	}
	return jumps, nil
}

// fromMap finds a function's two-way decisions. The map does not say which
// successor is the taken one, so that is read from the jump's target.
func fromMap(code *cfg.Program, fn *bbmap.FuncMap) []Prediction {
	var predictions []Prediction
	var jumps []branch
	for i := range fn.Blocks {
		b := &fn.Blocks[i]
		if ways := len(fn.Successors(b)); ways == 0 || ways == 1 && !b.TailCall {
			continue
		}
		jumps = decisionsIn(code, b, jumps[:0])
		if len(jumps) == 0 {
			continue
		}
		target := jumps[len(jumps)-1].target
		probability, ok := probabilityOf(fn, b, target)
		if !ok {
			continue
		}
		p := Prediction{Addr: jumps[0].addr, Probability: probability, forward: target > jumps[0].addr}
		p.untrained = leadsToUntrainedCode(fn, b, probability)
		for _, j := range jumps {
			if len(jumps) > 1 && j.target == target {
				p.taking = append(p.taking, j.addr)
			}
		}
		predictions = append(predictions, p)
	}
	return predictions
}

// leadsToUntrainedCode reports whether a decision has a way that training never took. A probability
// of 0 alone does not show that, since peeling a loop leaves one on a way that training often took.
// So the block that it leads to must have no count either.
func leadsToUntrainedCode(fn *bbmap.FuncMap, b *bbmap.Block, probability Probability) bool {
	if probability != 0 && probability != always || fn.EntryCount == 0 || !fn.HasFrequencies {
		return false
	}
	return slices.ContainsFunc(fn.Successors(b), func(e bbmap.Edge) bool {
		to := &fn.Blocks[e.Block]
		return !to.LandingPad && !training.Ran(fn, to)
	})
}

type branch struct{ addr, target uint64 }

// decisionsIn appends a block's conditional jumps.
func decisionsIn(code *cfg.Program, b *bbmap.Block, found []branch) []branch {
	for addr, in := range code.Branches(b) {
		if in.Kind == isa.CondJump && code.Arch.IsDecision(code.From(addr), in) {
			found = append(found, branch{addr, in.TargetFrom(addr)})
		}
	}
	return found
}

// probabilityOf returns the probability that a block goes to target, if the block
// is a two-way decision.
func probabilityOf(fn *bbmap.FuncMap, b *bbmap.Block, target uint64) (Probability, bool) {
	var edges, hits int
	var share, whole uint64
	for _, e := range fn.Successors(b) {
		if to := &fn.Blocks[e.Block]; !to.LandingPad {
			edges++
			whole += uint64(e.Probability)
			if to.Addr == target {
				hits++
				share = uint64(e.Probability)
			}
		}
	}
	switch {
	case edges == 1 && hits == 0 && b.TailCall:
		// A conditional tail call is no successor, and the other edge keeps its probability.
		share, whole = bbmap.Certain-whole, bbmap.Certain
	case edges != 2 || hits != 1 || whole == 0:
		return 0, false
	}
	return Probability((2*uint64(always)*share + whole) / (2 * whole)), true // to the nearest step
}

// FromProfile takes the share that each jump was taken in a profile as its prediction.
func FromProfile(jumps profile.Jumps) Predictions {
	p := Predictions{Jumps: make([]Prediction, len(jumps))}
	for i, j := range jumps {
		share := float64(j.Taken) / float64(j.Executed)
		p.Jumps[i] = Prediction{Addr: j.Addr, Probability: Probability(math.Round(share * float64(always)))}
	}
	return p
}
