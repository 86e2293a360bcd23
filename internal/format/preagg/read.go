package preagg

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/input"
)

// shapes holds each record's fields, by its letter.
var shapes = [256][]string{
	'B': {"FROM", "TO", "COUNT", "MISPREDICTED"},
	'T': {"FROM", "TO", "END", "COUNT"},
	'R': {"FROM", "TO", "END", "COUNT"},
	'F': {"START", "END", "COUNT"},
	'f': {"START", "END", "COUNT"},
	'r': {"START", "END", "COUNT"},
	'S': {"ADDRESS", "COUNT"},
	'E': {"EVENT"},
}

// Read adds a file's records to the profile. BuildID returns the main binary's, and is
// called only if an address names its object, so that reading need not wait for the binary.
// It is nil for a binary without one.
func (p *Profile) Read(f *input.File, buildID func() []byte) error {
	// A guess at the size saves copying, and is capped because a long file may only repeat itself.
	const lineLength, mostGuessed = 20, 1 << 18
	if p.Traces == nil {
		p.Traces = make([]Trace, 0, min(f.Size()/lineLength, mostGuessed))
	}
	r := reader{Lines: f.Lines(), profile: p, buildID: buildID, stamps: stamp.Collector{Path: f.Path}}
	for r.Scan() {
		fields := r.Fields()
		letter, shape := fields[0][0], shapes[fields[0][0]]
		switch {
		case len(fields[0]) != 1 || shape == nil:
			r.Malformed("a record that starts with B, T, R, F, f, r, S or E")
		case len(fields) != 1+len(shape):
			r.Malformed(input.Quote(string(letter) + " " + strings.Join(shape, " ")))
		default:
			r.record(letter, fields[1:])
		}
	}
	stamps, err := r.stamps.Stamps()
	p.Stamps = append(p.Stamps, stamps...)
	return cmp.Or(r.Err(), err)
}

type reader struct {
	*input.Lines
	profile *Profile
	buildID func() []byte
	stamps  stamp.Collector
	foreign Ends // of the current record

	lastPrefix  string
	lastForeign bool
}

func (r *reader) record(letter byte, w [][]byte) {
	t := Trace{End: None}
	r.foreign = 0
	switch letter {
	case 'E':
		if event := string(w[0]); !slices.Contains(r.profile.Events, event) && len(r.profile.Events) < maxEvents {
			r.profile.Events = append(r.profile.Events, event)
		}
		return
	case 'S':
		if s := (Sample{r.address(w[0], From), r.count(w[1])}); r.foreign == 0 {
			r.profile.Own += s.Count
			r.profile.addSample(s)
		}
		return
	case 'B':
		t.From, t.To, t.Count, t.Mispredicted = r.address(w[0], From), r.address(w[1], To), r.count(w[2]), r.count(w[3])
		if t.Count == 0 && r.stamps.Add(t.From, r.Number()) {
			return
		}
	case 'T', 'R':
		t.From, t.To, t.End, t.Count = r.address(w[0], From), r.address(w[1], To), r.address(w[2], End), r.count(w[3])
		t.Return = letter == 'R'
	default:
		t.From = None - uint64(strings.IndexByte("Ffr", letter))
		t.To, t.End, t.Count = r.address(w[0], To), r.address(w[1], End), r.count(w[2])
	}
	if t.Foreign = r.foreign; t.Foreign&To == 0 || t.HasBranch() && t.Foreign&From == 0 {
		r.profile.Own += t.Count
	}
	r.profile.addTrace(t)
}

// maxEvents bounds the event names that are kept. They only label a profile.
const maxEvents = 64

func (r *reader) count(field []byte) uint64 {
	n := r.Count(field, "count")
	r.profile.total = r.Add(r.profile.total, n)
	return n
}

func (r *reader) address(field []byte, end Ends) uint64 {
	if addr, ok := input.ParseHex(field); ok {
		return addr
	}
	prefix, number, prefixed := bytes.Cut(field, []byte(":"))
	if !prefixed {
		number = field
	}
	var addr uint64
	if len(number) == 2 && number[0] == '-' && number[1] >= '1' && number[1] <= '3' {
		addr = -uint64(number[1] - '0')
	} else {
		addr = r.Hex(number, "address")
	}
	if prefixed && r.isForeign(prefix) && addr < FromReturn {
		r.foreign |= end
	}
	return addr
}

// isForeign reports whether a prefix names another object than the main binary.
func (r *reader) isForeign(prefix []byte) bool {
	if len(prefix) == 1 && prefix[0]|0x20 == 'x' {
		return true
	}
	if string(prefix) == r.lastPrefix && len(prefix) > 0 {
		return r.lastForeign
	}
	id := strings.TrimPrefix(strings.ToLower(string(prefix)), "0x")
	if id == "" || strings.Trim(id, "0123456789abcdef") != "" {
		r.Fail("an address has the prefix %s, want X or a build-id", input.Quote(prefix)).Hint("name each object by its build-id in hexadecimal")
	}
	r.lastPrefix, r.lastForeign = string(prefix), r.buildID == nil || !sameBuild(id, hex.EncodeToString(r.buildID()))
	if r.lastForeign && r.profile.OtherBuildID == "" {
		r.profile.OtherBuildID = id
	}
	return r.lastForeign
}

// sameBuild compares build-ids in hexadecimal. Tools pad an id with zeros on either
// side, drop its leading zeros, or keep only its start.
func sameBuild(id, full string) bool {
	const shortest = 8
	id, full = strings.Trim(id, "0"), strings.Trim(full, "0")
	return full != "" && (id == full || len(id) >= shortest && strings.HasPrefix(full, id))
}

func (p *Profile) addSample(s Sample) {
	if p.samples == nil {
		p.samples = map[uint64]int{}
	}
	if i, ok := p.samples[s.Addr]; ok {
		p.Samples[i].Count += s.Count
	} else if s.Count > 0 {
		p.samples[s.Addr], p.Samples = len(p.Samples), append(p.Samples, s)
	}
}

func (p *Profile) addTrace(t Trace) {
	slot := p.traces.slot(p.Traces, &t)
	if *slot == 0 {
		if len(p.Traces) == cap(p.Traces) {
			p.Traces = slices.Grow(p.Traces, max(len(p.Traces), 1024)) // append's own steps copy too often
		}
		p.Traces = append(p.Traces, t)
		*slot = uint32(len(p.Traces))
		return
	}
	p.Traces[*slot-1].Count += t.Count
	p.Traces[*slot-1].Mispredicted += t.Mispredicted
}
