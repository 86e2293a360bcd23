// Package actions shows results on the page of a GitHub Actions job. It needs no token
// and calls no API, so it works for pull requests from forks.
package actions

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/report"
)

// Switch names the variable that, set to 0, keeps pgogate from publishing.
const Switch = "PGOGATE_PUBLISH"

// summaryBytes is the size of a step's summary above which GitHub shows none of it.
const summaryBytes = 1 << 20

// Publish writes annotations to the job's log and appends to the step's summary. Outside
// GitHub Actions it does nothing. Its error is no reason to change a verdict.
func Publish(log io.Writer, results []*api.Result) error {
	if off := os.Getenv(Switch); os.Getenv("GITHUB_ACTIONS") != "true" || off == "0" || off == "false" {
		return nil
	}
	err := report.QuietAnnotations(log, results)
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" && err == nil {
		err = summarise(path, results)
	}
	if err != nil {
		return fmt.Errorf("cannot publish to GitHub: %w", err)
	}
	return nil
}

func summarise(path string, results []*api.Result) (err error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// The packages of one go test append at the same time, and each sees the same room.
	// So each takes only a part of it, and in one write.
	const writers = 8
	report := report.MarkdownWithin(results, min(report.MarkdownBytes, int(summaryBytes-info.Size())/writers))
	if report == "" {
		return errors.New("the step's summary is full; run pgogate in a step of its own")
	}
	if info.Size() > 0 {
		report = "\n\n" + report // what is there may not end its line
	}
	_, err = f.WriteString(report)
	return err
}
