package trial

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	// mostPiped bounds the copy of a pipe, so that an endless one does not fill the disk.
	mostPiped = 1 << 30
	// patience is how long a pipe may stay open before the wait is explained. Some callers,
	// such as ssh, leave one open that they never write to.
	patience = 3 * time.Second
)

// A replay is a file that each run reads from the same place.
type replay struct {
	file  *os.File
	start int64
}

// keepInput makes standard input repeatable. It returns nil for a terminal or any other device.
func (t *Trial) keepInput() (*replay, error) {
	info, _ := t.Stdin.Stat() // one that is nil or closed has nothing to give
	switch {
	case info == nil:
	case info.Mode().IsRegular():
		start, err := t.Stdin.Seek(0, io.SeekCurrent)
		return &replay{t.Stdin, start}, err
	case info.Mode()&fs.ModeNamedPipe != 0:
		return t.copyPipe()
	}
	return nil, nil
}

func (t *Trial) copyPipe() (*replay, error) {
	t.Progress("reading standard input")
	file, err := os.Create(filepath.Join(t.Dir, "stdin"))
	if err != nil {
		return nil, err
	}
	copied := make(chan error, 1)
	go func() {
		n, err := io.Copy(file, io.LimitReader(t.Stdin, mostPiped+1))
		if n > mostPiped {
			err = fmt.Errorf("found more than %d GiB in a pipe; save it to a file, and pass that with <", mostPiped>>30)
		}
		copied <- err
	}()
	for slow := time.After(patience); ; {
		select {
		case <-slow:
			t.Note("waiting for the end of standard input, which both builds are to read; if they need none, add </dev/null")
		case <-t.Interrupted.Done():
			_ = file.Close()
			return nil, t.Err()
		case err := <-copied:
			if err != nil {
				_ = file.Close()
				return nil, fmt.Errorf("cannot keep standard input for both builds: %w", err)
			}
			return &replay{file: file}, nil
		}
	}
}
