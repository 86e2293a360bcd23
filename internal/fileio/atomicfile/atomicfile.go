// Package atomicfile writes every output whole or not at all.
//
// Content goes to a temporary file beside the target, which takes the target's
// place only once it is complete. A kill, a full disk or a second writer
// therefore leaves the old file or a new one, never a mixture.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pgogate/pgogate/internal/parallel"
)

// A Content writes what a file is to hold. The writer is buffered and keeps its
// first error, so a Content need not check each write.
type Content func(io.Writer) error

// Bytes returns the Content that is data.
func Bytes(data []byte) Content {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Write creates or replaces the file at path. An existing file keeps its mode, and
// a symbolic link keeps pointing at it. A device or a pipe is simply written to.
func Write(path string, content Content) error {
	return describe(path, write(path, content, os.Rename))
}

// A File is an output and what it is to hold.
type File struct {
	Path    string
	Content Content
}

// WriteAll is Write for files that belong together. It writes them side by side, and
// replaces none before all are complete.
func WriteAll(files ...File) error {
	complete := make([]struct{ temp, path string }, len(files))
	errs := make([]error, len(files))
	defer func() {
		for _, c := range complete {
			_ = os.Remove(c.temp)
		}
	}()
	parallel.For(len(files), func(i int) {
		setAside := func(temp, path string) error {
			complete[i].temp = temp + ".complete"
			complete[i].path = path
			return os.Rename(temp, complete[i].temp)
		}
		errs[i] = describe(files[i].Path, write(files[i].Path, files[i].Content, setAside))
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	for i, c := range complete {
		if c.temp == "" {
			continue // a device or a pipe
		}
		if err := os.Rename(c.temp, c.path); err != nil {
			return describe(files[i].Path, err)
		}
	}
	return nil
}

func write(path string, content Content, commit func(temp, path string) error) error {
	old, err := os.Stat(path)
	// /dev/stdout can lead to the log that the output is redirected to, which must stay.
	for _, std := range []*os.File{os.Stdout, os.Stderr} {
		if info, _ := std.Stat(); err == nil && info != nil && os.SameFile(info, old) {
			return fill(std, content)
		}
	}
	if err == nil && !old.Mode().IsRegular() {
		return stream(path, content)
	}
	return stage(resolve(path), old, content, commit)
}

// Create is like Write, but fails with fs.ErrExist rather than replace a file.
func Create(path string, content Content) error {
	return describe(path, stage(path, nil, content, func(temp, path string) error {
		err := os.Link(temp, path)
		if _, missing := os.Lstat(path); err != nil && missing != nil {
			return os.Rename(temp, path) // a file system without hard links
		}
		return err
	}))
}

// resolve follows symbolic links, also to a file that does not exist yet.
func resolve(path string) string {
	const maxLinks = 40
	for range maxLinks {
		dir, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir, path = resolved, filepath.Join(resolved, name)
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = target
		if !filepath.IsAbs(target) {
			path = filepath.Join(dir, target)
		}
	}
	return path
}

// stage writes content beside path, with the mode of old if there is one, and
// has commit move it into place.
func stage(path string, old fs.FileInfo, content Content, commit func(temp, path string) error) error {
	temp := filepath.Join(filepath.Dir(path), ".pgogate-"+rand.Text()+".tmp")
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp) }()
	err = fill(f, content)
	if err == nil && old != nil {
		err = f.Chmod(old.Mode().Perm())
	}
	// Goldens must also outlast a power cut. A large output can be made again, and
	// waiting for the disk would be a tenth of the time that making it took.
	const large = 4 << 20
	if size, _ := f.Seek(0, io.SeekCurrent); err == nil && size < large {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	return commit(temp, path)
}

func stream(path string, content Content) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(f, content), f.Close())
}

func fill(f *os.File, content Content) error {
	w := bufio.NewWriterSize(f, 64<<10)
	if err := content(w); err != nil {
		return err
	}
	return w.Flush()
}

// describe names the user's path in an error, in place of the temporary one.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
