// Package golang holds a Go CPU profile against a Go binary.
//
// The compiler looks each hot call up by the names of caller and callee, and by the call's
// distance from the caller's first line. A call that it does not find gets no inlining and no
// devirtualisation, and it says nothing. The binary's own tables show the same three things
// for every call, so the look-up can be repeated without the compiler.
package golang

import (
	"cmp"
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
		evidence = newMatcher(program, p.Places, hot).report(&report, rows, hot, p.Programs)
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

// report adds the readings that need the binary. The programs are those of a merged profile.
func (m *matcher) report(report *snapshot.Report, rows rowSet, hot []counts.Call, programs []counts.Program) snapshot.GoProfile {
	evidence := snapshot.GoProfile{Functions: m.names, NotInlined: map[string]snapshot.Suspect{}, NoInlining: !m.program.Inlines()}
	total := counts.Weight(hot)
	calls := rowSet{}
	var missed, inlined []counts.Call
	var own, ownMatched float64
	for _, call := range hot {
		weight := float64(call.Weight)
		row := calls.ofCall(call)
		if row.Share == 0 {
			row.Hash = m.decisions(call.Caller)
		}
		row.Share += weight / total
		kind, inOwnCode := m.find(call), m.findInOwnCode(call)
		switch kind {
		case 0:
			missed = append(missed, call)
			row.Missed += weight / total
		case gobin.Inlined:
			inlined = append(inlined, call)
			row.Inlined += weight / total
		}
		switch inOwnCode {
		case gobin.Inlined:
			row.Granted += weight / total
		case gobin.Direct, gobin.Indirect:
			row.Denied += weight / total
		}
		if _, named := evidence.NotInlined[row.Key]; !named && kind != 0 && cmp.Or(inOwnCode, kind) != gobin.Inlined {
			evidence.NotInlined[row.Key] = m.notInlined(call)
		}
		if !IsRuntime(call.Caller) {
			own += weight
			if kind != 0 {
				ownMatched += weight
			}
		}
	}
	evidence.Calls = calls.sorted()
	evidence.OwnShare = own / total
	evidence.Swollen = m.swollenFrames(inlined, total)
	evidence.Misses = m.diagnose(missed)
	markForeign(programs, hot, missed, evidence.Misses)
	for i, call := range missed {
		miss := &evidence.Misses[i]
		miss.Call = callKey(call)
		miss.Weight = float64(call.Weight) / total
		rows.of(miss.Symbol).Missed += miss.Weight
	}

	report.Add(metric.GoMatchedShare, 1-counts.Weight(missed)/total)
	if own > 0 {
		report.Add(metric.GoOwnMatchedShare, ownMatched/own)
	} else {
		report.Lack("all hot calls are the runtime's; record the profile under load", metric.GoOwnMatchedShare)
	}
	report.Add(metric.GoInlinedShare, counts.Weight(inlined)/total)
	return evidence
}

func (m *matcher) notInlined(call counts.Call) snapshot.Suspect {
	place := m.place(call.Caller)
	return snapshot.Suspect{
		Symbol: call.Caller, File: place.File, Line: place.Line + call.Offset,
		Detail: "the call of " + Short(call.Callee) + " is not inlined",
	}
}

// IsRuntime reports whether a function is part of Go's runtime, which every program has.
func IsRuntime(name string) bool {
	pkg, _ := symbol.SplitGo(name)
	return pkg == "" || pkg == "runtime" || strings.HasPrefix(pkg, "internal/") || strings.HasPrefix(pkg, "runtime/internal/")
}
