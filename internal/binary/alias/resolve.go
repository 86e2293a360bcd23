package alias

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
)

// Missing is the address of a name that the binary lacks.
const Missing = ^uint64(0)

// Resolve returns the address of each of a profile's names.
//
// A clone's name, such as f.llvm.123, changes from build to build. One that the binary
// lacks is paired with a clone of the same function that no other name has taken.
func Resolve(binary *elfbin.File, names []string) ([]uint64, error) {
	stems := make(map[string]bool, len(names))
	for _, name := range names {
		stems[Stem(strings.TrimSuffix(name, slotSuffix))] = true
	}
	aliases := List(binary, func(name string, _ bool) bool { return stems[Stem(name)] })
	aliases = slices.DeleteFunc(aliases, func(a Alias) bool { return binary.FuncAt(a.Addr) < 0 })
	known := make(map[string]uint64, len(aliases))
	for _, a := range aliases {
		known[a.Name] = a.Addr
	}
	if slices.ContainsFunc(names, IsPLT) {
		if err := addSlots(known, binary, aliases); err != nil {
			return nil, err
		}
	}
	addrs := make([]uint64, len(names))
	for i, name := range names {
		addr, ok := known[name]
		if !ok {
			addr = frameAddress(binary, name)
		}
		addrs[i] = addr
	}
	pairClones(binary, aliases, names, addrs)
	return addrs, nil
}

func addSlots(known map[string]uint64, binary *elfbin.File, aliases []Alias) error {
	plts, err := Slots(binary)
	if err != nil {
		return err
	}
	byResolver := map[uint64]uint64{}
	for i := range binary.Funcs { // in address order, so that the same one of two namesakes always wins
		if !binary.Funcs[i].PLT {
			continue
		}
		for _, slot := range plts[i] {
			if slot.Resolver != 0 {
				byResolver[slot.Resolver] = slot.Addr
			} else if slot.Name != "" {
				known[slot.Name] = slot.Addr
			}
		}
	}
	for _, a := range aliases {
		if addr, ok := byResolver[a.Addr]; ok {
			known[OfSlot(a.Name)] = addr
		}
	}
	return nil
}

// frameAddress returns the address in a name from [OfFrame], if a function without a proper symbol starts there.
func frameAddress(binary *elfbin.File, name string) uint64 {
	digits, ok := strings.CutPrefix(name, framePrefix)
	if !ok {
		return Missing
	}
	addr, err := strconv.ParseUint(digits, 16, 64)
	i := binary.FuncAt(addr)
	if err != nil || i < 0 {
		return Missing
	}
	fn := &binary.Funcs[i]
	if fn.Addr == addr && (fn.Unnamed() || fn.LabelLike) {
		return addr
	}
	return Missing
}

// pairClones gives the clones that are still missing the free ones of the same function, in address order.
func pairClones(binary *elfbin.File, aliases []Alias, names []string, addrs []uint64) {
	taken := make([]bool, len(binary.Funcs))
	for _, addr := range addrs {
		if addr != Missing {
			taken[binary.FuncAt(addr)] = true
		}
	}
	free := map[string][]uint64{}
	for _, a := range aliases {
		family, isClone := cloneFamily(a.Name)
		fn := binary.FuncAt(a.Addr)
		if isClone && binary.Funcs[fn].Addr == a.Addr && !taken[fn] {
			free[family] = append(free[family], a.Addr)
			taken[fn] = true
		}
	}
	paired := map[string]uint64{} // a name may come more than once
	for i, name := range names {
		family, isClone := cloneFamily(name)
		if !isClone || addrs[i] != Missing {
			continue
		}
		if addr, ok := paired[name]; ok {
			addrs[i] = addr
		} else if len(free[family]) > 0 {
			addrs[i] = free[family][0]
			paired[name] = addrs[i]
			free[family] = free[family][1:]
		}
	}
}

// cloneFamily is cloneStem, with a clone's fragments kept apart from the clone.
func cloneFamily(name string) (family string, isClone bool) {
	family, isClone = cloneStem(name)
	if isClone && IsFragment(name) {
		family += "cold"
	}
	return family, isClone
}
