package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Repository is a git work tree. Its methods take paths from its top, with slashes.
type Repository struct{ top string }

// FindRepository returns the repository that a folder lies in, and the folder's path there.
func FindRepository(dir string) (r Repository, prefix string, err error) {
	output, err := Repository{dir}.git("rev-parse", "--show-toplevel", "--show-prefix")
	top, prefix, _ := strings.Cut(strings.TrimSuffix(string(output), "\n"), "\n")
	return Repository{top}, path.Clean(prefix), err
}

func (r Repository) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"--literal-pathspecs"}, args...)...)
	cmd.Dir = r.top
	// In a hook git may set GIT_DIR alone, which would make any folder seem the top of the work tree.
	if os.Getenv("GIT_WORK_TREE") == "" {
		cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_DIR=") })
	}
	return cmd
}

// git returns a command's output. The error holds the first line of its complaint.
func (r Repository) git(args ...string) ([]byte, error) {
	output, err := r.command(args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		first, _, _ := strings.Cut(string(failed.Stderr), "\n")
		err = errors.New(strings.TrimPrefix(first, "fatal: "))
	}
	return output, err
}

// Resolve returns the hash of a revision's commit, and whether the repository has that.
func (r Repository) Resolve(revision string) (hash string, ok bool) {
	output, err := r.git("rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return strings.TrimSpace(string(output)), err == nil
}

// LastChange returns the last commit that changed a file's content, and the file's path then. Both
// are empty if it was never committed.
func (r Repository) LastChange(file string) (hash, was string) {
	output, _ := r.git("log", "-1", "--follow", "-M100%", "--diff-filter=AM", "--no-show-signature", "--format=%H", "--name-only", "-z", "--", file)
	if fields := strings.Split(string(output), "\x00"); len(fields) > 2 {
		hash, was = fields[0], strings.TrimPrefix(fields[1], "\n")
	}
	// Following renames passes over merges, one of which may have made the content as it is now.
	output, _ = r.git("log", "-1", "--no-show-signature", "--format=%H", "--", file)
	if last := strings.TrimSpace(string(output)); last != "" && (hash == "" || r.blob(last, file) != r.blob(hash, was)) {
		return last, file
	}
	return hash, was
}

func (r Repository) blob(hash, file string) string {
	output, _ := r.git("rev-parse", "--verify", "--quiet", hash+":"+file) // a missing file has none
	return string(output)
}

// IsCutOff reports whether a shallow clone lacks the history before a commit.
func (r Repository) IsCutOff(hash string) bool {
	output, _ := r.git("rev-parse", "--git-path", "shallow")
	list := strings.TrimSpace(string(output))
	if !filepath.IsAbs(list) {
		list = filepath.Join(r.top, list)
	}
	ends, _ := os.ReadFile(list) // a whole clone has no such file
	return bytes.Contains(ends, []byte(hash))
}

// Checkout returns a committed file as a checkout would write it, which for Git LFS is not what the commit holds.
func (r Repository) Checkout(hash, file string) ([]byte, error) {
	return r.git("cat-file", "--filters", hash+":"+file)
}

// A Commit is the Tree of a commit. It must be closed.
type Commit struct {
	hash    string
	root    string            // the main module's folder
	blobs   map[string]string // by path
	folders map[string]*listing

	reader   *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

type listing struct{ files, folders []string }

// Open returns the tree of a commit, whose main module is the one that a folder lies in. It also
// returns that folder's path within the module.
func (r Repository) Open(hash, dir string) (c *Commit, inModule string, err error) {
	output, err := r.git("ls-tree", "-r", "-z", hash)
	if err != nil {
		return nil, "", err
	}
	c = &Commit{hash: hash, root: dir, blobs: map[string]string{}, folders: map[string]*listing{".": {}}}
	for entry := range strings.SplitSeq(string(output), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		// Links and submodules have other modes.
		if fields := strings.Fields(about); len(fields) == 3 && strings.HasPrefix(fields[0], "100") {
			c.blobs[name] = fields[2]
			folder := c.folder(path.Dir(name))
			folder.files = append(folder.files, path.Base(name))
		}
	}
	for c.root != "." && c.blobs[path.Join(c.root, "go.mod")] == "" {
		c.root, inModule = path.Dir(c.root), path.Join(path.Base(c.root), inModule)
	}

	c.reader = r.command("cat-file", "--batch")
	if c.requests, err = c.reader.StdinPipe(); err != nil {
		return nil, "", err
	}
	replies, err := c.reader.StdoutPipe()
	if err != nil {
		return nil, "", err
	}
	c.replies = bufio.NewReader(replies)
	return c, path.Clean(inModule), c.reader.Start()
}

// folder returns a folder's listing, and adds the folder to its parents if it is new.
func (c *Commit) folder(dir string) *listing {
	if c.folders[dir] == nil {
		c.folders[dir] = &listing{}
		parent := c.folder(path.Dir(dir))
		parent.folders = append(parent.folders, path.Base(dir))
	}
	return c.folders[dir]
}

// Close ends the process that reads the files.
func (c *Commit) Close() {
	_ = c.requests.Close()
	_ = c.reader.Wait() // any failure has shown in ReadFile
}

// ReadFile implements [Tree].
func (c *Commit) ReadFile(name string) ([]byte, error) {
	blob := c.blobs[path.Join(c.root, name)]
	if blob == "" {
		return nil, fs.ErrNotExist
	}
	fmt.Fprintln(c.requests, blob)
	header, _ := c.replies.ReadString('\n')
	var size int
	if _, err := fmt.Sscanf(header, blob+" blob %d", &size); err != nil {
		return nil, errors.New("git cannot read it")
	}
	content := make([]byte, size+len("\n"))
	_, err := io.ReadFull(c.replies, content)
	return content[:size], err
}

// List implements [Tree].
func (c *Commit) List(dir string) (files, folders []string) {
	if l := c.folders[path.Join(c.root, dir)]; l != nil {
		return slices.Sorted(slices.Values(l.files)), slices.Sorted(slices.Values(l.folders))
	}
	return nil, nil
}

// Describe implements [Tree].
func (c *Commit) Describe(name string) string {
	return fmt.Sprintf("%.7s:%s", c.hash, path.Join(c.root, name))
}
