package report

import (
	"bytes"
	"fmt"
	"io"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/text"
)

// Golden writes the golden file as an update would leave it. Several make a txtar
// archive. One that could not be judged is left out.
func Golden(w io.Writer, results []*api.Result) error {
	if len(results) == 1 {
		_, err := w.Write(results[0].Proposed)
		return err
	}
	for _, r := range results {
		if r.Proposed != nil {
			fmt.Fprintf(w, "-- %s --\n%s\n", text.Printable(r.Golden), bytes.TrimSuffix(r.Proposed, []byte("\n")))
		}
	}
	return nil
}
