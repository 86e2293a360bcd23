package report

import (
	"io"
	"slices"

	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/symbol"
)

type jsonDiff struct {
	Old jsonBuild `json:"old"`
	New jsonBuild `json:"new"`
	// Counted names the metric that Functions divides up.
	Counted   string         `json:"counted,omitempty"`
	Functions []jsonFunction `json:"functions"`
	Facts     []jsonFact     `json:"facts"`
	Go        *jsonGo        `json:"go,omitempty"`
	Time      *jsonTime      `json:"time,omitempty"`
	Notes     []string       `json:"notes,omitempty"`
	Warnings  []string       `json:"warnings,omitempty"`
}

type jsonBuild struct {
	Binary  string             `json:"binary"`
	Metrics map[string]float64 `json:"metrics"`
	Seconds []float64          `json:"seconds,omitempty"`
}

type jsonFunction struct {
	Function string   `json:"function"`
	Symbol   string   `json:"symbol,omitempty"`
	Old      float64  `json:"old"`
	New      float64  `json:"new"`
	Moved    float64  `json:"moved,omitempty"`
	From     []string `json:"moved_from,omitempty"`
	Guessed  bool     `json:"move_guessed,omitempty"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
}

type jsonFact struct {
	Fact    string `json:"fact"`
	Old     string `json:"old"`
	New     string `json:"new"`
	Summary string `json:"summary"`
}

type jsonTime struct {
	Change      float64 `json:"change"`
	Low         float64 `json:"low"`
	High        float64 `json:"high"`
	Confidence  float64 `json:"confidence"`
	WithinNoise bool    `json:"within_noise"`
}

// diffJSON writes a comparison as one object, with every function that has a cost.
func diffJSON(w io.Writer, r *diff.Result) error {
	report := jsonDiff{
		Old:       jsonBuild{Binary: r.Old, Metrics: map[string]float64{}},
		New:       jsonBuild{Binary: r.New, Metrics: map[string]float64{}},
		Functions: []jsonFunction{}, Go: goJSON(r.Go),
		Facts: []jsonFact{}, Notes: r.Notes, Warnings: r.Warnings,
	}
	if r.Breakdowns != nil {
		report.Counted, report.Functions = r.Breakdowns[0].Metric, jsonFunctions(r.Breakdowns[0])
	}
	for _, total := range r.Totals {
		report.Old.Metrics[total.Metric], report.New.Metrics[total.Metric] = total.Old, total.New
	}
	for _, fact := range r.Facts {
		report.Facts = append(report.Facts, jsonFact(fact))
	}
	if t := r.Timing; t != nil {
		report.Old.Seconds, report.New.Seconds = t.Old, t.New
		report.Time = &jsonTime{t.Change, t.Low, t.High, t.Confidence, t.WithinNoise()}
	}
	return writeJSON(w, report)
}

func jsonFunctions(b diff.Breakdown) []jsonFunction {
	located := map[string]diff.FuncChange{}
	for _, f := range slices.Concat(b.Falls, b.Rises) {
		located[f.Symbol] = f
	}
	functions := make([]jsonFunction, len(b.Funcs))
	for i, f := range b.Funcs {
		functions[i] = jsonFunction{
			Function: f.Name(), Symbol: f.Symbol, Old: f.Old, New: f.New, Moved: f.Moved, Guessed: f.Guessed,
			File: located[f.Symbol].File, Line: located[f.Symbol].Line,
		}
		for _, from := range f.From {
			functions[i].From = append(functions[i].From, symbol.Whole(from))
		}
	}
	return functions
}
