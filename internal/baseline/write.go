package baseline

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Rewrite returns the content of a golden once it says what the baseline does. Lines whose
// meaning stays are not touched.
func (b *Baseline) Rewrite(file golden.File) []byte {
	file.Rules = b.Rules
	file.Facts = rewriteFacts(file.Facts, &b.Facts)
	file.Functions = rewriteFunctions(file.Functions, b.Funcs)
	file.Parts = rewriteParts(file.Parts, b.Parts)
	return file.Bytes()
}

func rewriteParts(old []golden.Part, parts []*Baseline) (rewritten []golden.Part) {
	for _, b := range parts {
		var part golden.Part
		if i := slices.IndexFunc(old, func(p golden.Part) bool { return p.Line == b.Line }); i >= 0 {
			part = old[i]
		}
		part.Path, part.Rules = b.Binary, b.Rules
		part.Facts = rewriteFacts(part.Facts, &b.Facts)
		part.Functions = rewriteFunctions(part.Functions, b.Funcs)
		rewritten = append(rewritten, part)
	}
	// Those that were read keep their order, and new ones follow.
	slices.SortStableFunc(rewritten, func(a, b golden.Part) int {
		return cmp.Compare(cmp.Or(a.Line, math.MaxInt), cmp.Or(b.Line, math.MaxInt))
	})
	return rewritten
}

func rewriteFacts(lines []golden.Fact, facts *snapshot.Facts) []golden.Fact {
	lines = withoutRetired(lines)
	for _, def := range snapshot.FactDefs {
		value := def.Get(facts)
		i := slices.IndexFunc(lines, func(f golden.Fact) bool { return f.Name == def.Name })
		switch {
		case value == "" && i >= 0:
			lines = slices.Delete(lines, i, i+1)
		case value == "":
		case i < 0:
			lines = append(lines, golden.Fact{Name: def.Name, Value: value})
		default:
			lines[i].Value = value
		}
	}
	return lines
}

func rewriteFunctions(old []golden.Function, funcs map[metric.Family][]snapshot.Row) []golden.Function {
	type identity struct{ family, name string }
	existing := map[identity]golden.Function{}
	for _, fn := range old {
		existing[identity{fn.Family, fn.Name}] = fn
	}
	var lines []golden.Function
	for family, rows := range funcs {
		for _, row := range rows {
			line := existing[identity{string(family), row.Key}]
			was, err := rowOf(line)
			if err != nil || was != row {
				line = golden.Function{Family: string(family), Name: row.Key, Fields: fieldsOf(family, row), Line: line.Line}
			}
			lines = append(lines, line)
		}
	}
	slices.SortFunc(lines, func(a, b golden.Function) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(a.Name, b.Name))
	})
	return lines
}

// fieldsOf is the reverse of rowOf. Zeros are left out.
func fieldsOf(family metric.Family, row snapshot.Row) (fields []golden.Field) {
	for _, column := range snapshot.Columns[family] {
		if value := *column.Of(&row); metric.Round(value) != 0 {
			fields = append(fields, golden.Field{Name: column.Name, Value: metric.Format(value)})
		}
	}
	if row.Hash != "" {
		fields = append(fields, golden.Field{Name: hashField, Value: row.Hash})
	}
	if row.File != "" {
		fields = append(fields, golden.Field{Name: fileField, Value: row.File})
	}
	return fields
}
