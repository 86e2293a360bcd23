package gate

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A goldenFile is a golden whose entries have been given their meaning.
type goldenFile struct {
	*golden.File
	path     string
	inputs   Inputs
	baseline metric.Baseline
}

// openGolden reads a golden. If it parses but makes no sense, it comes with the error.
func openGolden(path string, override Inputs) (*goldenFile, error) {
	file, err := golden.Read(path)
	if err != nil {
		return nil, err
	}
	g := &goldenFile{File: file, path: path, inputs: inputsOf(path, file.Settings, override)}
	g.baseline = metric.Baseline{
		Values: map[string]float64{}, Slacks: map[string]float64{}, Facts: map[string]string{},
		Rows: map[string]map[string]metric.Row{}, Ignored: ignorer(file.Settings),
	}
	for _, f := range g.Facts {
		g.baseline.Facts[f.Name] = f.Value
	}
	if err := g.readRules(); err != nil {
		return g, err
	}
	return g, g.readRows()
}

func (g *goldenFile) errorf(line int, format string, args ...any) *input.Error {
	e := input.Errorf(g.path, format, args...)
	e.Line = line
	return e
}

func (g *goldenFile) readRules() error {
	line := 1
	for _, rule := range g.Rules {
		def, ok := metric.Lookup(rule.Metric)
		if !ok {
			return g.errorf(rule.Line, "found the unknown metric %s", input.Quote(rule.Metric)).
				Hint("`pgogate metrics` lists the names; if a newer pgogate wrote this file, upgrade")
		}
		if def.Differential && rule.Baseline != 0 {
			return g.errorf(rule.Line, "the baseline of %s is %v, want 0", def.Name, rule.Baseline).Hint("it is measured against the hot functions; to allow more, raise its slack")
		}
		g.baseline.Values[def.Name], g.baseline.Slacks[def.Name], line = rule.Baseline, slackOf(def, rule), rule.Line
	}
	if !slices.ContainsFunc(g.Rules, gates) {
		return g.errorf(line, "this golden gates nothing, so it could never fail").Hint("give at least one metric a slack or a limit")
	}
	return nil
}

// gates reports whether a rule can fail.
func gates(rule golden.Rule) bool { return !rule.Slack.Watch || rule.Limit != nil }

// slackOf returns a rule's slack as a distance. A watched metric has its usual noise.
func slackOf(def metric.Def, rule golden.Rule) float64 {
	if rule.Slack.Watch {
		return def.Slack.Of(rule.Baseline)
	}
	return metric.Amount{Value: rule.Slack.Amount, Relative: rule.Slack.Percent}.Of(rule.Baseline)
}

// The two fields of a hot function that are not among its row's Values.
const (
	shareField = "share"
	hashField  = "hash"
)

func (g *goldenFile) readRows() error {
	for _, fn := range g.Functions {
		row := metric.Row{Key: fn.Name, Values: map[string]float64{}}
		for _, field := range fn.Fields {
			value, err := strconv.ParseFloat(field.Value, 64)
			switch finite := value >= 0 && value < 1e300; {
			case field.Name == hashField:
				row.Hash = field.Value
			case err != nil || !finite:
				return g.errorf(fn.Line, "%s is %s, want a number", field.Name, input.Quote(field.Value)).
					Hint("delete the line and run `pgogate check --update` to write it again")
			case field.Name == shareField:
				row.Share = value
			default:
				row.Values[field.Name] = value
			}
		}
		if g.baseline.Rows[fn.Family] == nil {
			g.baseline.Rows[fn.Family] = map[string]metric.Row{}
		}
		g.baseline.Rows[fn.Family][row.Key] = row
	}
	return nil
}

// fieldsOf is the reverse of readRows. Zeros are left out.
func fieldsOf(row metric.Row) []golden.Field {
	fields := []golden.Field{{Name: shareField, Value: metric.Format(row.Share)}}
	for _, name := range slices.Sorted(maps.Keys(row.Values)) {
		if metric.Round(row.Values[name]) != 0 {
			fields = append(fields, golden.Field{Name: name, Value: metric.Format(row.Values[name])})
		}
	}
	if row.Hash != "" {
		fields = append(fields, golden.Field{Name: hashField, Value: row.Hash})
	}
	return fields
}

// ignorer returns the test for a golden's ignore patterns, or nil if it has none.
// In a pattern, * stands for any text and ? for one character.
func ignorer(settings []golden.Setting) func(name string) bool {
	var patterns []string
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	for _, s := range settings {
		if s.Key == golden.Ignore {
			patterns = append(patterns, wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(s.Value, "?"))))
		}
	}
	if len(patterns) == 0 {
		return nil
	}
	// A C++ name matches with or without its parameters.
	pattern := regexp.MustCompile(`(?s)^(` + strings.Join(patterns, "|") + `)(\(.*)?$`)
	return func(name string) bool {
		key := symbol.Key(name)
		return pattern.MatchString(name) || pattern.MatchString(key) || pattern.MatchString(symbol.Demangle(key))
	}
}
