// Package golang holds a Go CPU profile against a Go binary.
//
// The compiler looks each hot call up by the names of caller and callee, and by the call's
// distance from the caller's first line. A call that it does not find gets no inlining and no
// devirtualisation, and it says nothing. The binary's own tables show the same three things
// for every call, so the look-up can be repeated without the compiler.
package golang

import (
	"fmt"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// fewSamples is the size of a profile below which two recordings of one workload share under
// half of their calls' weight.
const fewSamples = 500

var againstBinary = []string{metric.GoMatchedShare, metric.GoOwnMatchedShare, metric.GoInlinedShare}

// Report returns the go family's readings, and the evidence behind them. The program may be nil.
func Report(p *counts.Profile, program *gobin.Program) (report snapshot.Report, evidence snapshot.GoProfile) {
	rows := rowSet{}
	samples := rows.addSamples(p)
	switch hot := p.HotCalls(); {
	case program == nil:
		report.Lack("no binary is given; add a binary line to the golden, or pass --binary", againstBinary...)
	case len(hot) == 0:
		report.Lack("the profile has no call between two Go functions; record it again, under load", againstBinary...)
	default:
		evidence = newMatcher(program, p.Places, hot).report(&report, rows, hot)
	}
	evidence.Samples = samples
	report.Funcs = rows.sorted()
	report.Add(metric.GoLostShare, 0)
	if samples < fewSamples {
		report.Warnings = append(report.Warnings, fmt.Sprintf("the profile has only %s, so chance decides which calls are hot; record for longer, or merge several",
			text.Plural(uint64(samples), "sample")))
	}
	return report, evidence
}

func (m *matcher) report(report *snapshot.Report, rows rowSet, hot []counts.Call) snapshot.GoProfile {
	evidence := snapshot.GoProfile{Functions: m.names}
	total := counts.Weight(hot)
	var missed []counts.Call
	var own, ownMatched, inlined float64
	for _, call := range hot {
		weight := float64(call.Weight)
		kind := m.find(call)
		switch kind {
		case 0:
			missed = append(missed, call)
		case gobin.Inlined:
			inlined += weight
			rows.of(call.Caller).Inlined += weight / total
		default:
			evidence.NotInlined = append(evidence.NotInlined, m.notInlined(call, weight/total))
		}
		if !isRuntime(call.Caller) {
			own += weight
			if kind != 0 {
				ownMatched += weight
			}
		}
	}
	evidence.OwnShare = own / total
	evidence.Misses = m.diagnose(missed)
	for i, call := range missed {
		miss := &evidence.Misses[i]
		miss.Weight = float64(call.Weight) / total
		rows.of(miss.Symbol).Missed += miss.Weight
	}

	report.Add(metric.GoMatchedShare, 1-counts.Weight(missed)/total)
	if own > 0 {
		report.Add(metric.GoOwnMatchedShare, ownMatched/own)
	} else {
		report.Lack("all hot calls are the runtime's; record the profile under load", metric.GoOwnMatchedShare)
	}
	report.Add(metric.GoInlinedShare, inlined/total)
	return evidence
}

func (m *matcher) notInlined(call counts.Call, share float64) snapshot.Suspect {
	place := m.place(call.Caller)
	return snapshot.Suspect{
		Symbol: call.Caller, File: place.File, Line: place.Line + call.Offset, Weight: share,
		Detail: "the call of " + short(call.Callee) + " is not inlined",
	}
}

func isRuntime(name string) bool {
	pkg, _ := symbol.SplitGo(name)
	return pkg == "" || pkg == "runtime" || strings.HasPrefix(pkg, "internal/") || strings.HasPrefix(pkg, "runtime/internal/")
}
