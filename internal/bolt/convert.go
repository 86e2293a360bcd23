package bolt

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/bolt/bat"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format/fdata"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A Conversion is address records as perf2bolt sees them.
type Conversion struct {
	Fdata *fdata.File
	// Total sums the counts of the straight runs, or of the samples where there are
	// none. Mismatching ones do not fit the code, and OutOfRange ones have an end in no function.
	Total, Mismatching, OutOfRange uint64

	route       *addressRoute
	translation translation
	profile     *Profile // without counts until YAML needs them
	names       []string // by function
	byName      []int32  // the functions in the order of Fdata.Names
	nameOf      []int32  // by function: the index in Fdata.Names
}

// Convert files address records under the names of functions. With keepOutside, an end
// outside the binary keeps its address, as it did in the first versions of perf2bolt.
// Records of a binary with BOLT's address translation are filed as those of BOLT's input.
func Convert(binary *graph.Binary, data *branch.Set, keepOutside bool) (*Conversion, error) {
	table, err := bat.Read(binary.Program.File)
	if err != nil {
		return nil, err
	}
	c := &Conversion{Fdata: &fdata.File{Translated: table != nil}, route: newAddressRoute(binary, data), translation: translation{binary, table}}
	wanted := make([]bool, len(binary.Funcs))
	c.route.mark(wanted)
	wanted = c.translation.withParents(wanted)
	err = parallel.Do(func() (err error) {
		c.profile, err = emptyProfile(binary, wanted, graph.Converter)
		return err
	}, func() error {
		c.sortNames(binary, wanted)
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.profile.Sampled = len(c.route.samples()) > 0
	if c.profile.Sampled {
		c.fileSamples()
	} else {
		c.fileBranches(keepOutside)
	}
	return c, nil
}

func (c *Conversion) sortNames(binary *graph.Binary, wanted []bool) {
	c.names = binary.Names(func(fn int32) bool { return wanted[fn] })
	if c.Fdata.Translated {
		binary.NameByFile(c.names)
	}
	c.nameOf = make([]int32, len(wanted))
	for fn := range int32(len(wanted)) {
		if wanted[fn] {
			c.byName = append(c.byName, fn)
		}
	}
	slices.SortFunc(c.byName, func(a, b int32) int { return cmp.Or(strings.Compare(c.names[a], c.names[b]), cmp.Compare(a, b)) })
	for i, fn := range c.byName {
		c.Fdata.Names = append(c.Fdata.Names, c.names[fn])
		c.nameOf[fn] = int32(i)
	}
}

func (c *Conversion) fileSamples() {
	c.Fdata.Sampled = true
	c.Fdata.Events = c.route.data.Events
	counts := map[fdata.Place]uint64{}
	for _, s := range c.route.samples() {
		c.Total += s.Count
		f := c.profile.Func(c.route.binary.FuncAt(s.Addr))
		if f == nil {
			c.OutOfRange += s.Count
			continue
		}
		f.Profiled = true
		at := c.translation.target(place{f.Index, s.Addr - f.Addr})
		counts[fdata.Place{Name: c.nameOf[at.fn], Offset: at.off}] += s.Count
	}
	for _, at := range slices.SortedFunc(maps.Keys(counts), comparePlaces) {
		c.Fdata.Samples = append(c.Fdata.Samples, fdata.Sample{At: at, Count: counts[at]})
	}
}

func (c *Conversion) fileBranches(keepOutside bool) {
	name := func(at place) fdata.Place {
		switch {
		case at.fn != graph.None:
			return fdata.Place{Name: c.nameOf[at.fn], Offset: at.off}
		case keepOutside:
			return fdata.Place{Name: fdata.Outside, Offset: at.off}
		}
		return fdata.Place{Name: fdata.Outside}
	}
	lines := make([][]fdata.Branch, len(c.byName))
	tallies := make([]runTally, len(c.byName))
	parallel.ForWith(len(c.byName), func(i int, w *walker) {
		f := c.profile.Func(c.byName[i])
		own := w.lines[:0]
		w.rewritten = c.translation.of(f.Index)
		for _, t := range w.branches(c.route, f) {
			f.Profiled = true
			if t.from.fn == f.Index || t.from.fn == graph.None {
				from := c.translation.source(t.from)
				to := c.translation.target(t.to)
				own = append(own, fdata.Branch{From: name(from), To: name(to), Count: t.count, Mispredicted: t.mispredicted})
			}
		}
		for b, count := range w.fallThroughs() {
			from := place{f.Index, uint64(f.Blocks[b].LastOff)}
			to := place{f.Index, uint64(f.Blocks[b+1].Off)}
			f.Profiled = true
			own = append(own, fdata.Branch{From: name(from), To: name(to), Count: count})
		}
		parent := c.translation.parent(f.Index)
		for _, s := range w.inputSteps {
			own = append(own, fdata.Branch{From: name(place{parent, s.from}), To: name(place{parent, s.to}), Count: s.count})
		}
		w.lines = own
		slices.SortFunc(own, compareLines)
		lines[i] = slices.Clone(sumLines(own))
		tallies[i] = w.tally
	})
	c.Fdata.Branches = slices.Concat(lines...)
	if c.Fdata.Translated {
		c.Fdata.Branches = regroup(c.Fdata.Branches)
	}
	// A run that starts in no function is out of range too.
	for i := range c.route.data.Records {
		if t := &c.route.data.Records[i]; t.HasRun() {
			c.Total += t.Count
		}
	}
	c.OutOfRange = c.Total
	for _, t := range tallies {
		c.Mismatching += t.mismatching
		c.OutOfRange -= t.inRange
	}
}

// compareLines orders one function's lines, with those from outside last.
func compareLines(a, b fdata.Branch) int {
	if a.From.Name != b.From.Name {
		return cmp.Compare(b.From.Name, a.From.Name)
	}
	if a.From.Offset != b.From.Offset {
		return cmp.Compare(a.From.Offset, b.From.Offset)
	}
	return comparePlaces(a.To, b.To)
}

// sumLines adds up equal lines that follow each other.
func sumLines(lines []fdata.Branch) []fdata.Branch {
	sums := lines[:0]
	for _, line := range lines {
		if n := len(sums) - 1; n >= 0 && sums[n].From == line.From && sums[n].To == line.To {
			sums[n].Count += line.Count
			sums[n].Mispredicted += line.Mispredicted
		} else {
			sums = append(sums, line)
		}
	}
	return sums
}

func comparePlaces(a, b fdata.Place) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Offset, b.Offset))
}

// Lines returns the number of lines of data in the fdata.
func (c *Conversion) Lines() int { return len(c.Fdata.Branches) + len(c.Fdata.Samples) }

// isProfiled reports whether perf2bolt counts a function as having a profile.
func (c *Conversion) isProfiled(f *FuncCounts) bool {
	if c.translation.of(f.Index) != nil {
		return f.Profiled && c.translation.parent(f.Index) == f.Index
	}
	return f.Profiled && f.Graph != nil && f.Simple
}

// Summarize writes perf2bolt's account of a conversion to the file at path.
func (c *Conversion) Summarize(w io.Writer, path string) error {
	share := func(part, whole uint64) string {
		return fmt.Sprintf("(%.1f%%)", 100*float64(part)/float64(max(whole, 1)))
	}
	var out strings.Builder
	if c.Fdata.Sampled {
		fmt.Fprintln(&out, "PERF2BOLT: out of range samples recorded in unknown regions:", c.OutOfRange, share(c.OutOfRange, c.Total))
	} else {
		fmt.Fprintln(&out, "PERF2BOLT: traces mismatching disassembled function contents:", c.Mismatching, share(c.Mismatching, c.Total))
		fmt.Fprintln(&out, "PERF2BOLT: out of range traces involving unknown regions:", c.OutOfRange, share(c.OutOfRange, c.Total))
	}
	fmt.Fprintln(&out, "PERF2BOLT: wrote", c.Lines(), "objects and 0 memory objects to", path)
	var all, profiled uint64
	for i, fn := range c.route.binary.Funcs {
		if f := c.profile.Func(int32(i)); fn.Origin != graph.FromPLT {
			all++
			if f != nil && c.isProfiled(f) {
				profiled++
			}
		}
	}
	fmt.Fprintln(&out, "BOLT-INFO:", profiled, "out of", all, "functions in the binary", share(profiled, all), "have non-empty execution profile")
	_, err := io.WriteString(w, out.String())
	return err
}
