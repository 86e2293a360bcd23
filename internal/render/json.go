package render

import (
	"encoding/json"
	"io"

	"github.com/pgogate/pgogate/gate"
)

type jsonReport struct {
	Verdict gate.Verdict `json:"verdict"`
	// Metrics repeats those of the only result. With several it is empty.
	Metrics map[string]float64 `json:"metrics"`
	Results []jsonResult       `json:"results"`
}

type jsonResult struct {
	*gate.Result
	Error  string             `json:"error,omitempty"`
	Values map[string]float64 `json:"metrics"`
}

// JSON writes the results as one object.
func JSON(w io.Writer, results []*gate.Result) error {
	report := jsonReport{Verdict: Verdict(results), Metrics: map[string]float64{}}
	for _, r := range results {
		result := jsonResult{Result: r, Values: map[string]float64{}}
		if r.Err != nil {
			result.Error = r.Err.Error()
		}
		for _, m := range r.Metrics {
			if m.Status != gate.Unavailable {
				result.Values[m.Name] = m.Value
			}
		}
		if report.Results = append(report.Results, result); len(results) == 1 {
			report.Metrics = result.Values
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
