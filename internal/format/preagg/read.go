package preagg

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/stamp"
)

// A shape is the fields that follow a record's letter.
type shape struct {
	text        string
	least, most int
}

var shapes = [256]shape{
	'B': {"B FROM TO COUNT [MISPREDICTED]", 3, 4},
	'T': {"T FROM TO END COUNT [MISPREDICTED]", 4, 5},
	'R': {"R FROM TO END COUNT [MISPREDICTED]", 4, 5},
	'F': {"F START END COUNT", 3, 3},
	'f': {"f START END COUNT", 3, 3},
	'r': {"r START END COUNT", 3, 3},
	'S': {"S ADDRESS COUNT", 2, 2},
	'E': {"E EVENT", 1, 1},
}

// Read adds a file's records to a set, and returns the stamps of the recordings that pgogate made.
// BuildID, which may be nil, returns the main binary's. It is called only if an address names its
// object, so that reading need not wait for the binary.
func Read(f *fileio.File, set *branch.Set, buildID func() []byte) ([]stamp.Stamp, error) {
	// A guess at the size saves copying, and is capped because a long file may only repeat itself.
	const (
		lineLength  = 20
		mostGuessed = 1 << 18
	)
	if set.Records == nil {
		set.Records = make([]branch.Record, 0, min(f.Size()/lineLength, mostGuessed))
	}
	r := reader{Lines: f.Lines(), set: set, buildID: buildID, total: set.Total, stamps: stamp.Collector{Path: f.Path}}
	for r.Scan() {
		fields := r.Fields()
		letter := fields[0][0]
		shape := &shapes[letter]
		n := len(fields) - 1
		switch {
		case len(fields[0]) != 1 || shape.text == "":
			r.Malformed("a record that starts with B, T, R, F, f, r, S or E")
		case n < shape.least || n > shape.most:
			r.Malformed(fileio.Quote(shape.text))
		case letter == 'E':
			set.AddEvent(string(fields[1]))
		case letter == 'S':
			r.sample(fields[1:])
		default:
			r.record(letter, fields[1:])
		}
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	set.AddAll(r.pending)
	return r.stamps.Stamps()
}

// mostPending records fit the processor's fastest cache.
const mostPending = 512

type reader struct {
	*fileio.Lines
	set     *branch.Set
	pending []branch.Record // read, and not yet in the set, which takes many at once faster
	buildID func() []byte
	stamps  stamp.Collector
	total   uint64
	foreign branch.Ends // of the current record

	lastPrefix  string
	lastForeign bool
}

func (r *reader) sample(fields [][]byte) {
	r.foreign = 0
	s := branch.Sample{Addr: r.address(fields[0], branch.From), Count: r.count(fields[1])}
	if r.foreign == 0 {
		r.set.AddSample(s)
	}
}

func (r *reader) record(letter byte, fields [][]byte) {
	r.foreign = 0
	rec := branch.Record{End: branch.None, Return: letter == 'R'}
	switch letter {
	case 'F':
		rec.From = branch.None
	case 'f':
		rec.From = branch.FromOutside
	case 'r':
		rec.From = branch.FromReturn
	default:
		rec.From = r.address(fields[0], branch.From)
		fields = fields[1:]
	}
	rec.To = r.address(fields[0], branch.To)
	if letter != 'B' {
		fields = fields[1:]
		rec.End = r.address(fields[0], branch.End)
	}
	rec.Count = r.count(fields[1])
	if len(fields) > 2 {
		rec.Mispredicted = r.count(fields[2])
	}
	if letter == 'B' && rec.Count == 0 && r.stamps.Add(rec.From, r.Number()) {
		return
	}
	rec.Foreign = r.foreign
	r.pending = append(r.pending, rec)
	if len(r.pending) == mostPending {
		r.set.AddAll(r.pending)
		r.pending = r.pending[:0]
	}
}

func (r *reader) count(field []byte) uint64 {
	n := r.Count(field, "count")
	r.total = r.Add(r.total, n)
	return n
}

func (r *reader) address(field []byte, end branch.Ends) uint64 {
	if addr, ok := fileio.ParseHex(field); ok {
		return addr
	}
	prefix, number, prefixed := bytes.Cut(field, []byte(":"))
	if !prefixed {
		return r.number(field)
	}
	addr := r.number(number)
	if r.isForeign(prefix) && addr < branch.FromReturn {
		r.foreign |= end
	}
	return addr
}

func (r *reader) number(field []byte) uint64 {
	switch string(field) {
	case "-1":
		return branch.None
	case "-2":
		return branch.FromOutside
	case "-3":
		return branch.FromReturn
	}
	return r.Hex(field, "address")
}

// isForeign reports whether a prefix names another object than the main binary.
func (r *reader) isForeign(prefix []byte) bool {
	if string(prefix) == "X" || string(prefix) == "x" {
		return true
	}
	if string(prefix) == r.lastPrefix && len(prefix) > 0 {
		return r.lastForeign
	}
	id := strings.TrimPrefix(strings.ToLower(string(prefix)), "0x")
	if id == "" || strings.Trim(id, "0123456789abcdef") != "" {
		r.Fail("an address has the prefix %s, want X or a build-id", fileio.Quote(prefix)).Hint("name each object by its build-id in hexadecimal")
	}
	r.lastPrefix = string(prefix)
	r.lastForeign = r.buildID == nil || !sameBuild(id, hex.EncodeToString(r.buildID()))
	if r.lastForeign && r.set.OtherBuildID == "" {
		r.set.OtherBuildID = id
	}
	return r.lastForeign
}

// sameBuild compares build-ids in hexadecimal. Tools pad an id with zeros on either
// side, drop its leading zeros, or keep only its start.
func sameBuild(id, full string) bool {
	const shortest = 8 // digits; two builds share as many once in four billion
	id = strings.Trim(id, "0")
	full = strings.Trim(full, "0")
	if len(id) < shortest {
		return id != "" && id == full
	}
	return strings.HasPrefix(full, id)
}
