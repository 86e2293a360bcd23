package golang

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/snapshot"
)

func TestOnlyARecordingBesideTheProgramsOwnIsForeign(t *testing.T) {
	kept := counts.Call{Caller: "main.serve", Callee: "main.parse", Weight: 80}
	dropped := counts.Call{Caller: "main.serve", Callee: "main.legacy", Weight: 10}
	other := counts.Call{Caller: "example.com/other.Run", Callee: "example.com/other.step", Weight: 20}
	own := counts.Program{Name: "server", Calls: []counts.Call{kept, dropped}}
	foreign := counts.Program{Name: "other", Calls: []counts.Call{other}}
	mark := func(programs ...counts.Program) []snapshot.Miss {
		misses := []snapshot.Miss{{Change: snapshot.Removed}, {Change: snapshot.Vanished}}
		markForeign(programs, []counts.Call{kept, other, dropped}, []counts.Call{dropped, other}, misses)
		return misses
	}

	merged := mark(own, foreign)
	assert.Equal(t, snapshot.Removed, merged[0].Change, "an edit is still an edit")
	assert.Equal(t, snapshot.Foreign, merged[1].Change)
	assert.Equal(t, "other", merged[1].Was)
	assert.Equal(t, snapshot.Vanished, mark(foreign, foreign)[1].Change)
}
