package build

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// An order is what the places of a binary's functions show of a profile. A compiler that has one
// sets both the hot functions and those that never ran apart from the rest. Without one, it does
// that only to start-up code and to the few functions that the source marks as hot or cold.
type order struct {
	Inputs
	isGCC bool
	// grouped is set if the code that lies apart can be found, and the linker put it there for its heat.
	grouped bool
	// These count whole functions. If the flags of any are known to ask for a profile, they count only those.
	all, apart, unaligned tally
	// hot and idle count those that the profile has as hot and as never run.
	hot, hotApart, idle, idleApart int
	// mainShare is the part of the profile's counts that main has.
	mainShare float64
}

type tally struct {
	funcs int
	bytes uint64
}

func (t *tally) add(fn *elfbin.FuncExtent) {
	t.funcs++
	t.bytes += uint64(fn.Size)
}

// surelyHot is the share of all counts from which any compiler takes a function for hot.
const surelyHot = 0.005

func orderOf(in Inputs) *order {
	binary := in.Binary
	o := &order{Inputs: in, isGCC: strings.HasPrefix(binary.Compilers(), "GCC")}
	apart, shown := binary.ApartText()
	o.grouped = shown && binary.GroupsText()
	shares := profileShares(in.Profdata)
	o.mainShare = shares["main"]
	for _, fn := range o.wholeFuncs() {
		isApart := apart.Contains(fn.Addr)
		o.all.add(fn)
		if isApart {
			o.apart.add(fn)
		}
		if fn.Addr%functionAlignment != 0 {
			o.unaligned.add(fn)
		}
		switch share, recorded := shares[symbol.Profiled(fn.Name)]; {
		case fn.Name == "main": // which every program's profile has
		case share >= surelyHot:
			o.hot++
			o.hotApart += int(metric.FlagOf(isApart))
		case recorded && share == 0:
			o.idle++
			o.idleApart += int(metric.FlagOf(isApart))
		}
	}
	return o
}

// wholeFuncs returns the functions whose place can tell of a profile. That leaves out start-up code
// and the parts that were split off from a function, which lie apart in any build.
func (o *order) wholeFuncs() (funcs []*elfbin.FuncExtent) {
	binary := o.Binary
	var asks []bool
	for _, u := range binary.Units() {
		asks = append(asks, ProfileFlag(u.Flags) != "")
	}
	constructors := slices.Sorted(slices.Values(binary.Constructors()))
	var asked []*elfbin.FuncExtent
	for i := range binary.Funcs {
		fn := &binary.Funcs[i]
		frame, hasFrame := binary.FrameAt(fn.Addr)
		_, isConstructor := slices.BinarySearch(constructors, fn.Addr)
		// Only GCC takes main for start-up code.
		startsUp := isConstructor || elfbin.IsStartUp(fn.Name) && (o.isGCC || fn.Name != "main")
		if fn.PLT || fn.Part || frame.Resumes || startsUp || !hasFrame && fn.Unnamed() {
			continue
		}
		funcs = append(funcs, fn)
		if unit := binary.OriginAt(fn.Addr); unit >= 0 && asks[unit] {
			asked = append(asked, fn)
		}
	}
	if asked != nil {
		return asked
	}
	return funcs
}

// showsAnything reports whether more functions lie apart than a build without a profile is likely to have.
func (o *order) showsAnything() bool {
	if !o.grouped {
		return o.apart.funcs > 0
	}
	return o.manyApart(leastApartIfAsked)
}

// These are shares of the functions that lie apart. docs/audit.md has the measurements.
const (
	// leastApartIfAsked confirms a flag. Builds with a profile have about twice that or more, and most without have none.
	leastApartIfAsked = 0.15
	// leastHotApart holds of a profile's hot functions. Inlining cools some, and healthy builds still have half or more.
	leastHotApart = 0.25
	// leastApartAlone must hold of the functions and of their bytes, where there is no flag. Among two
	// thousand plain files of a distribution, the highest is a library of functions that only throw, with 0.31.
	leastApartAlone = 0.4
	// fewestApartAlone keeps a small file with a few cold functions from reaching that share.
	fewestApartAlone = 8
	// fewFunctions is the size of a GCC program that may have all its hot code in main, and no function that never ran.
	fewFunctions = 10
)

func (o *order) manyApart(least float64) bool {
	apart := o.apart.funcs
	if o.Binary.Stripped() {
		apart-- // which may be main
	}
	return apart > 0 && float64(apart) >= least*float64(o.all.funcs)
}

func (o *order) placed() string {
	return fmt.Sprintf("%d of its %s are placed as hot or as never run", o.apart.funcs, text.Plural(o.all.funcs, "function"))
}

func (o *order) placedNone() string {
	compiler := "clang"
	if o.isGCC {
		compiler = "GCC"
	}
	return fmt.Sprintf("%s placed none of its %s as hot or as never run", compiler, text.Plural(o.all.funcs, "function"))
}

// confirm says whether a profile that these flags asked for was applied. The evidence follows a
// mention of the flag. Where the answer is not known, it is the reason for that.
func (o *order) confirm(flags []string) (snapshot.Answer, string) {
	placeable := o.grouped && reorders(flags, o.isGCC)
	byCalls := !o.isGCC && !o.grouped && o.apart.funcs > 0
	switch {
	// What lies apart may be marked hot or cold in the source, named by an ordering file, or a main that fits another program's counts.
	case o.hot > 1 && float64(o.hotApart) < leastHotApart*float64(o.hot) && o.apart.funcs > 0 && (placeable || byCalls):
		return snapshot.Unknown, "few of the profile's hot functions are placed as hot"
	case placeable && o.manyApart(leastApartIfAsked):
		return snapshot.Yes, "and " + o.placed()
	case placeable && 2*o.hotApart > o.hot:
		return snapshot.Yes, "and the profile's hot functions are placed as hot"
	case byCalls:
		return snapshot.Yes, "and the linker ordered " + text.Plural(o.apart.funcs, "function") + " by their counted calls"
	case placeable && o.apart.funcs == 0 && o.wouldPlaceSome(flags):
		return snapshot.No, "yet " + o.placedNone()
	case o.isGCC && o.manyForSize(flags):
		return snapshot.Yes, fmt.Sprintf("and GCC optimised %d of its %d functions for size", o.unaligned.funcs, o.all.funcs)
	case o.Binary.Bolted():
		return snapshot.Unknown, "BOLT has moved the code"
	case !reorders(flags, o.isGCC):
		return snapshot.Unknown, "with these flags the compiler sets no hot code apart"
	case !o.grouped:
		return snapshot.Unknown, "this linker does not keep hot code together"
	}
	return snapshot.Unknown, "too few functions are placed as hot or as never run"
}

// wouldPlaceSome reports whether the compiler, had it applied a profile, would surely have set some function apart.
func (o *order) wouldPlaceSome(flags []string) bool {
	if !o.isGCC {
		return true // some function is the hottest, and to clang main is one like any other
	}
	onlyMainIsHot := o.mainShare >= surelyHot && o.hot+o.idle == 0
	return o.all.funcs >= fewFunctions && !onlyMainIsHot && !slices.Contains(flags, "-fprofile-partial-training")
}

// functionAlignment is that of a function which is optimised for speed, on x86.
const functionAlignment = 16

// manyForSize reports whether GCC, told to optimise for speed, left many functions unaligned. It does that
// to those which never ran, and it shows with any linker. Only DWARF tells them from a library built with -Os.
func (o *order) manyForSize(flags []string) bool {
	measurable := aligns(flags) && o.Binary.Arch.Family() == "x86" && !o.Binary.Bolted() && len(o.Binary.Units()) > 0
	return measurable && o.unaligned.funcs > 1 && float64(o.unaligned.funcs) >= leastApartIfAsked*float64(o.all.funcs)
}

// alone says what the order shows without any flag. The order that lld gives shows nothing then,
// since an ordering file leaves the same.
func (o *order) alone() (snapshot.Answer, string) {
	const agreeing = 0.8 // inlining cools some hot functions, and warms the copies of some idle ones
	told := o.hot + o.idle
	switch {
	case !o.grouped:
	case o.apart.funcs >= fewestApartAlone && o.manyApart(leastApartAlone) && metric.Ratio(o.apart.bytes, o.all.bytes) >= leastApartAlone:
		return snapshot.Yes, o.placed()
	case o.hotApart > 0 && float64(o.hotApart+o.idleApart) >= agreeing*float64(told):
		return snapshot.Yes, "the functions that the profile has as hot or as never run are placed as such"
	// With any profile clang has a hot function. GCC's may be main, and at -O1 it places none.
	case o.apart.funcs == 0 && strings.HasPrefix(o.Binary.Compilers(), "clang") && !o.Binary.HasGCCCode():
		return snapshot.No, o.placedNone()
	}
	return snapshot.Unknown, ""
}

// ReordersAt returns a test of whether GCC would have set the code at an address apart, had it been
// hot. Where the flags are not recorded, it would have if it did so to anything, such as main.
func ReordersAt(binary *elfbin.File) func(addr uint64) bool {
	apart, _ := binary.ApartText()
	return func(addr uint64) bool {
		if unit := binary.OriginAt(addr); unit >= 0 && binary.Units()[unit].Flags != nil {
			return reorders(binary.Units()[unit].Flags, true)
		}
		return !apart.Empty()
	}
}
