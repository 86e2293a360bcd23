package diff

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// A Fact is a difference in how the two binaries say that they were built.
type Fact = snapshot.RecipeChange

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
