package graph

import "github.com/pgogate/pgogate/internal/binary/alias"

// addPLT makes a function of each part of a PLT. It notes the resolvers of those that have no name yet.
func (b *Binary) addPLT(source int32, slots []alias.Slot, resolvers map[int32]uint64) {
	for _, slot := range slots {
		fn := int32(len(b.Funcs))
		switch {
		case slot.HasSymbol:
		case slot.Resolver != 0:
			b.pltNames[fn] = ""
			resolvers[fn] = slot.Resolver
		default:
			b.pltNames[fn] = slot.Name
		}
		origin := FromPLT
		if slot.Head {
			origin = FromPLTHead
		}
		b.Funcs = append(b.Funcs, BinaryFunc{Addr: slot.Addr, Size: slot.Size, Source: source, family: None, Origin: origin, opaque: true})
	}
}

// nameAfterResolvers names the PLT slots that have no symbol, given their resolvers' addresses.
func (b *Binary) nameAfterResolvers(resolvers map[int32]uint64) {
	if len(resolvers) == 0 {
		return
	}
	wanted := map[int32]bool{}
	for _, addr := range resolvers {
		wanted[b.FuncAt(addr)] = true
	}
	names := b.Names(func(fn int32) bool { return wanted[fn] })
	for slot, addr := range resolvers {
		resolver := ""
		if fn := b.FuncAt(addr); fn != None {
			resolver = names[fn]
		}
		b.pltNames[slot] = alias.OfSlot(resolver)
	}
}
