package fileio

import (
	"bytes"
	"errors"
	"io"
	"os"
)

const (
	// maxOnHeap is how much of a pipe or a compressed file is held in memory. An allocation that
	// fails ends a Go program with a crash dump, whereas a mapping that fails is an error. So
	// anything larger is copied to a temporary file, which is then mapped.
	maxOnHeap = 32 << 20
	// maxSpooled bounds that temporary file. The largest real binaries have a few GiB.
	maxSpooled = 8 << 30
)

// Bytes returns the whole content. It may be mapped, so the slice is read-only and
// dies at Close. Read it under [Guard].
func (f *File) Bytes() ([]byte, error) {
	if f.plain != nil && f.size > headSize {
		return f.mapAll(f.plain, f.size)
	}
	data, err := io.ReadAll(io.LimitReader(f.content, maxOnHeap+1))
	if err != nil {
		return nil, f.failed(err)
	}
	if len(data) <= maxOnHeap {
		return data, nil
	}
	return f.spool(io.MultiReader(bytes.NewReader(data), f.content))
}

func (f *File) mapAll(file *os.File, size int64) ([]byte, error) {
	data, unmap, err := mapFile(file, size)
	if err != nil {
		return nil, Errorf(f.Path, "cannot map its %d MiB into memory (%v)", size>>20, err).
			Hint("raise the limit on address space (ulimit -v), or copy the file to a local disk")
	}
	f.closers = append(f.closers, unmap)
	return data, nil
}

// spool copies the content to a temporary file, and maps that.
func (f *File) spool(content io.Reader) ([]byte, error) {
	const remedy = "pass it as a plain, uncompressed file"
	cannotSpool := func(err error) error {
		return Errorf(f.Path, "cannot hold it in a temporary file (%v)", err).Hint("%s, or set TMPDIR", remedy)
	}
	file, err := os.CreateTemp("", "pgogate-input-")
	if err != nil {
		return nil, cannotSpool(err)
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	removed := os.Remove(file.Name()) == nil
	defer func() {
		_ = file.Close()
		if !removed {
			_ = os.Remove(file.Name())
		}
	}()
	size, err := io.Copy(file, io.LimitReader(content, maxSpooled+1))
	var pathErr *os.PathError
	if errors.As(err, &pathErr) && pathErr.Path == file.Name() {
		return nil, cannotSpool(err)
	}
	if err != nil {
		return nil, f.failed(err)
	}
	if size > maxSpooled {
		return nil, Errorf(f.Path, "found more than %d MiB, which is the limit", maxSpooled>>20).Hint(remedy)
	}
	return f.mapAll(file, size)
}
