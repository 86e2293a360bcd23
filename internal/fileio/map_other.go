//go:build !unix

package fileio

import "os"

// mapFile reads the file into one buffer, for systems without mmap.
func mapFile(f *os.File, size int64) (data []byte, unmap func(), err error) {
	data = make([]byte, size)
	_, err = f.ReadAt(data, 0)
	return data, func() {}, err
}
