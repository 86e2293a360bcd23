package gate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/metric"
)

// A goldenFile is a golden whose entries have been given their meaning.
type goldenFile struct {
	*golden.File
	path     string
	inputs   Inputs
	baseline *baseline.Baseline
}

// openGolden reads a golden. If it parses but makes no sense, it comes with the error.
func openGolden(path string, override Inputs) (*goldenFile, error) {
	file, err := golden.Read(path)
	if err != nil {
		return nil, err
	}
	g := &goldenFile{File: file, path: path, inputs: inputsOf(path, file.Settings, override)}
	g.baseline = &baseline.Baseline{
		Path:      path,
		Rules:     file.Rules,
		FactLines: map[string]int{},
		Funcs:     map[metric.Family][]metric.Func{},
		Ignore:    baseline.NewIgnore(ignorePatterns(file.Settings)...),
	}
	err = cmp.Or(g.baseline.Validate(), g.readFacts(), g.readFunctions())
	g.baseline.Migrate()
	return g, err
}

func ignorePatterns(settings []golden.Setting) (patterns []string) {
	for _, s := range settings {
		if s.Key == golden.Ignore {
			patterns = append(patterns, s.Value)
		}
	}
	return patterns
}

// Facts and functions arm the guards against short runs and lost code, so one that is not
// understood is an error, and never passed over.
const regenerate = "delete the line and run `pgogate check --update` to write it again; if a newer pgogate wrote this file, upgrade"

func (g *goldenFile) readFacts() error {
	b := g.baseline
	for _, fact := range g.Facts {
		i := slices.IndexFunc(metric.FactDefs, func(def metric.FactDef) bool { return def.Name == fact.Name })
		if i < 0 {
			return b.Errorf(fact.Line, "found the unknown fact %s", fileio.Quote(fact.Name)).Hint(regenerate)
		}
		if err := metric.FactDefs[i].Set(&b.Facts, fact.Value); err != nil {
			return b.Errorf(fact.Line, "%s is %s, %v", fact.Name, fileio.Quote(fact.Value), err).Hint(regenerate)
		}
		b.FactLines[fact.Name] = fact.Line
	}
	return nil
}

// These fields of a function are no numbers.
const (
	hashField = "hash"
	fileField = "file"
)

func (g *goldenFile) readFunctions() error {
	for _, fn := range g.Functions {
		row, err := rowOf(fn)
		if err != nil {
			return g.baseline.Errorf(fn.Line, "%v", err).Hint(regenerate)
		}
		family := metric.Family(fn.Family)
		g.baseline.Funcs[family] = append(g.baseline.Funcs[family], row)
	}
	for _, rows := range g.baseline.Funcs {
		slices.SortFunc(rows, func(a, b metric.Func) int { return strings.Compare(a.Key, b.Key) })
	}
	return nil
}

func rowOf(fn golden.Function) (metric.Func, error) {
	row := metric.Func{Key: fn.Name}
	columns := metric.Columns[metric.Family(fn.Family)]
	if columns == nil {
		return row, fmt.Errorf("found a function of %s, want a family that keeps functions, such as %s", fileio.Quote(fn.Family), metric.Accuracy)
	}
	seen := map[string]bool{}
	for _, field := range fn.Fields {
		if seen[field.Name] {
			return row, fmt.Errorf("found the field %s twice", fileio.Quote(field.Name))
		}
		seen[field.Name] = true
		if err := setField(&row, columns, field); err != nil {
			return row, err
		}
	}
	if row.Share == 0 {
		return row, errors.New("found a function without a share, want one above 0")
	}
	return row, nil
}

func setField(row *metric.Func, columns []metric.Column, field golden.Field) error {
	switch field.Name {
	case hashField:
		row.Hash = field.Value
		return nil
	case fileField:
		row.File = field.Value
		return nil
	}
	i := slices.IndexFunc(columns, func(c metric.Column) bool { return c.Name == field.Name })
	if i < 0 {
		return fmt.Errorf("found the unknown field %s", fileio.Quote(field.Name))
	}
	value, err := strconv.ParseFloat(field.Value, 64)
	most := min(columns[i].Unit.Most(), math.MaxUint64)
	if err != nil || math.IsNaN(value) || value < 0 || value > most {
		return fmt.Errorf("%s is %s, want a number from 0 to %g", field.Name, fileio.Quote(field.Value), most)
	}
	*columns[i].Of(row) = value
	return nil
}
