package follow

import (
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/follow/source"
)

// A base is the source that a profile is taken to fit.
type base struct {
	side
	description string
	// ancestor is the profile as it was before following, if that is at hand. Starting from
	// there again spares knowing the edits that it was followed to, which no commit holds.
	ancestor *version
	// spare is where to keep that, if git does not.
	spare spare
	// isGuess is set for a recording that is not committed yet, which may just as well fit the working tree.
	isGuess bool
	close   func()
}

const passFrom = "pass --from with the revision or the folder of the source that it was recorded from"

// workingTree opens the module that a profile lies in, or else the one of the current folder.
func workingTree(profilePath string) (s side, root string, err error) {
	root, s.mainDir = findModule(filepath.Dir(profilePath))
	if root == "" {
		root, s.mainDir = findModule(".")
	}
	if root == "" {
		return s, "", fileio.Errorf(profilePath, "found no go.mod in or above its folder or this one, want the program's source").Hint("run this in the program's module")
	}
	s.Project, err = source.Open(source.Folder(root))
	return s, root, err
}

// findModule returns the folder of the go.mod that a folder belongs to, or nothing, and the way down from there.
func findModule(dir string) (root, within string) {
	absolute := fileio.RealPath(dir)
	for ; !exists(filepath.Join(absolute, "go.mod")); absolute = filepath.Dir(absolute) {
		if absolute == filepath.Dir(absolute) {
			return "", ""
		}
		within = path.Join(filepath.Base(absolute), within)
	}
	return absolute, path.Clean(within)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// findBase opens the old source. The new one lies in the folder root.
func findBase(profilePath, from string, current *version, now side, root string) (*base, error) {
	repository, prefix, repositoryErr := source.FindRepository(root)
	var h history
	if repositoryErr == nil {
		h = readHistory(repository, profilePath, current)
	}
	b := &base{ancestor: h.ancestor, close: func() {}}
	isInGit := h.isCommitted || h.ancestor != nil
	if !isInGit {
		b.spare = spareOf(profilePath)
		if current.Source != "" { // it has been followed
			b.ancestor = current.ancestor(b.spare.read())
		}
	}
	dir := path.Join(prefix, now.mainDir)
	hash, known := "", false
	if repositoryErr == nil && from != "" {
		hash, known = repository.Resolve(from)
	}
	switch {
	case known && !fileio.IsFolder(from):
		b.description = fmt.Sprintf("commit %.7s", hash)
	case fileio.IsFolder(from):
		b.description = "the folder " + from
		return b, b.openFolder(from, prefix, now.mainDir)
	case from != "" && repositoryErr != nil:
		return nil, fileio.Errorf(from, "found no such folder, and no git repository to look for a revision in (%v)", repositoryErr).Hint("pass --from with a folder of the old source")
	case from != "":
		return nil, fileio.Errorf(from, "found no such folder or commit").Hint("in a shallow clone, fetch the commit first, as with `git fetch --unshallow`")
	case repositoryErr != nil:
		return nil, fileio.Errorf(profilePath, "found no git repository to tell which source it fits (%v)", repositoryErr).Hint("pass --from with a folder of the old source")
	case !isInGit:
		if hash, known = repository.Resolve("HEAD"); !known {
			return nil, fileio.Errorf(profilePath, "found no commit to tell which source it fits").Hint(passFrom)
		}
		b.description, b.isGuess = fmt.Sprintf("commit %.7s, since the profile is not committed", hash), true
	case repository.IsCutOff(h.hash):
		return nil, fileio.Errorf(profilePath, "found a shallow clone, which may lack the commit that last changed it").Hint("run `git fetch --unshallow`, or " + passFrom)
	default:
		hash, b.description = h.hash, fmt.Sprintf("commit %.7s, which last changed the profile", h.hash)
		if path.Dir(h.path) == dir {
			dir = path.Dir(h.pathThen) // package main may have moved, and the profile with it
		}
	}
	return b, b.openCommit(repository, hash, dir)
}

// openFolder takes a copy of the repository, of the module, or of package main within its module.
func (b *base) openFolder(from, prefix, mainDir string) (err error) {
	root, _ := findModule(from)
	if inRepository := filepath.Join(from, filepath.FromSlash(prefix)); exists(filepath.Join(inRepository, "go.mod")) {
		root = inRepository
	}
	if root == "" {
		return fileio.Errorf(from, "found no go.mod in or above this folder, want the old source of the module")
	}
	b.mainDir, b.isOld = mainDir, true
	b.Project, err = source.Open(source.Folder(root))
	return err
}

func (b *base) openCommit(repository source.Repository, hash, dir string) error {
	commit, mainDir, err := repository.Open(hash, dir)
	if err != nil {
		return fmt.Errorf("cannot read commit %.7s: %w", hash, err)
	}
	b.mainDir, b.isOld, b.close = mainDir, true, commit.Close
	if b.Project, err = source.Open(commit); err != nil {
		commit.Close()
	}
	return err
}
