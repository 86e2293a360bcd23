package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/mod/module"

	"github.com/pgogate/pgogate/internal/fileio"
)

// Fetch makes sure that the module's files are at hand. The go command finds them in the module
// cache, or downloads them as the user has set it up to.
func (m *Module) Fetch() error {
	if m.tree == nil && m.missing == nil {
		dir, err := download(m.origin)
		if err != nil {
			m.missing = fmt.Errorf("cannot get %s: %w", m.origin, err)
		} else {
			m.tree = Folder(dir)
		}
	}
	return m.missing
}

func download(release module.Version) (dir string, err error) {
	if err := module.Check(release.Path, release.Version); err != nil {
		return "", err
	}
	output, err := runGo("mod", "download", "-json", release.String())
	var downloaded struct{ Dir, Error string }
	if decodeErr := json.Unmarshal(output, &downloaded); downloaded.Error == "" {
		return downloaded.Dir, cmp.Or(err, decodeErr)
	}
	first, _, _ := strings.Cut(downloaded.Error, "\n")
	return "", errors.New(strings.TrimPrefix(first, release.String()+": "))
}

func runGo(args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = os.TempDir() // within the user's module, it could add to go.sum
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod", "GO111MODULE=on")
	return cmd.Output()
}

type goFolders struct{ GOROOT, GOMODCACHE string }

// goEnv is empty without a go command. Then only the types of the user's own code are known.
var goEnv = sync.OnceValue(func() (folders goFolders) {
	output, _ := runGo("env", "-json", "GOROOT", "GOMODCACHE")
	_ = json.Unmarshal(output, &folders)
	return folders
})

// isAtHand reports whether the module's files can be read without a download.
func (m *Module) isAtHand() bool {
	if m.tree != nil || goEnv().GOMODCACHE == "" {
		return m.tree != nil
	}
	escapedPath, pathErr := module.EscapePath(m.origin.Path)
	escapedVersion, versionErr := module.EscapeVersion(m.origin.Version)
	dir := filepath.Join(goEnv().GOMODCACHE, filepath.FromSlash(escapedPath)+"@"+escapedVersion)
	if pathErr == nil && versionErr == nil && fileio.IsFolder(dir) {
		m.tree = Folder(dir)
	}
	return m.tree != nil
}

// standardLibrary returns Go's own packages, as a module without a path.
func (p *Project) standardLibrary() *Module {
	if p.standard == nil {
		p.standard = &Module{project: p, tree: Folder(goEnv().GOROOT), dir: "src"}
		if goEnv().GOROOT == "" {
			p.standard.missing = errors.New("found no go command")
		}
	}
	return p.standard
}
