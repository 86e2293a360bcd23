package baseline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/symbol"
)

// Ignore is a golden's patterns of functions to ignore. A nil Ignore has none.
type Ignore struct{ pattern *regexp.Regexp }

// NewIgnore compiles patterns, in which * stands for any text and ? for one character.
func NewIgnore(patterns ...string) *Ignore {
	if len(patterns) == 0 {
		return nil
	}
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	var alternatives []string
	for _, pattern := range patterns {
		literal := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))
		alternatives = append(alternatives, wildcards.Replace(literal))
	}
	// A C++ name matches with or without its parameters.
	return &Ignore{regexp.MustCompile(`(?s)^(` + strings.Join(alternatives, "|") + `)(\(.*)?$`)}
}

// Matches reports whether a function, given by symbol or by key, is to be ignored.
func (i *Ignore) Matches(name string) bool {
	if i == nil {
		return false
	}
	key := symbol.Key(name)
	return slices.ContainsFunc([]string{name, key, symbol.Demangle(key), symbol.Display(key)}, i.pattern.MatchString)
}
