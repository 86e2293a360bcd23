package engine

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/verdict"
)

// check judges a build by its golden, and updates that if asked to.
func (e Engine) check(g *goldenFile, s *subject) (*api.Result, error) {
	// A run that crashed proves nothing. Nor does a profile without counts, unless a rule can say what was lost.
	if err := s.requireGoodRuns(); err != nil {
		return nil, err
	}
	if !g.baseline.Gates(metric.TotalCount) {
		if err := s.RequireTraining(); err != nil {
			return nil, err
		}
	}
	r, err := newRun(s, g.baseline.Families())
	if err != nil {
		return nil, err
	}
	judged, err := verdict.Judge(g.baseline, r.now)
	if err != nil {
		return nil, err
	}
	if err := judged.Refusal(e.Accept, e.acceptCommand(r, judged)); err != nil {
		return nil, err
	}
	finish := e.update
	if e.Accept == api.AcceptNoise {
		finish = declareNoise
	}
	result, err := finish(g, r, judged)
	if err != nil {
		return nil, err
	}
	e.inspect(result, r, judged.Set)
	return result, nil
}

// update works out what the golden would say, writes that if the options ask for it, and returns the result.
func (e Engine) update(g *goldenFile, r *run, judged *verdict.Result) (*api.Result, error) {
	asked := e.Accept != api.AcceptNothing
	proposal := judged.Proposal(e.Accept)
	current := g.Bytes()
	proposed := current
	if proposal != nil {
		proposed = proposal.Rewrite(*g.File)
	}
	writes := asked && !bytes.Equal(proposed, current)
	if writes {
		if err := g.replace(proposed); err != nil {
			return nil, err
		}
		judged.MarkUpdated(e.Accept)
	}

	result := r.resultOf(judged)
	result.Proposed = proposed
	result.Written = writes
	if judged.AwaitsUpdate() {
		result.Accept = e.acceptCommand(r, judged)
	}
	if writes && len(proposal.Rules) > len(g.Rules) {
		var added []string
		for _, rule := range proposal.Rules[len(g.Rules):] {
			added = append(added, rule.Metric)
		}
		result.Warnings = append(result.Warnings, "the update added rules for "+strings.Join(added, ", "))
	}
	if asked && proposal == nil && !judged.Has(api.OverLimit) {
		result.Warnings = append(result.Warnings, "the golden was not updated, since this build has a new fault")
	}
	return result, nil
}

// acceptCommand returns the command that accepts a run.
func (e Engine) acceptCommand(r *run, judged *verdict.Result) string {
	update := "--update"
	if judged.Unaccepted() != nil {
		update = "--update=findings"
	}
	words := slices.Concat([]string{"pgogate", "check", judged.Base.Path, update}, flagsOf(e.Override))
	if command := r.inputs.Command; command != nil {
		words = slices.Concat(words, []string{"--"}, command.Args)
	}
	return text.Shell(words...)
}
