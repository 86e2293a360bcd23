package gatetest

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/text"
)

// WantBolt has [Audit] fail if the binary has not been through BOLT.
func WantBolt() Option { return func(s *settings) { s.audit.Bolt = true } }

// Audit fails the test if the build has a serious finding, such as a profile that did not
// reach it, if the binary does not show whether it had one, or if the inputs cannot be read.
// It needs no golden. It takes the options
// [WantBolt] and [SkipMissing].
func Audit(t *testing.T, in gate.Inputs, options ...Option) {
	t.Helper()
	s := settingsOf(options)
	watchInputs(in)
	result, err := gate.Audit(in, s.audit)
	if s.skipMissing && errors.Is(err, fs.ErrNotExist) && !inCI() {
		t.Skip(text.Printable(err.Error()))
	}
	if err != nil {
		t.Error(text.Printable(err.Error()))
		return
	}
	publish(t, []*gate.Result{result})
	var said strings.Builder
	_ = report.Text(&said, []*gate.Result{result}) // into memory
	warn(t, result.Warnings...)
	if result.Verdict == gate.Regression {
		t.Error("\n" + said.String())
	} else {
		t.Log("\n" + said.String())
	}
}
