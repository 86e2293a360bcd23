package gcda

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
)

// The checksum is CRC-32, high bit first and without inversion, over strings and their NULs.
// hash/crc32 has only the form that takes the low bit first.
const polynomial = 0x04c11db7

var table = func() (t [256]uint32) {
	for i := range t {
		sum := uint32(i) << 24
		for range 8 {
			sum = sum<<1 ^ polynomial*(sum>>31)
		}
		t[i] = sum
	}
	return t
}()

func checksum(sum uint32, texts ...string) uint32 {
	for _, text := range texts {
		for i := range len(text) {
			sum = sum<<8 ^ table[byte(sum>>24)^text[i]]
		}
		sum = sum<<8 ^ table[sum>>24]
	}
	return sum
}

// undo returns the sum as it was before a byte was added.
func undo(sum uint32, b byte) uint32 {
	for range 8 {
		carried := sum & 1 // only the polynomial sets this bit
		sum = (sum^polynomial*carried)>>1 | carried<<31
	}
	return sum ^ uint32(b)<<24
}

// identBits is the part of a checksum that an ident keeps.
const identBits = 1<<31 - 1

// ExternalIdent returns the ident of a function with external linkage, by its symbol.
func ExternalIdent(name string) uint32 { return max(1, checksum(0, name)&identBits) }

// InternalIdent returns the ident of a function with internal linkage. The source file is
// spelled as the compiler saw it, and the object as after -o, without its extension.
func InternalIdent(source, name, object string) uint32 {
	return max(1, checksum(0, source, name, object)&identBits)
}

// LineChecksum returns the checksum of the place where a function is defined.
func LineChecksum(line int, source, name string) uint32 { return checksum(uint32(line), source, name) }

// longestNames bounds the names of a file and a function together. Each further byte adds to the risk of a chance hit.
const longestNames = 1000

// InternalLine returns the line of a function, if it has internal linkage, was compiled
// into the object, and lies no later than lastLine. It needs neither its name nor its file.
//
// Undoing the object leaves of the ident the checksum of file and name, begun at 0. The
// line checksum is that of the same bytes, begun at the line. A CRC is linear, so the two
// differ by the checksum of as many zeros, begun at the line. Undoing zeros leads back to it.
// The last steps only shift, so a line that is a multiple of 256 comes out divided by that.
func (fn *Function) InternalLine(object string, lastLine int) (line int, ok bool) {
	for _, sum := range []uint32{fn.Ident, fn.Ident | ^uint32(identBits)} {
		sum = undo(sum, 0)
		for i := len(object) - 1; i >= 0; i-- {
			sum = undo(sum, object[i])
		}
		sum ^= fn.LineChecksum
		for range longestNames {
			sum = undo(sum, 0)
			if sum&0xff != 0 && uint64(sum) <= uint64(lastLine) {
				return int(sum), true
			}
		}
	}
	return 0, false
}

// IsExternalAt reports whether a function has external linkage and was defined on a line of
// a source file, whatever its name. Its ident is the checksum of the name begun at 0, and its line
// checksum that of the name begun at the place's, so they differ by the place's and some zeros.
func (fn *Function) IsExternalAt(line int, source string) bool {
	sum := checksum(uint32(line), source)
	for range longestNames {
		sum = checksum(sum, "")
		if (sum^fn.LineChecksum)&identBits == fn.Ident {
			return true
		}
	}
	return false
}

// Location returns the path of the file's object without its extension, as far as the
// file's own path tells. Under -fprofile-generate=DIR, GCC spells a folder "#" and ".." "^".
// Then the name alone is the answer, and mangled is set.
func (f *File) Location() (path string, mangled bool) {
	path, _ = filepath.Abs(strings.TrimSuffix(fileio.PlainName(f.Path), ".gcda"))
	name := filepath.Base(path)
	if !strings.Contains(name, "#") {
		return filepath.ToSlash(path), false
	}
	return strings.NewReplacer("#", "/", "^", "..").Replace(name), true
}

// Objects yields what may have stood after -o: each tail of the location, the shortest first. Then
// come the spellings that make leaves where it joins a folder to a path, as in "build/./x" and "build//x".
func (f *File) Objects() iter.Seq[string] {
	path, _ := f.Location()
	var plain, joined []string
	for i := len(path) - 1; i >= -1; i-- {
		if i >= 0 && path[i] != '/' {
			continue
		}
		tail := path[i+1:]
		for _, start := range []string{"", "./", "/", "../", "../../", "../../../", "../../../../"} {
			plain = append(plain, start+tail)
		}
		for at := range len(tail) {
			if folder, rest := tail[:at], tail[at:]; rest[0] == '/' {
				joined = append(joined, folder+"/."+rest, folder+"/"+rest, "/"+folder+"/."+rest, "/"+folder+"/"+rest)
			}
		}
	}
	return slices.Values(append(plain, joined...))
}
