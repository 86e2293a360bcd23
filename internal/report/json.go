package report

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/pgogate/pgogate/internal/api"
)

type jsonReport struct {
	Verdict api.Verdict `json:"verdict"`
	// Metrics repeats those of the only result. With several it is empty.
	Metrics map[string]float64 `json:"metrics"`
	Results []jsonResult       `json:"results"`
}

type jsonResult struct {
	*api.Result
	Error  string             `json:"error,omitempty"`
	Values map[string]float64 `json:"metrics"`
}

// JSON writes the results as one object.
func JSON(w io.Writer, results []*api.Result) error {
	report := jsonReport{Verdict: Verdict(results), Metrics: map[string]float64{}}
	for _, r := range results {
		result := jsonResult{Result: r, Values: map[string]float64{}}
		if r.Err != nil {
			result.Error = r.Err.Error()
		}
		for _, m := range r.Metrics {
			// The figures of one binary among several are only in the findings.
			if m.Status != api.Unavailable && (m.Binary == "" || len(r.Binaries) == 1) {
				result.Values[m.Name] = m.Value
			}
		}
		report.Results = append(report.Results, result)
	}
	if len(results) == 1 {
		report.Metrics = report.Results[0].Values
	}
	return writeJSON(w, report)
}

// writeJSON writes a report, indented, with nothing in it that a terminal or a CI runner would act on.
func writeJSON[R jsonReport | jsonDiff](w io.Writer, report R) error {
	encoded, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	fmt.Fprintln(w, unsafeInJSON.ReplaceAllStringFunc(string(encoded), escapeJSON))
	return nil
}

// unsafeInJSON matches what JSON allows in a string, but a terminal or a CI runner
// would act on: control and format characters, and the start of a workflow command.
var unsafeInJSON = regexp.MustCompile(`[\x7f-\x9f\p{Cf}]|##\[`)

func escapeJSON(s string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		fmt.Fprintf(&b, `\u%04x`, unit)
	}
	return b.String()
}
