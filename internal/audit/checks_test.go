package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/snapshot"
)

func TestNoCheckDependsOnItsPlaceInTheList(t *testing.T) {
	// Several checks would find each of these functions, were it not for those that they give way to.
	lost := withBodies(
		snapshot.Body{Symbol: "main", Source: "main.c", Share: 0.4, State: snapshot.Counted},
		snapshot.Body{Symbol: "f", Source: "lz.c", Share: 0.2, State: snapshot.Discarded},
		snapshot.Body{Symbol: "g", Source: "lz.c", Share: 0.2, State: snapshot.Discarded},
		snapshot.Body{Symbol: "h", Source: "main.c", Share: 0.2, State: snapshot.Discarded},
	)
	unapplied := *lost
	unapplied.Binary.PGO = snapshot.No
	instrumented := unapplied
	instrumented.Binary.Instrumentation = []snapshot.Instrumentation{{Tool: "LLVM"}}

	listed := audit.Checks
	defer func() { audit.Checks = listed }()
	fixturetest.Property(t, func(rt *rapid.T) {
		audit.Checks = rapid.Permutation(listed).Draw(rt, "order")
		assert.Equal(rt, []string{"partly-applied", "stale-profile"}, outline(audit.Faults(lost, audit.Options{})))
		assert.Equal(rt, []string{"not-applied"}, outline(audit.Faults(&unapplied, audit.Options{})))
		assert.Equal(rt, []string{"instrumented"}, outline(audit.Faults(&instrumented, audit.Options{})))
	})
}
