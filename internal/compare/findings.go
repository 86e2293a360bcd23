package compare

import (
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

func isSerious(f audit.Finding) bool { return !f.Minor }

// audit finds what is wrong with the build, and which of that is new since the golden. A
// golden remembers a fault of the whole build by its ID, and one of functions in their rows.
func (c *comparison) audit() {
	options := audit.Options{WantBolt: c.base.value(metric.WithBolt) == 1, Exempt: c.base.Ignore.matches}
	c.findings = audit.Findings(c.now, options)
	if len(c.findings) == 0 {
		return
	}
	var ids []string
	for _, f := range c.findings {
		// Once an update has accepted the lack of BOLT, it is no longer wanted.
		if isSerious(f) && f.ID != audit.BoltMissing {
			ids = append(ids, string(f.ID))
		}
	}
	slices.Sort(ids)
	c.now.Facts.Findings = strings.Join(slices.Compact(ids), " ")

	known := c.knownFaulty()
	missed := c.knownMisses()
	options.Exempt = func(name string) bool {
		return known[symbol.Key(name)] || missed[symbol.GoProfileKey(name)] || c.base.Ignore.matches(name)
	}
	c.news = slices.DeleteFunc(audit.Findings(c.now, options), c.wasAccepted)
}

// knownFaulty returns the keys of the functions that ran without their profile in the golden too.
func (c *comparison) knownFaulty() map[string]bool {
	known := map[string]bool{}
	for _, rows := range c.base.Funcs {
		for _, fn := range rows {
			if fn.Unprofiled > mostly || fn.Missing > 0 || fn.Unapplied > 0 {
				known[unnumbered(fn.Key)] = true
			}
		}
	}
	return known
}

// wasAccepted reports whether the golden's own build had a finding.
func (c *comparison) wasAccepted(f audit.Finding) bool {
	recorded := slices.Contains(strings.Fields(c.base.Facts.Findings), string(f.ID))
	switch {
	case f.Symbols != nil:
		// What is left of it once the known functions are taken out is new, unless it lies in many too cold for a row.
		return recorded && f.Minor
	case f.ID == audit.NotApplied:
		// A golden from before findings were recorded shows by its entry counts that it had a profile.
		unprofiled, named := c.base.rule(metric.UnprofiledShare)
		hadProfile := c.base.value(metric.WithPGO) == 1 || named && unprofiled.Baseline < mostly
		return recorded || !hadProfile
	}
	return recorded
}

// findingCauses returns the findings that are new since the golden, the weightiest first.
func (c *comparison) findingCauses() (causes []*Cause) {
	for _, f := range c.news {
		causes = append(causes, &Cause{ID: string(f.ID), Summary: f.Summary, NextStep: f.NextStep, explains: f.Explains, fault: true})
	}
	return causes
}

// findingWarnings words the serious findings that are not among the causes. They come on
// every run, since a golden that was taken from a faulty build would otherwise pass for ever.
func (c *comparison) findingWarnings(reported []Cause) (warnings []string) {
	for _, f := range c.findings {
		isCause := slices.ContainsFunc(reported, func(cause Cause) bool { return cause.ID == string(f.ID) })
		if isSerious(f) && !isCause {
			warnings = append(warnings, text.Uncapitalise(f.Summary)+" "+f.NextStep)
		}
	}
	return warnings
}
