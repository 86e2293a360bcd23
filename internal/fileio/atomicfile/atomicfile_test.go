package atomicfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func content(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func inDirWith(t *testing.T, name, text string) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
}

func TestKeepsModeAndLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix modes and links")
	}
	inDirWith(t, "real", "old")
	require.NoError(t, errors.Join(os.Chmod("real", 0o751), os.Mkdir("d", 0o700), os.Symlink("../real", "d/link"), os.Symlink("new", "dangling")))

	require.NoError(t, Write("d/link", Bytes([]byte("new"))))
	require.NoError(t, Write("dangling", Bytes([]byte("made"))))

	assert.Equal(t, "new", content(t, "real"))
	assert.Equal(t, "made", content(t, "new"))
	info, _ := os.Stat("real")
	assert.Equal(t, fs.FileMode(0o751), info.Mode())
	target, _ := os.Readlink("d/link")
	assert.Equal(t, "../real", target)
}

// A kill leaves what a look from inside the write sees.
func TestFailureOrKillLeavesTheOldFile(t *testing.T) {
	inDirWith(t, "f", "old")
	err := Write("f", func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		assert.Equal(t, "old", content(t, "f"))
		return &fs.PathError{Op: "write", Path: "temporary", Err: syscall.ENOSPC}
	})
	assert.EqualError(t, err, "cannot write f: "+syscall.ENOSPC.Error())
	assert.Equal(t, "old", content(t, "f"))
	left, _ := os.ReadDir(".")
	assert.Len(t, left, 1, "no temporary file stays")
}

func TestFullDevice(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/full")
	}
	assert.ErrorIs(t, Write("/dev/full", Bytes([]byte("x"))), syscall.ENOSPC)
	assert.NoError(t, Write(os.DevNull, Bytes([]byte("x"))))
}

func TestWritersAtOnceLeaveOneWholeFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses to replace a file that is being read")
	}
	inDirWith(t, "f", "")
	const size = 200 << 10
	var writers sync.WaitGroup
	for i := range byte(8) {
		writers.Go(func() {
			assert.NoError(t, Write("f", Bytes(bytes.Repeat([]byte{i}, size))))
			seen, _ := os.ReadFile("f")
			assert.Equal(t, size, bytes.Count(seen, seen[:1]))
		})
	}
	writers.Wait()
}

func TestRedirectedOutputIsAppendedTo(t *testing.T) {
	inDirWith(t, "log", "earlier\n")
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	stderr := os.Stderr
	os.Stderr = log
	err = Write("log", Bytes([]byte("report\n")))
	os.Stderr = stderr
	require.NoError(t, errors.Join(err, log.Close()))
	assert.Equal(t, "earlier\nreport\n", content(t, "log"))
}

func TestCreateNeverReplaces(t *testing.T) {
	inDirWith(t, "f", "old")
	assert.ErrorIs(t, Create("f", Bytes([]byte("new"))), fs.ErrExist)
	assert.Equal(t, "old", content(t, "f"))
	require.NoError(t, Create("g", Bytes([]byte("new"))))
	assert.Equal(t, "new", content(t, "g"))
}

func TestDistinct(t *testing.T) {
	inDirWith(t, "in", "")
	require.NoError(t, os.Link("in", "hard"))
	absolute, _ := filepath.Abs("out")
	assert.ErrorContains(t, Distinct([]string{"hard"}, []string{"in"}), "would overwrite the input in")
	assert.ErrorContains(t, Distinct([]string{"out", absolute}, nil), "two outputs")
	require.NoError(t, os.WriteFile("prog.debug", []byte("\x7fELF..."), 0o600))
	assert.ErrorContains(t, Distinct([]string{"prog.debug"}, nil), "would overwrite an ELF binary")
	assert.NoError(t, Distinct([]string{"out", "", ""}, []string{"in", ""}))
}

func TestWriteAllReplacesAllOrNone(t *testing.T) {
	inDirWith(t, "first", "old")
	failure := errors.New("no room")
	err := WriteAll(File{"first", Bytes([]byte("new"))}, File{"second", func(io.Writer) error { return failure }})
	require.ErrorIs(t, err, failure)
	assert.Equal(t, "old", content(t, "first"))
	left, _ := os.ReadDir(".")
	assert.Len(t, left, 1)

	require.NoError(t, WriteAll(File{"first", Bytes([]byte("1"))}, File{"second", Bytes([]byte("2"))}))
	assert.Equal(t, "12", content(t, "first")+content(t, "second"))
}

func TestDistinctSparesStandardInput(t *testing.T) {
	inDirWith(t, "in", "")
	file, err := os.Open("in")
	require.NoError(t, err)
	stdin := os.Stdin
	os.Stdin = file
	t.Cleanup(func() {
		os.Stdin = stdin
		_ = file.Close()
	})
	assert.ErrorContains(t, Distinct([]string{"in"}, []string{"-"}), "would overwrite standard input")
	assert.NoError(t, Distinct([]string{"out"}, []string{"-"}))
}
