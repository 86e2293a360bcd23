package report

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSourcesAreFoundInTheRepository(t *testing.T) {
	workspace := t.TempDir()
	root := filepath.Join(workspace, "checkout")
	for _, file := range []string{"checkout/.git/HEAD", "checkout/src/lib.rs", "checkout/lib.rs", "checkout/sub/src/a.c", "other/src/lib.rs"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(workspace, file)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(workspace, file), nil, 0o666))
	}
	t.Setenv("GITHUB_WORKSPACE", workspace)
	t.Chdir(filepath.Join(root, "sub"))
	repo := FindRepository()

	for file, want := range map[string]string{
		filepath.Join(root, "src/lib.rs"):               "src/lib.rs",
		"src/a.c":                                       "sub/src/a.c",
		"src/lib.rs":                                    "src/lib.rs",
		"../../../build/../src/lib.rs":                  "src/lib.rs",
		"/in/a/container/src/lib.rs":                    "src/lib.rs",
		filepath.Join(workspace, "other/src/lib.rs"):    "",
		"/rustc/0123abcd/library/core/src/lib.rs":       "",
		"/home/u/.cargo/registry/src/x/rand/src/lib.rs": "",
		"src/gone.c":                                    "",
		"src":                                           "",
	} {
		got, ok := repo.source(file)
		if assert.Equal(t, want != "", ok, file) && ok {
			assert.Equal(t, want, got, file)
		}
	}
}
