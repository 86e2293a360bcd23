package follow

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/follow/source"
	"github.com/pgogate/pgogate/internal/format/pprof"
)

// A version is a profile's file as it is or once was.
type version struct {
	*pprof.Recording
	content []byte // following leaves this as it was read
}

// ancestor returns the version with some content if this one came from it by following, and otherwise nil.
func (v *version) ancestor(content []byte) *version {
	file, err := fileio.FromBytes("", content)
	if err != nil || bytes.Equal(content, v.content) {
		return nil
	}
	defer file.Close()
	if old, err := pprof.Read(file); err == nil && old.Graph.Digest == v.Graph.Digest {
		return &version{old, content}
	}
	return nil
}

// A history is what git knows of a profile.
type history struct {
	// hash is the last commit that changed it. Its paths are from the repository's top.
	hash, path, pathThen string
	isCommitted          bool     // the file is as in that commit
	ancestor             *version // that commit's, if the file came from it by following
}

func readHistory(repository source.Repository, profilePath string, current *version) (h history) {
	own, prefix, err := source.FindRepository(filepath.Dir(profilePath))
	if err != nil || own != repository {
		return h
	}
	h.path = path.Join(prefix, filepath.Base(profilePath))
	if h.hash, h.pathThen = own.LastChange(h.path); h.hash == "" {
		return h
	}
	if committed, err := own.Checkout(h.hash, h.pathThen); err == nil {
		h.isCommitted, h.ancestor = bytes.Equal(committed, current.content), current.ancestor(committed)
	}
	return h
}

// A spare is the path of a copy in the user's cache. It stands in for the commit of a profile that git does
// not have. It is empty if there is no cache. Following works without a copy, only less well, so no failure is reported.
type spare string

func spareOf(profilePath string) spare {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	absolute, _ := filepath.Abs(profilePath)
	return spare(filepath.Join(cache, "pgogate", "follow", fmt.Sprintf("%.8x", sha256.Sum256([]byte(absolute)))))
}

func (s spare) read() []byte {
	content, _ := os.ReadFile(string(s))
	return content
}

func (s spare) write(content []byte) {
	if s != "" && os.MkdirAll(filepath.Dir(string(s)), 0o700) == nil {
		_ = atomicfile.Write(string(s), atomicfile.Bytes(content))
	}
}
