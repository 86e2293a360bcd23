package preagg

import (
	"fmt"
	"io"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format/stamp"
)

// WriteStamped writes a set between the records of a [stamp], which tie it to the code that ran.
func WriteStamped(w io.Writer, set *branch.Set, run stamp.Run) error {
	const record = "B X:%x X:0 0 0\n"
	for _, addr := range run.Opening() {
		if _, err := fmt.Fprintf(w, record, addr); err != nil {
			return err
		}
	}
	if err := Write(w, set); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, record, run.Closing())
	return err
}
