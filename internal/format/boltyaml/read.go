package boltyaml

import (
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
)

// The keys of each mapping. The required ones come first.
var (
	fileKeys   = []string{"header", "functions", "pseudo_probe_desc"}
	headerKeys = []string{"profile-version", "binary-name", "profile-flags", "binary-build-id", "profile-origin", "profile-events", "dfs-order", "hash-func"}
	funcKeys   = []string{"name", "fid", "exec", "nblocks", "hash", "extern", "blocks", "inline_tree"}
	blockKeys  = []string{"bid", "insns", "hash", "exec", "succ", "calls", "events", "probes"}
	callKeys   = []string{"off", "fid", "cnt", "disc", "mis"}
	succKeys   = []string{"bid", "cnt", "mis"}
)

// Read reads a file's profiles. There are several if files were joined with cat.
func Read(f *fileio.File) ([]*File, error) {
	r := reader{scanner: scanner{Lines: f.Lines()}}
	var profiles []*File
	for r.skip(0); r.Err() == nil && (len(r.rest) > 0 || len(profiles) == 0); {
		opened := r.atMarker("---")
		if opened {
			r.skip(len("---"))
		}
		profiles = append(profiles, r.profile())
		switch {
		case r.atMarker("..."):
			r.skip(len("..."))
		case r.column() >= 0:
			r.unexpected("a key or an item in line with the one above")
		case opened: // BOLT writes both markers, and nothing else shows a cut between lines
			r.unexpected(`a last line of "..."`)
		}
	}
	return profiles, r.Err()
}

type reader struct {
	scanner
	total uint64
}

func (r *reader) count() uint64 {
	n := r.number(64)
	r.total = r.Add(r.total, n)
	return n
}

func (r *reader) small() uint32 { return uint32(r.number(32)) }

func (r *reader) profile() *File {
	p := &File{DepthFirst: true}
	r.mapping(fileKeys, 2, func(key string) {
		if key == "header" {
			r.mapping(headerKeys, 3, func(key string) { r.header(p, key) })
		} else {
			r.sequence(func() { p.Funcs = append(p.Funcs, r.function()) })
		}
	})
	p.Total = r.total
	r.total = 0
	return p
}

func (r *reader) header(p *File, key string) {
	switch key {
	case "profile-version":
		if version, _ := r.word(); string(version) != "1" {
			r.unexpected("profile version 1")
		}
		r.text()
	case "binary-name":
		p.Binary = r.text()
	case "binary-build-id":
		p.BuildID = r.text()
		if p.BuildID == "<unknown>" {
			p.BuildID = ""
		}
	case "profile-flags":
		r.sequence(func() { p.Sampled = r.text() == "sample" || p.Sampled })
	case "profile-events":
		p.Events = r.text()
	case "dfs-order":
		word, _ := r.word()
		p.DepthFirst = strings.EqualFold(string(word), "true")
		if !p.DepthFirst && !strings.EqualFold(string(word), "false") {
			r.unexpected("true or false")
		}
		r.text()
	default:
		r.text()
	}
}

func (r *reader) function() (f FuncProfile) {
	r.mapping(funcKeys, 4, func(key string) {
		switch key {
		case "name":
			f.Name = r.text()
		case "fid":
			f.ID = r.small()
		case "exec":
			f.Exec = r.count()
		case "extern":
			f.Extern = r.count()
		case "nblocks":
			f.NumBlocks = r.small()
		case "blocks":
			r.sequence(func() { f.Blocks = append(f.Blocks, r.block()) })
		default:
			r.number(64)
		}
	})
	return f
}

func (r *reader) block() (b Block) {
	r.mapping(blockKeys, 2, func(key string) {
		switch key {
		case "bid":
			b.ID = r.small()
		case "insns":
			b.Insts = r.small()
		case "exec":
			b.Exec = r.count()
		case "events":
			b.Samples = r.count()
		case "calls":
			r.sequence(func() { b.Calls = append(b.Calls, r.call()) })
		case "succ":
			r.sequence(func() { b.Succs = append(b.Succs, r.succ()) })
		default:
			r.number(64)
		}
	})
	return b
}

func (r *reader) call() (c Call) {
	r.mapping(callKeys, 3, func(key string) {
		switch key {
		case "off":
			c.Offset = r.small()
		case "fid":
			c.Callee = r.small()
		case "disc":
			c.Entry = r.small()
		case "cnt":
			c.Count = r.count()
		default:
			c.Mispredicted = r.count()
		}
	})
	return c
}

func (r *reader) succ() (s Succ) {
	r.mapping(succKeys, 2, func(key string) {
		switch key {
		case "bid":
			s.Block = r.small()
		case "cnt":
			s.Count = r.count()
		default:
			s.Mispredicted = r.count()
		}
	})
	return s
}
