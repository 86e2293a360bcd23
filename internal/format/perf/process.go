package perf

import (
	"debug/elf"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
)

// anyProcess stands for the process of a sample that does not name one. It has everyone's mappings.
const anyProcess = -2

// A change is a record that alters what a process has mapped.
type change struct {
	kind changeKind
	time uint64
	pid  int32

	parent int32 // of a fork

	// These describe a mapping.
	start, size, offset uint64
	path                string
	buildID             string // empty unless the record holds it
}

type changeKind uint8

const (
	mapped changeKind = iota
	forked            // the process starts with its parent's mappings
	execed            // the process starts again without any
)

// A mapping is a piece of a file's code in an address space, from some time on.
type mapping struct {
	start, size uint64
	since       uint64
	file        *mappedFile
	// bias turns an address into a link-time one, if the file is the binary.
	bias uint64
	// covered says that a later mapping overlaps this one.
	covered bool
}

func (m *mapping) contains(addr uint64) bool { return addr-m.start < m.size }

// An addressSpace is what a process maps between its start or an exec, and the next exec.
// Mappings are only added, so that samples can be looked up in any order.
type addressSpace struct {
	since uint64
	all   []*mapping
	// relevant holds the mappings of files that may be the binary, and those that replace a part of one.
	relevant []*mapping
	runs     uint64 // the straight runs in its stacks, in whichever file
}

// find returns the latest of the mappings that held addr at a time, or nil.
func find(mappings []*mapping, addr, time uint64) *mapping {
	for _, m := range slices.Backward(mappings) {
		if m.contains(addr) && m.since <= time {
			return m
		}
	}
	return nil
}

func (s *addressSpace) add(m *mapping) {
	relevant := m.file.candidate
	for _, earlier := range s.relevant {
		if earlier.contains(m.start) || m.contains(earlier.start) {
			earlier.covered = true
			relevant = relevant || earlier.file.candidate
		}
	}
	s.all = append(s.all, m)
	if relevant {
		s.relevant = append(s.relevant, m)
	}
}

// processes holds each process's address spaces, oldest first.
type processes map[int32][]*addressSpace

// at returns a process's address space at a time, or nil.
func (p processes) at(pid int32, time uint64) *addressSpace {
	for _, space := range slices.Backward(p[pid]) {
		if space.since <= time {
			return space
		}
	}
	return nil
}

// start gives a process a new address space, which is a copy of parent unless that is nil.
func (p processes) start(pid int32, time uint64, parent *addressSpace) *addressSpace {
	space := &addressSpace{since: time}
	if parent != nil {
		space.all = slices.Clip(parent.all)
		space.relevant = slices.Clip(parent.relevant)
	}
	p[pid] = append(p[pid], space)
	return space
}

func (p processes) addMapping(pid int32, m *mapping) {
	space := p.at(pid, m.since)
	if space == nil {
		space = p.start(pid, m.since, nil)
	}
	space.add(m)
}

// biasOf returns what to add to an address in a mapping of the binary to get the link-time address.
// It is false if the mapping holds none of the binary's code.
//
// The address lies at file offset addr − start + offset, which a segment loads at that offset −
// Off + Vaddr. Segments share pages of the file, so the mapping is of the executable one that it
// holds whole, or else of the one that it holds most of.
func biasOf(binary *elfbin.File, c *change) (bias uint64, ok bool) {
	var best uint64
	for _, s := range binary.Segments {
		low := max(s.Off, c.offset)
		high := min(s.Off+s.Filesz, c.offset+c.size)
		if s.Flags&elf.PF_X == 0 || low >= high {
			continue
		}
		score := high - low
		if score == s.Filesz {
			score += c.size
		}
		if score > best {
			best = score
			bias = c.offset - c.start - s.Off + s.Vaddr
		}
	}
	return bias, best > 0
}
