package snapshot

import (
	"path"
	"regexp"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
)

// A Part is one binary of a product. Its snapshot says how the binary was built and what it
// cost. The rows of its functions are in the product's snapshot, with those of the others.
type Part struct {
	Path string // with slashes
	*Snapshot
}

// OfTheWhole lists the families that a product is judged by as if it were one binary. So a function
// may move from one binary to another, and a profile that they share is judged once.
var OfTheWhole = []metric.Family{metric.Cost, metric.Accuracy, metric.Summary, metric.Match}

// In a product's snapshot each binary has a range of addresses to itself, as it has in a process.
// No user-space address needs more bits than this.
const addressBits = 48

// InProduct returns what an address of the part with that index is in the product's snapshot.
// The address 0, which stands for none, stays.
func InProduct(part int, addr uint64) uint64 {
	if addr == 0 {
		return 0
	}
	return uint64(part)<<addressBits | addr
}

// InPart is the reverse of [InProduct]. A lone binary counts as part 0.
func InPart(addr uint64) (part int, own uint64) {
	return int(addr >> addressBits), addr & (1<<addressBits - 1)
}

// version matches what a release or a rebuild changes in a file's name: the numbers
// in libz.so.1.3 and libpython3.12.so, and the hash in the name of a test that cargo built.
var version = regexp.MustCompile(`[-.]([0-9a-f]{16}|\d+)\b`)

// Unversioned returns a binary's path without the version in its name.
func Unversioned(file string) string {
	folder, name := path.Split(file)
	return folder + version.ReplaceAllString(name, "")
}

// PairParts returns, for each binary of one run, the index of the same binary in an earlier run,
// or -1 if it is new. A binary may have another version by now, and may lie in another folder.
// Where several fit alike, they pair in the order given.
func PairParts(was, is []string) []int {
	earlier := slices.Repeat([]int{-1}, len(is))
	for _, identity := range []func(string) string{
		func(file string) string { return file },
		Unversioned,
		path.Base,
		func(file string) string { return Unversioned(path.Base(file)) },
	} {
		free := map[string][]int{}
		for i, file := range was {
			if !slices.Contains(earlier, i) {
				free[identity(file)] = append(free[identity(file)], i)
			}
		}
		for i, file := range is {
			if fits := free[identity(file)]; earlier[i] < 0 && len(fits) > 0 {
				earlier[i], free[identity(file)] = fits[0], fits[1:]
			}
		}
	}
	return earlier
}

// PartName returns what a message calls a binary: its file's name, unless another of the product has that too.
func PartName(file string, all []string) string {
	if slices.ContainsFunc(all, func(other string) bool { return other != file && path.Base(other) == path.Base(file) }) {
		return file
	}
	return path.Base(file)
}
