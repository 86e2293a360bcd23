package audit

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// checkSamples finds the functions that have changed since a sample profile was taken.
func (a *auditor) checkSamples() {
	a.addMisfits(a.Use.Rehashed, func(snapshot.Misfit) string {
		return "Their pseudo-probe checksums are not the profile's, so their control flow has changed."
	})
	a.addMisfits(a.Use.Shifted, func(hottest snapshot.Misfit) string {
		direction := "down"
		if hottest.Lines < 0 {
			direction = "up"
		}
		return fmt.Sprintf("Their samples lie on lines that have no code: in %s, the lines moved %s by %d.",
			symbol.Display(hottest.Symbol), direction, max(hottest.Lines, -hottest.Lines))
	})
}

func (a *auditor) addMisfits(misfits []snapshot.Misfit, evidence func(hottest snapshot.Misfit) string) {
	finding := Fault{ID: StaleProfile, Explains: explaining(), NextStep: "Record the samples again, from a build of this source."}
	var hottest snapshot.Misfit
	for _, m := range misfits {
		if !a.open(m.Symbol) {
			continue
		}
		if finding.Symbols == nil {
			hottest = m
		}
		finding.Symbols = append(finding.Symbols, m.Symbol)
		finding.Share += m.Share
	}
	finding.Summary = fmt.Sprintf("The profile no longer matches these functions: %s, with %s of its samples. %s",
		listed(finding.Symbols), text.Percent(finding.Share), evidence(hottest))
	a.add(finding)
}
