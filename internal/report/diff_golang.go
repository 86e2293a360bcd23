package report

import (
	"fmt"
	"path"

	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/measure/golang"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// A diffList is a list of sentences under a title.
type diffList struct {
	title string
	items []string
}

// splitGoCalls returns the calls that the new build made more of, and those that it made less of.
func splitGoCalls(c *golang.Comparison) (gained, lost []golang.CallChange) {
	for _, call := range c.Calls {
		if call.New == golang.Inlined || call.Old == golang.Indirect {
			gained = append(gained, call)
		} else {
			lost = append(lost, call)
		}
	}
	return gained, lost
}

// goHeadline stands in for diffHeadline where nothing was run.
func goHeadline(c *golang.Comparison) string {
	gained, lost := splitGoCalls(c)
	if len(c.Calls) == 0 {
		return "inlines and devirtualises the same hot calls"
	}
	return fmt.Sprintf("gains inlining or devirtualisation in %s, and loses it in %d", text.Plural(len(gained), "hot call"), len(lost))
}

// goLists words what Go's compiler did, with up to so many items in each list. The format's own quote sets each name.
func goLists(r *diff.Result, most int, quote func(string) string) (lists []diffList) {
	if r.Go == nil {
		return nil
	}
	add := func(title string, n int, item func(int) string) {
		list := diffList{title: title}
		for i := range min(n, most) {
			list.items = append(list.items, item(i))
		}
		if n > most {
			list.items = append(list.items, fmt.Sprintf("and %d more, which --format json lists", n-most))
		}
		if n > 0 {
			lists = append(lists, list)
		}
	}
	addCalls := func(build string, calls []golang.CallChange) {
		add("Hot calls that only the "+build+" build inlines or devirtualises", len(calls), func(i int) string {
			call := calls[i]
			sentence := fmt.Sprintf("%s: %s calls %s", text.Percent(call.Share), quote(golang.Short(call.Caller)), quote(golang.Short(call.Callee)))
			if call.Place.File != "" {
				sentence += " at " + quote(location(path.Base(call.Place.File), call.Place.Line))
			}
			return fmt.Sprintf("%s: %s → %s", sentence, call.Old, call.New)
		})
	}
	gained, lost := splitGoCalls(r.Go)
	addCalls("new", gained)
	addCalls("old", lost)
	add("Hot functions whose stack frames grew", len(r.Go.Frames), func(i int) string {
		frame := r.Go.Frames[i]
		return fmt.Sprintf("%s: %d → %d bytes", quote(golang.Short(frame.Symbol)), frame.Old, frame.New)
	})
	return lists
}

// mostGoItems is how long the lists are in text and Markdown. A program has hundreds of hot calls.
const mostGoItems = 10

type jsonGo struct {
	Calls  []jsonGoCall  `json:"calls"`
	Frames []jsonGoFrame `json:"frames"`
}

type jsonGoCall struct {
	Caller string         `json:"caller"`
	Callee string         `json:"callee"`
	File   string         `json:"file,omitempty"`
	Line   int            `json:"line,omitempty"`
	Share  float64        `json:"share"`
	Old    golang.Outcome `json:"old"`
	New    golang.Outcome `json:"new"`
}

type jsonGoFrame struct {
	Function string `json:"function"`
	Old      int    `json:"old"`
	New      int    `json:"new"`
}

func goJSON(c *golang.Comparison) *jsonGo {
	if c == nil {
		return nil
	}
	report := &jsonGo{[]jsonGoCall{}, []jsonGoFrame{}}
	for _, call := range c.Calls {
		report.Calls = append(report.Calls, jsonGoCall{call.Caller, call.Callee, call.Place.File, call.Place.Line, metric.Round(call.Share), call.Old, call.New})
	}
	for _, frame := range c.Frames {
		report.Frames = append(report.Frames, jsonGoFrame{frame.Symbol, frame.Old, frame.New})
	}
	return report
}
