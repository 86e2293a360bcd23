package gatetest

import (
	"testing"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/harness"
)

// An Option adjusts [Check] or [Audit].
type Option func(*settings)

type settings struct {
	harness.Settings
	audit gate.AuditOptions
}

func settingsOf(options []Option) (s settings) {
	for _, option := range options {
		option(&s)
	}
	return s
}

// SkipMissing skips a golden whose inputs have not been built, as on a laptop.
// In CI a missing input still fails.
func SkipMissing() Option { return func(s *settings) { s.SkipMissing = true } }

// WithInputs replaces those of the golden's inputs that in sets, such as a trace
// that the test has just recorded. With them, an update creates a golden that is missing.
func WithInputs(in gate.Inputs) Option { return func(s *settings) { s.Override = in } }

// Check fails the test if a metric got worse than the golden file at path allows, or
// if it cannot be judged. A folder stands for every *.golden below it, each a subtest.
//
// In GitHub Actions it also writes annotations and the step's summary, unless
// PGOGATE_PUBLISH is 0.
func Check(t *testing.T, path string, options ...Option) {
	t.Helper()
	settingsOf(options).Check(t, path)
}
