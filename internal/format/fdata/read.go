package fdata

import (
	"bytes"
	"slices"

	"github.com/pgogate/pgogate/internal/fileio"
)

// maxEvents bounds the event names that are kept.
const maxEvents = 64

// Read adds a file's lines to the profile.
func (p *File) Read(f *fileio.File) error {
	if p.names == nil {
		p.names = map[string]int32{}
		p.lines = map[[2]Place]int32{}
	}
	r := reader{Lines: f.Lines(), profile: p, lastName: Outside}
	for r.Scan() {
		r.line(r.fields())
	}
	return r.Err()
}

type reader struct {
	*fileio.Lines
	profile  *File
	sampled  bool // this file said so
	lastName int32
}

// fields splits the line at blanks that no backslash precedes.
func (r *reader) fields() [][]byte {
	line := r.Line()
	if bytes.IndexByte(line, '\\') < 0 {
		return r.Fields()
	}
	var fields [][]byte
	for i, inField := 0, false; i < len(line) && (inField || line[i] != '#'); i++ {
		if line[i] == ' ' || line[i] == '\t' {
			inField = false
			continue
		}
		if !inField {
			fields = append(fields, nil)
			inField = true
		}
		if line[i] == '\\' && i+1 < len(line) {
			i++
		}
		fields[len(fields)-1] = append(fields[len(fields)-1], line[i])
	}
	return fields
}

func (r *reader) line(w [][]byte) {
	p := r.profile
	switch kind := w[0]; {
	case string(kind) == sampledMark:
		r.startSamples(w[1:])
	case string(kind) == translatedMark && len(w) == 1:
		p.Translated = true
	case len(kind) == 1 && kind[0] >= '3' && kind[0] <= '5':
		if len(w) != 7 {
			r.Malformed(`"KIND NAME OFFSET KIND NAME OFFSET COUNT" for a memory access`)
		}
	case r.sampled && len(w) == 4:
		r.addSample(Sample{r.place(w), r.count(w[3])})
	case r.sampled:
		r.Malformed(`"KIND NAME OFFSET COUNT" after no_lbr`)
	case len(w) != 8:
		r.Malformed(`"KIND NAME OFFSET KIND NAME OFFSET MISPREDICTED COUNT"`)
	case p.Sampled:
		r.mixed()
	default:
		r.addBranch(Branch{From: r.place(w), To: r.place(w[3:]), Mispredicted: r.count(w[6]), Count: r.count(w[7])})
	}
}

func (r *reader) mixed() {
	r.Fail("found both branches and plain samples, want one kind").Hint("measure the no_lbr profile by itself")
}

func (r *reader) startSamples(events [][]byte) {
	p := r.profile
	if len(p.Branches) > 0 {
		r.mixed()
	}
	r.sampled = true
	p.Sampled = true
	for _, event := range events {
		if !slices.Contains(p.Events, string(event)) && len(p.Events) < maxEvents {
			p.Events = append(p.Events, string(event))
		}
	}
}

func (r *reader) count(field []byte) uint64 {
	n := r.Count(field, "count")
	r.profile.Total = r.Add(r.profile.Total, n)
	return n
}

func (r *reader) place(w [][]byte) Place {
	at := Place{Outside, r.Hex(w[2], "offset")}
	switch string(w[0]) {
	case "0":
	case "1", "2":
		at.Name = r.name(w[1])
	default:
		r.Fail("a place's kind is %s, want 0, 1 or 2", fileio.Quote(w[0])).Hint("the line is damaged: write the file again")
	}
	return at
}

// name interns a name. Most are the same as the one before.
func (r *reader) name(name []byte) int32 {
	p := r.profile
	if r.lastName != Outside && p.Names[r.lastName] == string(name) {
		return r.lastName
	}
	var ok bool
	r.lastName, ok = p.names[string(name)]
	if !ok {
		r.lastName = int32(len(p.Names))
		p.Names = append(p.Names, string(name))
		p.names[p.Names[r.lastName]] = r.lastName
	}
	return r.lastName
}

func (r *reader) addBranch(b Branch) {
	p := r.profile
	key := [2]Place{b.From, b.To}
	if i, ok := p.lines[key]; ok {
		p.Branches[i].Count += b.Count
		p.Branches[i].Mispredicted += b.Mispredicted
	} else {
		p.lines[key] = int32(len(p.Branches))
		p.Branches = append(p.Branches, b)
	}
}

func (r *reader) addSample(s Sample) {
	p := r.profile
	key := [2]Place{s.At}
	if i, ok := p.lines[key]; ok {
		p.Samples[i].Count += s.Count
	} else {
		p.lines[key] = int32(len(p.Samples))
		p.Samples = append(p.Samples, s)
	}
}
