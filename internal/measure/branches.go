package measure

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/measure/flow"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
)

func (a *Loaded) measureAccuracy() (*accuracy.Result, error) {
	predictions, err := accuracy.FromCompiler(a.Code)
	if err != nil {
		return nil, err
	}
	return accuracy.Measure(a.Code, predictions, a.Trace), nil
}

func (a *Loaded) reportAccuracy(before metric.Baseline) (metric.Report, error) {
	result, err := a.Accuracy()
	if err != nil {
		return metric.Report{}, err
	}
	return result.Report(before), nil
}

func (a *Loaded) reportFlow(metric.Baseline) (metric.Report, error) {
	return a.Flow().Report(), nil
}

func (a *Loaded) reportSample(metric.Baseline) (metric.Report, error) {
	if a.Profile.Form == profile.Samples {
		return unavailable("sample", "the profile has only samples, and no branches to predict by"), nil
	}
	return accuracy.Measure(a.Code, accuracy.FromProfile(a.Flow().Flow.Jumps()), a.Trace).SampleReport(), nil
}

// describe reports on the binary and the profile themselves.
func (a *Loaded) describe(before metric.Baseline) (report metric.Report) {
	if a.Profile != nil {
		report = flow.Describe(a.Profile, before)
	}
	if a.Code == nil {
		return report
	}
	if a.Code.Stripped() {
		report.Warnings = append(report.Warnings, "the binary is stripped, so functions are named by address and cannot be followed across builds; pass --debug-file")
	}
	const fact = "compiler"
	now := a.Code.Compilers()
	if now != "" {
		report.Facts = append(report.Facts, metric.Fact{Name: fact, Value: now})
	}
	if was := before.Facts[fact]; was != "" && now != "" && was != now {
		report.Causes = append(report.Causes, metric.Cause{
			ID: "compiler-changed", Explains: []string{"accuracy", "layout", "match"},
			Summary:  fmt.Sprintf("The compiler's version changed: the golden was measured on %s, and this build comes from %s.", was, now),
			NextStep: "Train again with the new compiler, since profiles do not carry over well. If the figures stay as they are, accept them.",
		})
	}
	return report
}
