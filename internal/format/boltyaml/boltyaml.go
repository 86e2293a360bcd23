// Package boltyaml reads and writes BOLT's YAML profiles, which give counts by
// function name and block number:
//
//	---
//	header:
//	  profile-version: 1
//	  binary-name:     'server'
//	  profile-flags:   [ lbr ]
//	functions:
//	  - name:            'main'
//	    fid:             1
//	    hash:            0x0
//	    exec:            1
//	    nblocks:         7
//	    blocks:
//	      - bid:             0
//	        insns:           5
//	        calls:           [ { off: 0x11, fid: 34, cnt: 1 } ]
//	        succ:            [ { bid: 6, cnt: 0 }, { bid: 1, cnt: 1, mis: 1 } ]
//	...
//
// Hashes are made from LLVM's own opcode names, so they are read past and written as 0.
package boltyaml

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A File is one document.
type File struct {
	Binary, BuildID, Events string
	// Sampled says that blocks have Samples, and no calls or successors.
	Sampled bool
	// DepthFirst says that blocks are numbered in depth-first order, not by address.
	DepthFirst bool
	Funcs      []FuncProfile
	// Total sums all counts that were read, mispredictions too.
	Total uint64
}

// A FuncProfile is a function's counts.
type FuncProfile struct {
	Name string
	ID   uint32 // by which calls refer to it; from 1
	// Exec counts calls, and Extern those of them that came from outside the binary.
	Exec, Extern uint64
	NumBlocks    uint32
	Blocks       []Block // those that have counts
}

// aliasCount matches the number of aliases that llvm-bolt writes after a name.
var aliasCount = regexp.MustCompile(`\(\*\d+\)$`)

// Alias returns the function's name as fdata has it.
func (f *FuncProfile) Alias() string { return aliasCount.ReplaceAllString(f.Name, "") }

// Count sums the function's counts. One without any counts for its calls.
func (f *FuncProfile) Count() uint64 {
	var sum uint64
	for _, b := range f.Blocks {
		sum += b.Samples
		for _, c := range b.Calls {
			sum += c.Count
		}
		for _, s := range b.Succs {
			sum += s.Count
		}
	}
	return max(sum, f.Exec)
}

// A Block is a basic block's counts.
type Block struct {
	ID, Insts uint32
	// Exec counts the arrivals from other functions.
	Exec, Samples uint64
	Calls         []Call
	Succs         []Succ
}

// A Call counts the calls of one callee from one instruction.
type Call struct {
	Offset              uint32 // from the block's start
	Callee              uint32 // a function's ID, or 0 if unknown
	Entry               uint32 // of the callee: 0 for its start, then its other entries in order
	Count, Mispredicted uint64
}

// A Succ counts an edge.
type Succ struct {
	Block               uint32
	Count, Mispredicted uint64
}

// Write writes the profile in the layout that perf2bolt uses.
func (p *File) Write(w io.Writer) error {
	flag := "lbr"
	if p.Sampled {
		flag = "sample"
	}
	out := fmt.Appendf(nil, `---
header:
  profile-version: 1
  binary-name:     %s
  binary-build-id: %s
  profile-flags:   [ %s ]
  profile-origin:  pgogate
  profile-events:  %s
  dfs-order:       %t
  hash-func:       xxh3
functions:
`, quote(p.Binary), quote(cmp.Or(p.BuildID, "<unknown>")), flag, quote(p.Events), p.DepthFirst)
	for i := range p.Funcs {
		if _, err := w.Write(out); err != nil {
			return err
		}
		out = p.Funcs[i].append(out[:0])
	}
	_, err := w.Write(append(out, "...\n"...))
	return err
}

func (f *FuncProfile) append(out []byte) []byte {
	out = append(append(out, "  - name:            "...), quote(f.Name)...)
	out = number(out, "\n    fid:             ", uint64(f.ID))
	out = number(out, "\n    hash:            0x0\n    exec:            ", f.Exec)
	out = optional(out, "\n    extern:          ", f.Extern)
	out = number(out, "\n    nblocks:         ", uint64(f.NumBlocks))
	if len(f.Blocks) > 0 {
		out = append(out, "\n    blocks:"...)
	}
	for i := range f.Blocks {
		out = f.Blocks[i].append(out)
	}
	return append(out, '\n')
}

func (b *Block) append(out []byte) []byte {
	out = number(out, "\n      - bid:             ", uint64(b.ID))
	out = number(out, "\n        insns:           ", uint64(b.Insts))
	out = optional(out, "\n        exec:            ", b.Exec)
	out = optional(out, "\n        events:          ", b.Samples)
	out = list(out, "\n        calls:           ", b.Calls, func(out []byte, c Call) []byte {
		out = number(fmt.Appendf(out, "off: 0x%X", c.Offset), ", fid: ", uint64(c.Callee))
		return optional(number(optional(out, ", disc: ", uint64(c.Entry)), ", cnt: ", c.Count), ", mis: ", c.Mispredicted)
	})
	return list(out, "\n        succ:            ", b.Succs, func(out []byte, s Succ) []byte {
		return optional(number(number(out, "bid: ", uint64(s.Block)), ", cnt: ", s.Count), ", mis: ", s.Mispredicted)
	})
}

func number(out []byte, key string, n uint64) []byte {
	return strconv.AppendUint(append(out, key...), n, 10)
}

func optional(out []byte, key string, n uint64) []byte {
	if n == 0 {
		return out
	}
	return number(out, key, n)
}

func list[T any](out []byte, key string, items []T, item func([]byte, T) []byte) []byte {
	if len(items) == 0 {
		return out
	}
	out = append(append(out, key...), "[ "...)
	for i, it := range items {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = append(item(append(out, "{ "...), it), " }"...)
	}
	return append(out, " ]"...)
}

// quote returns s as a scalar, bare where nothing could make it mean something else.
func quote(s string) string {
	ordinary := func(r rune) bool {
		return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '.')
	}
	switch strings.ToLower(s) {
	case "", "null", "true", "false", "yes", "no", "on", "off":
		return "'" + s + "'"
	}
	switch {
	case s[0] > '9' && !strings.ContainsFunc(s, func(r rune) bool { return !ordinary(r) }):
		return s
	case utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return strconv.Quote(s)
}
