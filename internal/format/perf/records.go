package perf

import (
	"github.com/pgogate/pgogate/internal/fileio"
)

// leastBody holds, by a record's type, the size of the fields that are read from it.
var leastBody = [...]int{
	recordMmap: 32, recordMmap2: 64, recordComm: 8, recordFork: 16, recordLost: 16, recordLostSamples: 8,
	recordAttr: 8, recordAuxtraceInfo: 4, recordFeature: 8,
}

// note takes in all that a record says, except a sample's content.
func (r *dataReader) note(rec record) error {
	r.number++
	if rec.kind < uint32(len(leastBody)) && len(rec.body) < leastBody[rec.kind] {
		return corrupt(r.path, rec.offset, "found a record of type %d with %d bytes, want at least %d", rec.kind, len(rec.body), leastBody[rec.kind])
	}
	if rec.kind < recordAttr && len(r.events) == 0 {
		return corrupt(r.path, rec.offset, "found a record before any event is described")
	}
	switch rec.kind {
	case recordMmap, recordMmap2:
		r.noteMapping(rec)
	case recordComm, recordFork:
		r.noteTask(rec)
	case recordLost:
		r.lostRecords += wordAt(rec.body, 8)
	case recordLostSamples:
		const filteredOut = 0x8000 // on purpose, by `perf record --filter`
		if rec.misc&filteredOut == 0 {
			r.lostSamples += wordAt(rec.body, 0)
		}
	case recordAttr:
		size := min(int(le.Uint32(rec.body[4:])), len(rec.body))
		r.addEvent(rec.body[:size], rec.body[size:])
	case recordBuildID:
		r.addBuildID(rec.misc, rec.body)
	case recordFeature:
		return r.addFeature(r.path, wordAt(rec.body, 0), rec.body[8:])
	case recordAuxtraceInfo:
		return r.checkTrace(le.Uint32(rec.body))
	}
	return nil
}

func (r *dataReader) timeOf(rec record) uint64 {
	if r.untimed {
		return r.number
	}
	e := r.events[0]
	if e.has(sampleIdentifier) {
		e = r.eventOf(wordAt(rec.body, len(rec.body)-8))
	}
	return e.timeOf(rec.body)
}

// noteMapping reads a pid, a tid, a start, a size and a file offset. In the newer record
// the file's identity and the protection follow, and in both the path comes last.
func (r *dataReader) noteMapping(rec record) {
	const (
		isData     = 0x2000
		hasBuildID = 0x4000
	)
	body := rec.body
	c := change{
		kind: mapped, time: r.timeOf(rec), pid: int32(le.Uint32(body)),
		start: wordAt(body, 8), size: wordAt(body, 16), offset: wordAt(body, 24), path: cString(body[leastBody[rec.kind]:]),
	}
	if rec.misc&isData != 0 || isKernel(c.start) {
		return
	}
	if rec.kind == recordMmap2 && rec.misc&hasBuildID != 0 {
		c.buildID = string(body[36:][:min(body[32], longestBuildID)])
	}
	r.changes = append(r.changes, c)
}

func (r *dataReader) noteTask(rec record) {
	// On a new name this marks an exec. On a fork, it marks one that perf made up for a process
	// that was running already, and whose own mappings follow.
	const startsEmpty = 0x2000
	c := change{time: r.timeOf(rec), pid: int32(le.Uint32(rec.body)), parent: int32(le.Uint32(rec.body[4:]))}
	switch {
	case rec.kind == recordFork && c.pid == c.parent: // a thread
		return
	case rec.misc&startsEmpty != 0:
		c.kind = execed
	case rec.kind == recordFork:
		c.kind = forked
	default:
		return
	}
	r.changes = append(r.changes, c)
}

// checkFilters refuses a recording whose stacks all leave branches out.
func (r *dataReader) checkFilters() error {
	filter := ""
	for _, e := range r.events {
		if !e.hasStacks() {
			continue
		}
		filter = e.filter()
		if filter == "" {
			return nil
		}
	}
	if filter == "" {
		return nil
	}
	return fileio.Errorf(r.path, "found %s, want stacks of all taken branches", filter).Hint(recordStacks)
}

// checkTrace refuses a hardware trace, which holds packets that only perf can decode.
func (r *dataReader) checkTrace(kind uint32) error {
	const inject = "turn it into branch stacks with `perf inject -i perf.data -o stacks.data --itrace=i100usle --strip`"
	if r.stacksOnly {
		return nil
	}
	found := "a hardware trace"
	remedy := recordStacks
	switch kind {
	case 1:
		found = "an Intel PT trace"
		remedy = inject
	case 2:
		found = "an Intel BTS trace"
	case 3:
		found = "an Arm ETM trace"
		remedy = inject
	case 4:
		found = "Arm SPE samples, which have no runs between their branches"
		remedy = "turn them into fdata with `perf2bolt --spe`, or on a processor with BRBE " + recordStacks
	}
	return fileio.Errorf(r.path, "found %s, want branch stacks or plain samples", found).Hint("%s", remedy)
}
