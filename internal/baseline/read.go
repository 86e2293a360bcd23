package baseline

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Read gives the entries of the golden at path their meaning. This is the one door by which a golden
// comes in: what an earlier release wrote is migrated here, and no later step knows of it.
func Read(path string, file *golden.File) (*Baseline, error) {
	ignore := NewIgnore(ignorePatterns(file.Settings)...)
	b := &Baseline{Path: path, Rules: file.Rules, Ignore: ignore}
	errs := []error{b.readGenerated(file.Facts, file.Functions)}
	for _, p := range file.Parts {
		part := &Baseline{Path: path, Rules: p.Rules, Ignore: ignore, Binary: p.Path, Line: p.Line}
		errs = append(errs, part.readGenerated(p.Facts, p.Functions))
		b.Parts = append(b.Parts, part)
	}
	if err := cmp.Or(b.Validate(), cmp.Or(errs...)); err != nil {
		return nil, err
	}
	b.Migrate()
	return b, nil
}

func (b *Baseline) readGenerated(facts []golden.Fact, functions []golden.Function) error {
	b.FactLines = map[string]int{}
	b.Funcs = map[metric.Family][]snapshot.Row{}
	return cmp.Or(b.readFacts(facts), b.readFunctions(functions))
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

func (b *Baseline) readFacts(facts []golden.Fact) error {
	for _, fact := range withoutRetired(facts) {
		i := slices.IndexFunc(snapshot.FactDefs, func(def snapshot.FactDef) bool { return def.Name == fact.Name })
		if i < 0 {
			return b.Errorf(fact.Line, "found the unknown fact %s", fileio.Quote(fact.Name)).Hint(regenerate)
		}
		if err := snapshot.FactDefs[i].Set(&b.Facts, fact.Value); err != nil {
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

func (b *Baseline) readFunctions(functions []golden.Function) error {
	for _, fn := range functions {
		row, err := rowOf(fn)
		if err != nil {
			return b.Errorf(fn.Line, "%v", err).Hint(regenerate)
		}
		family := metric.Family(fn.Family)
		b.Funcs[family] = append(b.Funcs[family], row)
	}
	for _, rows := range b.Funcs {
		slices.SortFunc(rows, func(a, b snapshot.Row) int { return strings.Compare(a.Key, b.Key) })
	}
	return nil
}

func rowOf(fn golden.Function) (snapshot.Row, error) {
	row := snapshot.Row{Key: fn.Name}
	columns := snapshot.Columns[metric.Family(fn.Family)]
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

func setField(row *snapshot.Row, columns []snapshot.Column, field golden.Field) error {
	switch field.Name {
	case hashField:
		row.Hash = field.Value
		return nil
	case fileField:
		row.File = field.Value
		return nil
	}
	i := slices.IndexFunc(columns, func(c snapshot.Column) bool { return c.Name == field.Name })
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
