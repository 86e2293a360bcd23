package trial

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/perf/benchmath"

	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/workload"
)

const (
	// DefaultPairs is enough on a shared machine. There, one pair's ratio varies by about
	// 10%, and the median of 41 was within 1% for equal builds.
	DefaultPairs = 41
	// LeastPairs is the fewest whose median has an interval at this confidence.
	LeastPairs = 6
	// confidence is the usual level, and benchstat's.
	confidence = 0.95
)

// Time runs both builds natively in pairs, after one pair that warms the caches and does not count.
// The two runs of a pair meet much the same load, and the builds take turns at going first.
func (t *Trial) Time(pairs int) (*diff.Timing, error) {
	builds := [2]string{t.Old, t.New}
	var seconds [2][]float64
	for pair := range pairs + 1 {
		t.Progress(fmt.Sprintf("timing pair %d of %d", max(pair, 1), pairs))
		for turn := range builds {
			which := (pair + turn) % len(builds)
			took, err := t.timeOne(builds[which])
			if err != nil {
				return nil, err
			}
			if pair > 0 {
				seconds[which] = append(seconds[which], took.Seconds())
			}
		}
	}
	return summarise(seconds[0], seconds[1]), nil
}

func (t *Trial) timeOne(path string) (time.Duration, error) {
	cmd, err := t.command(t.Interrupted, path)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	err = cmd.Run()
	took := time.Since(began)
	switch {
	case t.Err() != nil:
		return 0, t.Err()
	case cmd.ProcessState == nil:
		return 0, fmt.Errorf("cannot time %s: %w; --time needs a machine that runs both builds", path, err)
	}
	return took, workload.CheckStatus(cmd, statusOf(cmd.ProcessState), t.OKStatus)
}

// statusOf returns the status as a shell gives it: 128 plus the signal, for a process that one killed.
func statusOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// summarise judges by the change within each pair, which a slow drift of the machine does not reach.
// Times have outliers, so it takes the median, whose interval assumes nothing of their distribution.
func summarise(was, is []float64) *diff.Timing {
	changes := make([]float64, len(was))
	for i := range changes {
		changes[i] = is[i]/was[i] - 1
	}
	change := median(changes)
	return &diff.Timing{
		Old: was, New: is, OldMedian: median(was).Center, NewMedian: median(is).Center,
		Change: change.Center, Low: change.Lo, High: change.Hi, Confidence: confidence,
	}
}

func median(values []float64) benchmath.Summary {
	sample := benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds) // which sorts them
	return benchmath.AssumeNothing.Summary(sample, confidence)
}
