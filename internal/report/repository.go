package report

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
)

// A Repository is the checkout that pgogate runs in. Services find a file only by its
// path from there.
type Repository struct{ root, dir string }

// FindRepository returns the checkout around the working directory: the nearest
// folder with a .git, or else the CI job's workspace, or else the directory itself.
func FindRepository() Repository {
	dir := fileio.RealPath(".")
	return Repository{cmp.Or(fileio.Checkout(dir), fileio.RealPath(os.Getenv("GITHUB_WORKSPACE"))), dir}
}

// Path returns a file's path within the repository, with slashes, if it lies there.
func (r Repository) Path(file string) (string, bool) {
	if !filepath.IsAbs(file) {
		file = filepath.Join(r.dir, file)
	}
	inside, err := filepath.Rel(r.root, fileio.RealPath(file))
	return filepath.ToSlash(inside), err == nil && filepath.IsLocal(inside) && inside != "."
}

// golden is Path for a result's golden, if that is a file.
func (r Repository) golden(result *api.Result) (string, bool) {
	if !isFile(result.Golden) {
		return "", false
	}
	return r.Path(result.Golden)
}

// foreign matches the sources of toolchains and dependencies, whose endings, such as
// src/lib.rs, are often those of the repository's own files too.
var foreign = regexp.MustCompile(`^/(rustc|rust/deps|usr/(local/)?(include|lib))/|/registry/src/|/git/checkouts/|/include/c\+\+/`)

// source is Path for a file that DWARF names. The binary may have been built in
// another folder or on another machine, so the longest ending of the path that
// exists in the repository stands for it.
func (r Repository) source(file string) (string, bool) {
	const longestPath = 4096
	if file == "" || len(file) > longestPath {
		return "", false
	}
	file = path.Clean(file)
	if isFile(file) {
		return r.Path(file)
	}
	if foreign.MatchString(file) {
		return "", false
	}
	for rest, more := file, true; more; _, rest, more = strings.Cut(rest, "/") {
		if candidate := filepath.Join(r.root, rest); filepath.IsLocal(rest) && isFile(candidate) {
			return r.Path(candidate)
		}
	}
	return "", false
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// link returns the web address of a line in a repository's file at the commit that
// GitHub Actions is building. Elsewhere it is empty.
func link(file string, line int) string {
	server, repository, commit := os.Getenv("GITHUB_SERVER_URL"), os.Getenv("GITHUB_REPOSITORY"), os.Getenv("GITHUB_SHA")
	if server == "" || repository == "" || commit == "" {
		return ""
	}
	parts := strings.Split(file, "/")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
	}
	return fmt.Sprintf("%s/%s/blob/%s/%s#L%d", server, repository, commit, strings.Join(parts, "/"), line)
}
