package load_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/load"
)

func TestAProfileThatFitsByLessThanFourFifthsIsAnotherBuilds(t *testing.T) {
	dir := t.TempDir()
	binary := filepath.Join(dir, "prog")
	// 0: xor; 2: jne 0; 4: ret
	require.NoError(t, os.WriteFile(binary, elftest.Image{Funcs: []elftest.FuncSpec{elftest.Fn("f", "31c0 75fc c3")}}.Bytes(), 0o644))
	open := func(fitting int) error {
		path := filepath.Join(dir, "prog.preagg")
		records := fmt.Sprintf("B 401002 401000 %d\nB 401000 401004 %d\n", fitting, 100-fitting)
		require.NoError(t, os.WriteFile(path, []byte(records), 0o644))
		var binaries load.Binaries
		defer binaries.Close()
		_, err := load.All(api.Inputs{Binary: binary, Profiles: []string{path}}, &binaries)
		return err
	}
	assert.NoError(t, open(81))
	assert.ErrorContains(t, open(79), "this is a profile of another build: 79")
}
