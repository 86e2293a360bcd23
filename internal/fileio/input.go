// Package fileio opens every file that pgogate reads, so that the habits of real
// files are dealt with once.
//
// [Open] takes a path or "-", undoes gzip, zstd and UTF-16, and recognises the
// [Kind] of file by its content. A text format then reads [File.Lines], which
// hides line endings, blank lines and comments. A binary format reads
// [File.Bytes] through a [Cursor]. Both report faults as an [Error] that holds
// the position.
package fileio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Limits on any one input. They lie far above real use.
const (
	// MaxLine is the length of the longest line of text, in bytes.
	MaxLine = 16 << 20
	// headSize is how much of a file its kind is recognised by.
	headSize = 64 << 10
)

// A File is an open input. It is read once, by Lines, Text, Bytes or Reader.
type File struct {
	Path string // as the user gave it
	Kind Kind

	head    []byte
	content *bufio.Reader // decompressed, but not decoded as text
	plain   *os.File      // set while content is exactly this regular file
	size    int64         // of plain
	closers []func()
}

// Open opens the file at path, or standard input for "-".
func Open(path string) (*File, error) {
	f := &File{Path: path}
	source := os.Stdin
	if path != Stdin {
		var err error
		source, err = os.Open(path)
		if err != nil {
			return nil, f.failed(err)
		}
		f.closers = append(f.closers, func() { _ = source.Close() })
		if info, err := source.Stat(); err == nil && info.Mode().IsRegular() {
			f.plain = source
			f.size = info.Size()
		}
	}
	if err := f.start(source); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// FromBytes returns a File that reads data and calls it path in errors.
func FromBytes(path string, data []byte) (*File, error) {
	f := &File{Path: path}
	if err := f.start(bytes.NewReader(data)); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// start peels off compression, and recognises what is left.
func (f *File) start(source io.Reader) error {
	if err := f.readFrom(source); err != nil {
		return err
	}
	if magic := compression(f.head); magic != "" {
		r, err := inflate(f.content, magic)
		if err != nil {
			return f.failed(err)
		}
		f.plain = nil
		f.closers = append(f.closers, func() { _ = r.Close() })
		if err := f.readFrom(r); err != nil {
			return err
		}
	}
	whole := len(f.head) < headSize
	f.head, _ = io.ReadAll(asText(bytes.NewReader(f.head))) // what cannot be decoded is replaced, and is no error
	f.Kind = detect(f.head)
	if f.Kind == Empty && !whole {
		f.Kind = Unknown // the head is all comments, but more follows
	}
	return nil
}

// asText decodes what a byte-order mark announces to UTF-8, and passes all else through.
func asText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func (f *File) readFrom(r io.Reader) error {
	f.content = bufio.NewReaderSize(r, headSize)
	head, err := f.content.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return f.failed(err)
	}
	f.head = head
	return nil
}

// Size returns the number of bytes stored, or 0 for a pipe.
func (f *File) Size() int64 { return f.size }

// Head returns the start of the content, as UTF-8 if it has a byte-order mark. It is valid until the file is read.
func (f *File) Head() []byte { return f.head }

// Reader returns the content as a stream, for a binary format that is too large to hold.
func (f *File) Reader() io.Reader { return f.content }

// Regular returns the content for reading at any offset, or nil if it is piped or compressed.
func (f *File) Regular() *io.SectionReader {
	if f.plain == nil {
		return nil
	}
	return io.NewSectionReader(f.plain, 0, f.size)
}

// Text returns the whole content as UTF-8, and stops with the remedy beyond limit bytes.
func (f *File) Text(limit int64, remedy string) (string, error) {
	data, err := io.ReadAll(io.LimitReader(asText(f.content), limit+1))
	if err != nil {
		return "", f.failed(err)
	}
	if int64(len(data)) > limit {
		return "", Errorf(f.Path, "found more than %d MiB, which is the limit", limit>>20).Hint("%s", remedy)
	}
	return string(data), nil
}

// Close releases the file and whatever Bytes returned.
func (f *File) Close() {
	for _, closer := range slices.Backward(f.closers) {
		closer()
	}
	f.closers = nil
}

// failed turns an error of the system or a decompressor into one about this file.
func (f *File) failed(err error) *Error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	e := &Error{Path: f.Path, Message: err.Error(), cause: err}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		e.Message = "no such file"
		e.Remedy = "check the path, and that the step which writes it has run"
	case errors.Is(err, io.ErrUnexpectedEOF):
		e.Message = "the compressed data is cut off"
		e.Remedy = "write or download the file again"
	}
	return e
}
