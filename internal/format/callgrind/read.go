package callgrind

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/fileio"
)

type reader struct {
	*fileio.Lines
	objects map[string]*Object
	targets map[edge]int      // positions in Targets
	names   map[string]string // of objects, by number

	positions int // how many columns come before the costs
	irColumn  int // which of the costs is the number of executions, from 1

	object  string
	callee  string // the object of the next call, if it is another
	addr    uint64 // of the last cost line
	pending *Target

	total              uint64
	hasJumps, complete bool
}

type edge struct {
	from *Inst
	to   Target // with no count
}

func (r *reader) read(line []byte) {
	at := bytes.IndexAny(line, ":=")
	switch {
	case len(line) == 0:
	case line[0] == '+' || line[0] == '-' || line[0] == '*' || line[0]-'0' <= 9:
		r.cost(r.Fields())
	case at < 0:
		r.Malformed(`a cost line, "key=value" or "key: value"`)
	case r.pending != nil:
		r.Malformed("the position of the jump or call on the line before")
	case line[at] == ':':
		r.header(string(line[:at]), bytes.Fields(line[at+1:]))
	default:
		r.directive(string(line[:at]), line[at+1:])
	}
}

func (r *reader) header(key string, words [][]byte) {
	index := func(word string) int {
		return slices.IndexFunc(words, func(w []byte) bool { return string(w) == word })
	}
	switch key {
	case "positions":
		r.positions = len(words)
		if index("instr") != 0 {
			r.Fail("found no addresses, so it was recorded without --dump-instr=yes").Hint("%s", Remedy)
		}
	case "events":
		r.irColumn = index("Ir") + 1
		if r.irColumn == 0 {
			r.Fail("found %s, want the event Ir", fileio.Quote(r.Line())).Hint("%s", Remedy)
		}
	case "totals":
		r.complete = true
	}
}

func (r *reader) directive(key string, value []byte) {
	switch key {
	case "ob":
		r.object = r.name(value)
	case "cob":
		r.callee = r.name(value)
	case "jcnd", "jump", "calls":
		r.transfer(key, bytes.Fields(value))
	case "fn", "cfn", "jfn", "fl", "fi", "fe", "cfi", "cfl", "jfi", "frfn", "rec":
	default:
		r.Fail("found the key %s, want one that callgrind writes", fileio.Quote(key)).Hint("%s", Remedy)
	}
}

// name resolves "name", "(number) name" or "(number)".
func (r *reader) name(value []byte) string {
	number, rest, closed := bytes.Cut(value, []byte(")"))
	if _, numbered := fileio.ParseCount(bytes.TrimPrefix(number, []byte("("))); !closed || !numbered {
		return string(value)
	}
	key := string(number)
	rest = bytes.TrimSpace(rest)
	if len(rest) > 0 {
		r.names[key] = string(rest)
	}
	known, ok := r.names[key]
	if !ok {
		r.Fail("found %s, which no earlier line defines", fileio.Quote(value)).Hint("lines are missing: record it again")
	}
	return known
}

// transfer reads a jump's or a call's count and target. The next line holds its source.
func (r *reader) transfer(key string, fields [][]byte) {
	if len(fields) < 2 {
		r.Malformed(`"` + key + `=COUNT TARGET"`)
		return
	}
	// Callgrind writes TAKEN/EXECUTED. The second is too low to use: it leaves out the
	// executions in any translation of the code in which the jump was never taken.
	count, _, both := bytes.Cut(fields[0], []byte("/"))
	if both != (key == "jcnd") {
		r.Malformed(`"jcnd=TAKEN/EXECUTED TARGET", "jump=COUNT TARGET" or "calls=COUNT TARGET"`)
	}
	r.pending = &Target{Object: r.object, Addr: r.address(fields[1]), Count: r.Count(count, "count"), Conditional: both}
	if key == "calls" {
		r.pending.Object = cmp.Or(r.callee, r.object)
		r.callee = ""
	} else {
		r.hasJumps = true
	}
}

func (r *reader) address(field []byte) uint64 {
	switch {
	case string(field) == "*":
		return r.addr
	case field[0] == '+':
		return r.addr + r.number(field[1:])
	case field[0] == '-':
		return r.addr - r.number(field[1:])
	}
	return r.number(field)
}

func (r *reader) number(field []byte) uint64 {
	if bytes.HasPrefix(field, []byte("0x")) {
		return r.Hex(field, "address")
	}
	return r.Count(field, "address")
}

func (r *reader) cost(fields [][]byte) {
	switch {
	case r.positions == 0 || r.irColumn == 0:
		r.Fail(`found counts before "positions: instr" and "events: Ir"`).Hint("%s", Remedy)
		return
	case len(fields) < r.positions:
		r.Malformed("a position for each word after \"positions:\"")
		return
	}
	addr := r.address(fields[0])
	in := r.inst(addr)
	r.complete = false
	if r.pending != nil { // any cost here is a callee's, and the position is no new base
		r.addTarget(in, *r.pending)
		r.pending = nil
		return
	}
	r.addr = addr
	if column := r.positions + r.irColumn - 1; column < len(fields) {
		n := r.Count(fields[column], "count")
		in.Executed += n
		r.total = r.Add(r.total, n)
	}
}

func (r *reader) inst(addr uint64) *Inst {
	o := r.objects[r.object]
	if o == nil {
		o = &Object{Path: r.object, Insts: map[uint64]*Inst{}}
		r.objects[r.object] = o
	}
	if o.Insts[addr] == nil {
		o.Insts[addr] = &Inst{Line: r.Number()}
	}
	return o.Insts[addr]
}

func (r *reader) addTarget(in *Inst, t Target) {
	r.total = r.Add(r.total, t.Count)
	key := edge{in, t}
	key.to.Count = 0
	if i, ok := r.targets[key]; ok {
		in.Targets[i].Count += t.Count
		return
	}
	r.targets[key] = len(in.Targets)
	in.Targets = append(in.Targets, t)
}
