package supervise

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// An object is an ELF file whose code may run.
type object struct {
	path    string
	version version
	content []byte
	text    *rewrite.Text // nil if the file cannot be translated as a whole
	flaw    error         // why not
	caches  []*cache
	judged  bool // it has been asked whether to count it

	// These are set if it is counted.
	binary   *Binary
	firstID  agent.ID
	counters span // in a slab
}

// A version tells one content of a file from any other.
type version struct {
	device, inode uint64
	size          int64
	modified      unix.Timespec
}

func versionOf(path string) (version, error) {
	var s unix.Stat_t
	err := unix.Stat(path, &s)
	if err == nil && s.Mode&unix.S_IFMT != unix.S_IFREG {
		err = errors.New("it is no regular file")
	}
	return version{s.Dev, s.Ino, s.Size, s.Mtim}, err
}

// objects are all that have been met.
type objects struct {
	counts    func(path string) bool
	byVersion map[version]*object
	vdso      *object
	counted   []*object // in the order of their IDs and their counters
	nextID    uint64
	slabSize  uint64 // with the counters of all
}

// open returns the object that a path leads to.
func (all *objects) open(path string) (*object, error) {
	v, err := versionOf(path)
	if o := all.byVersion[v]; err != nil || o != nil {
		return o, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	o := &object{version: v}
	o.content, o.flaw = unix.Mmap(int(file.Fd()), 0, int(v.size), unix.PROT_READ, unix.MAP_PRIVATE)
	if o.flaw == nil {
		o.text, o.flaw = rewrite.NewText(o.content)
	}
	all.byVersion[v] = o
	return o, nil
}

// check says why the object cannot be counted.
func (o *object) check() error {
	if o.flaw != nil {
		return o.flaw
	}
	return o.text.Check()
}

// judge decides whether an object is counted, as its code first runs.
func (all *objects) judge(o *object, path string, in procDir) error {
	if o.judged || len(o.content) < len(elfMagic) || string(o.content[:len(elfMagic)]) != elfMagic {
		return nil
	}
	o.judged = true
	o.path = path
	if slices.ContainsFunc(all.counted, func(other *object) bool { return other.path == path }) {
		return fmt.Errorf("tracing %s: %w", path, ErrChanged)
	}
	if !all.counts(path) {
		return nil
	}
	if err := o.check(); err != nil {
		return &Refusal{path, err}
	}
	o.firstID = agent.ID(all.nextID)
	o.counters = span{all.slabSize, o.text.Count(o.firstID, all.slabSize)}
	all.nextID += o.text.Size
	all.slabSize = o.counters.high
	if all.nextID > math.MaxUint32 || all.slabSize > math.MaxInt32 {
		return &Refusal{path, errors.New("the binaries to count have over 2 GiB of code; trace fewer at once")}
	}
	o.binary = &Binary{Path: path, Executed: in.link("exe") == path}
	o.binary.Counts.Base = o.text.Low
	all.counted = append(all.counted, o)
	return nil
}

const elfMagic = "\x7fELF"

// locate returns the object and the link-time address that an ID names, or nil.
func (all *objects) locate(id agent.ID) (*object, uint64) {
	for _, o := range all.counted {
		if at := uint64(id - o.firstID); at < o.text.Size {
			return o, o.text.Low + at
		}
	}
	return nil, 0
}

// rewritten reports whether the file has been written to, which changes its content here too.
func (o *object) rewritten() bool {
	now, err := versionOf(o.path)
	return err == nil && now.device == o.version.device && now.inode == o.version.inode && now != o.version
}

func (all *objects) close() {
	for _, o := range all.byVersion {
		_ = unix.Munmap(o.content)
	}
}
