package diff

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// A Fact is a difference in how the two binaries say that they were built.
type Fact = snapshot.RecipeChange

// factsOf compares two binaries or, of two products, each binary with its counterpart.
func factsOf(was, is *snapshot.Snapshot) (facts []Fact) {
	if len(was.Parts) == 0 {
		return factsThatDiffer(was, is)
	}
	oldPaths, newPaths := pathsOf(was), pathsOf(is)
	earlier := snapshot.PairParts(oldPaths, newPaths)
	for i, part := range is.Parts {
		name := snapshot.PartName(part.Path, newPaths)
		if earlier[i] < 0 {
			facts = append(facts, Fact{Fact: "binary", New: name, Summary: "Only the new build runs " + name + "."})
			continue
		}
		for _, fact := range factsThatDiffer(was.Parts[earlier[i]].Snapshot, part.Snapshot) {
			if part.Path != Program {
				fact.Summary = "In " + name + ": " + fact.Summary
			}
			facts = append(facts, fact)
		}
	}
	for i, path := range oldPaths {
		if name := snapshot.PartName(path, oldPaths); !slices.Contains(earlier, i) {
			facts = append(facts, Fact{Fact: "binary", Old: name, Summary: "Only the old build runs " + name + "."})
		}
	}
	return facts
}

func pathsOf(s *snapshot.Snapshot) (paths []string) {
	for _, part := range s.Parts {
		paths = append(paths, part.Path)
	}
	return paths
}

func factsThatDiffer(was, is *snapshot.Snapshot) (facts []Fact) {
	add := func(name, label, before, after string) {
		if before != after {
			facts = append(facts, Fact{Fact: name, Old: before, New: after, Summary: fmt.Sprintf("%s: %s → %s.", label, before, after)})
		}
	}
	before, after := was.Binary.Making, is.Binary.Making
	add("architecture", "Architecture", was.Facts.Architecture, is.Facts.Architecture)
	add("pgo", "PGO", answers[before.PGO], answers[after.PGO])
	add("bolt", "BOLT", yesOrNo[before.Bolted], yesOrNo[after.Bolted])
	add("instrumented", "Instrumented", instrumented(before), instrumented(after))
	return append(facts, snapshot.RecipeChanges(&was.Facts, &is.Facts)...)
}

var (
	answers = map[snapshot.Answer]string{snapshot.Yes: "yes", snapshot.No: "no", snapshot.Unknown: "not known"}
	yesOrNo = map[bool]string{true: "yes", false: "no"}
)

func instrumented(making snapshot.Making) string {
	var tools []string
	for _, found := range making.Instrumentation {
		tools = append(tools, found.Tool)
	}
	if tools == nil {
		return "no"
	}
	return "by " + text.List(tools)
}
