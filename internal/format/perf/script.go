package perf

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
)

// ReadScript reads the text that `perf script` prints. Binary returns nil if the binary cannot be opened.
//
// The columns depend on perf's flags and version, so a line is searched for what it holds:
//
//	... PERF_RECORD_MMAP2 PID/TID: [START(SIZE) @ OFFSET ...]: r-xp PATH
//	... PERF_RECORD_COMM exec: NAME:PID/TID
//	... PERF_RECORD_FORK(PID:TID):(PID:TID)
//	... PID ... 0xFROM/0xTO/P/... 0xFROM/0xTO/M/...    a stack, newest first
//	... PID ... EVENT: IP ...                          a plain sample
//
// With call chains, the frames and then the stack have lines of their own. As for llvm-profgen,
// a number on a line by itself says how often the next stack came, and // starts a comment.
func ReadScript(f *fileio.File, binary func() *elfbin.File) (*Recording, error) {
	file := binary()
	if file == nil {
		return nil, errNoBinary
	}
	r := &scriptReader{Lines: f.Lines(), counter: newCounter(file, nil, false), threads: map[int32]int32{}}
	defer r.adder.wait()
	r.pidless = true
	// Until a mapping comes, every address stands for itself.
	r.unmapped = newMappedFile(fileKey{})
	r.unmapped.candidate = true
	r.processes.addMapping(anyProcess, &mapping{start: 1, size: math.MaxInt64, file: r.unmapped})
	for r.Scan() {
		r.line(r.Line())
	}
	r.flush()
	if err := r.Err(); err != nil {
		return nil, err
	}
	return r.finishScript(f.Path)
}

type scriptReader struct {
	*fileio.Lines
	*counter
	unmapped *mappedFile     // nil once a mapping has come
	threads  map[int32]int32 // by tid: the process
	sampled  branch.Set      // only for the names of the events

	// waiting is a sample without a stack, which a later line may still bring.
	waiting   *sample
	repeat    uint64 // for the next stack, or 0
	hasFrames bool
	total     uint64 // of all counts
	stack     []entry
}

func (r *scriptReader) now() uint64 { return uint64(r.Number()) }

func (r *scriptReader) line(line []byte) {
	if bytes.HasPrefix(line, []byte("//")) {
		return
	}
	if _, record, ok := bytes.Cut(line, []byte("PERF_RECORD_")); ok {
		r.flush()
		r.sideRecord(record)
		return
	}
	prefix, hasStack := r.parseStack(line)
	switch {
	case hasStack:
		r.addStackLine(prefix)
	case symbolicEntry.Match(line):
		r.Fail("found branches by symbol (brstacksym), want addresses").Hint(printStacks)
	case line[0] == '\t':
		r.hasFrames = true
	default:
		r.flush()
		r.addPlainLine(line)
	}
}

var symbolicEntry = regexp.MustCompile(`/[PM-]N?/[X-]/[A-]/\d`)

// flush counts the sample that waits.
func (r *scriptReader) flush() {
	if r.waiting != nil {
		r.waiting.hasStack = r.stacks > 0
		r.add(r.waiting)
		r.waiting = nil
	}
}

func (r *scriptReader) addStackLine(prefix []byte) {
	// perf pads an ip to 16 columns. A pid has less before it, and then a lone number above was a pid too.
	const ipIndent = "      "
	columns := bytes.Fields(prefix)
	s := sample{pid: r.pidOf(columns), time: r.now(), ip: r.stack[0].to, count: 1, hasStack: true, stack: r.stack}
	if len(columns) == 0 && r.waiting != nil {
		s.pid = r.waiting.pid
		r.waiting = nil
	}
	if len(columns) == 0 || bytes.HasPrefix(prefix, []byte(ipIndent)) {
		s.count = cmp.Or(r.repeat, 1)
	}
	r.repeat = 0
	for range 2 * len(s.stack) { // each entry may count as mispredicted too
		r.total = r.Add(r.total, s.count)
	}
	r.flush()
	r.add(&s)
}

func (r *scriptReader) addPlainLine(line []byte) {
	columns := bytes.Fields(line)
	pid := r.pidOf(columns)
	if n, ok := fileio.ParseCount(line); ok && pid == anyProcess {
		r.repeat = n
		return
	}
	ip, event, ok := plainSample(columns)
	if !ok && pid == anyProcess && !bytes.HasSuffix(line, []byte(":")) {
		if r.unmapped != nil && r.Taken == 0 {
			return // a banner before the first record, as wrappers of perf print
		}
		r.Fail("found %s, want a sample or a PERF_RECORD_ line", fileio.Quote(line)).Hint("keep perf's messages out of the file, and %s", printStacks)
	}
	if event != "" {
		r.sampled.AddEvent(event)
	}
	r.waiting = &sample{pid: pid, time: r.now(), ip: ip, count: 1}
}

var timestamp = regexp.MustCompile(`^\d+\.\d+:$`)

// plainSample finds the ip among a line's columns. It follows the event, or else the time, or else the pid.
func plainSample(columns [][]byte) (ip uint64, event string, ok bool) {
	at := 0
	if pid := slices.IndexFunc(columns, isTask); pid >= 0 && pid+1 < len(columns) {
		at = pid + 1
	}
	for i, column := range columns {
		if !bytes.HasSuffix(column, []byte(":")) {
			continue
		}
		at = i + 1
		if !timestamp.Match(column) {
			event = string(column)
			break
		}
	}
	if at < len(columns) {
		ip, ok = fileio.ParseHex(columns[at])
	}
	return ip, event, ok
}

// isTask reports whether a column looks like PID or PID/TID.
func isTask(column []byte) bool { return len(bytes.Trim(column, "0123456789/-")) == 0 }

// pidOf returns the first of the columns that names a process or a thread with mappings.
func (r *scriptReader) pidOf(columns [][]byte) int32 {
	for _, column := range columns {
		digits, _, _ := bytes.Cut(column, []byte("/"))
		n, ok := fileio.ParseCount(digits)
		if !ok || n > math.MaxInt32 {
			continue
		}
		pid := cmp.Or(r.threads[int32(n)], int32(n))
		if space := r.processes.at(pid, r.now()); space != nil && len(space.all) > 0 {
			return pid
		}
	}
	return anyProcess
}

var (
	mmapLine = regexp.MustCompile(`^MMAP2? (-?\d+)/-?\d+: \[(\w+)\((\w+)\) @ (\w+)(?: <(\w*)>)?[^\]]*\]: (\S+) (.*)$`)
	execLine = regexp.MustCompile(`^COMM exec: .*:(\d+)/\d+$`)
	forkLine = regexp.MustCompile(`^FORK\((\d+):(\d+)\):\((\d+):\d+\)`)
	lostLine = regexp.MustCompile(`^LOST(?:_SAMPLES)?\b.*\blost:? ?(\d+)`)
)

// sideRecord reads what follows PERF_RECORD_ on a line.
func (r *scriptReader) sideRecord(text []byte) {
	number := func(digits []byte) int32 {
		n, _ := strconv.ParseInt(string(digits), 10, 32) // one that is too long matches no sample
		return int32(n)
	}
	if m := mmapLine.FindSubmatch(text); m != nil {
		c := change{kind: mapped, time: r.now(), pid: number(m[1]), path: string(m[7])}
		c.start = r.Hex(m[2], "a mapping's start")
		c.size = r.Hex(m[3], "a mapping's size")
		c.offset = r.Hex(m[4], "a mapping's offset")
		id, _ := hex.DecodeString(string(m[5])) // a damaged one is then another build's
		c.buildID = string(id)
		if bytes.ContainsRune(m[6], 'x') && !isKernel(c.start) {
			r.addMapping(&c)
		}
	} else if bytes.HasPrefix(text, []byte("MMAP")) {
		r.Malformed(`"PERF_RECORD_MMAP2 PID/TID: [START(SIZE) @ OFFSET ...]: PROTECTION PATH"`)
	} else if m := execLine.FindSubmatch(text); m != nil {
		r.apply(&change{kind: execed, time: r.now(), pid: number(m[1])})
	} else if m := forkLine.FindSubmatch(text); m != nil {
		c := change{kind: forked, time: r.now(), pid: number(m[1]), parent: number(m[3])}
		r.threads[number(m[2])] = c.pid
		if c.pid != c.parent {
			r.apply(&c)
		}
	} else if m := lostLine.FindSubmatch(text); m != nil {
		r.Lost += r.Count(m[1], "the number of lost records")
	}
}

func (r *scriptReader) addMapping(c *change) {
	if r.unmapped != nil {
		r.unmapped = nil
		delete(r.processes, anyProcess)
	}
	r.apply(c)
}

func (r *scriptReader) finishScript(path string) (*Recording, error) {
	switch {
	case r.stacks == 0 && r.unmapped != nil:
		return nil, fileio.Errorf(path, "found neither branch stacks nor mappings, which `perf script` prints only on request").Hint(printStacks)
	case r.stacks == 0 && r.hasFrames:
		return nil, fileio.Errorf(path, "found call chains and no branch stacks").Hint("%s; for plain samples, add -G to leave the call chains out", printStacks)
	case r.unmapped != nil:
		return &Recording{Set: r.sum([]*mappedFile{r.unmapped}).Set, Unmapped: true}, nil
	}
	recording, err := r.finish(path)
	if err != nil {
		return nil, err
	}
	if recording.Sampled() {
		recording.Events = r.sampled.Events
	}
	return recording, nil
}
