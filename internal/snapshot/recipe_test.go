package snapshot_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/snapshot"
)

func TestRecipeChanges(t *testing.T) {
	type facts = snapshot.Facts
	for name, tt := range map[string]struct {
		was, is facts
		want    []string
	}{
		"the same":              {facts{Flags: "-O2", LTO: snapshot.WithLTO}, facts{Flags: "-O2", LTO: snapshot.WithLTO}, nil},
		"recorded on one side":  {facts{Flags: "-O2", OptLevel: "-O2", BoltOptions: "--lite"}, facts{}, nil},
		"a flag on one of them": {facts{Flags: snapshot.NoFlags}, facts{Flags: "-fno-inline"}, []string{"The compiler's recorded flags changed: gained -fno-inline."}},
		"the target CPU": {
			facts{Flags: "-O2 -march=x86-64-v3"}, facts{Flags: "-O2 -march=x86-64"},
			[]string{"The compiler's recorded flags changed: lost -march=x86-64-v3; gained -march=x86-64."},
		},
		"the level is said once": {
			facts{Flags: "-O2 -fPIC", OptLevel: "-O2"}, facts{Flags: "-O1 -fPIC", OptLevel: "-O1"},
			[]string{"The optimisation level changed from -O2 to -O1."},
		},
		"LTO":  {facts{LTO: snapshot.WithLTO}, facts{LTO: snapshot.NoSignOfLTO}, []string{"The symbols no longer show link-time optimisation (LTO)."}},
		"BOLT": {facts{BoltOptions: "--icf --split-functions"}, facts{BoltOptions: "--icf"}, []string{"BOLT's recorded options changed: lost --split-functions."}},
	} {
		var got []string
		for _, change := range snapshot.RecipeChanges(&tt.was, &tt.is) {
			got = append(got, change.Summary)
		}
		assert.Equal(t, tt.want, got, name)
	}
}
