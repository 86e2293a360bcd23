package preagg

import (
	"fmt"
	"io"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format/stamp"
)

// WriteStamped writes a set between the two records of a [stamp], which tie it to the code that ran.
func WriteStamped(w io.Writer, set *branch.Set, code stamp.Checksum) error {
	const record = "B X:%x X:0 0 0\n"
	if _, err := fmt.Fprintf(w, record, code.Start()); err != nil {
		return err
	}
	if err := Write(w, set); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, record, code.End())
	return err
}
