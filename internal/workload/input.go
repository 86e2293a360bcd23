package workload

import (
	"io"
	"io/fs"
	"os"
)

// input returns what the next run reads, which is nil for nothing, and a function to call after the run.
// What the first run takes from a pipe is copied to the path kept, for the later ones.
func (c *Command) input(kept string) (file *os.File, done func(), err error) {
	source := c.Template.Stdin
	file, isFile := source.(*os.File)
	var info fs.FileInfo
	if isFile {
		info, _ = file.Stat() // one that is nil or closed has nothing to give
	}
	switch {
	case source == nil || isFile && (info == nil || info.Mode()&fs.ModeDevice != 0):
		return nil, func() {}, nil
	case isFile && info.Mode().IsRegular() && c.runs == 0:
		c.start, err = file.Seek(0, io.SeekCurrent)
	case isFile && info.Mode().IsRegular():
		_, err = file.Seek(c.start, io.SeekStart)
	case c.runs > 0:
		return replay(kept)
	case c.Repeats:
		return keep(source, kept)
	case !isFile:
		return feed(source, func() {})
	}
	return file, func() {}, err
}

func keep(source io.Reader, path string) (*os.File, func(), error) {
	copied, err := os.Create(path)
	if err != nil {
		return nil, nil, err
	}
	return feed(io.TeeReader(source, copied), func() { _ = copied.Close() })
}

func replay(path string) (*os.File, func(), error) {
	copied, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	return feed(copied, func() { _ = copied.Close() })
}

// feed returns a pipe that gives what the source does. Nothing waits for the source's end, since some
// callers, such as ssh, leave a pipe open that they never write to.
func feed(source io.Reader, after func()) (*os.File, func(), error) {
	r, w, err := os.Pipe()
	if err != nil {
		after()
		return nil, nil, err
	}
	go func() {
		_, _ = io.Copy(w, source) // a command need not read all of its input
		_ = w.Close()
	}()
	return r, func() {
		_ = r.Close()
		after()
	}, nil
}
