package follow

import (
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/follow/source"
)

// instances holds the type arguments of a module's generics, before and now.
type instances struct {
	was, is map[source.Generic][]source.Instance
	// replaced holds the shapes that have given way to another in all instances.
	replaced map[string]string
}

// typeArguments returns what the old type arguments of a function have become, with their brackets, and whether
// that is sure. The folders are those of the profile's packages, which hold the instances that matter.
func (p *pairing) typeArguments(arguments string, was, is *source.Func, dirs []string) (string, bool) {
	if !is.Generic {
		return "", true
	}
	if len(p.differences().dirs) == 0 {
		return arguments, true
	}
	if p.instances == nil {
		dirs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(dirs, p.differences().dirs))))
		p.instances = &instances{was: p.was.Instances(dirs), is: p.is.Instances(dirs)}
		p.instances.findReplaced()
	}
	before, now := p.instances.was[source.GenericOf(was)], p.instances.is[source.GenericOf(is)]
	gone, added := without(before, now), without(now, before)
	switch {
	case arguments == "" && len(now) == 1:
		return now[0].String(), true
	case arguments == "":
		return "", false
	case len(gone) == 1 && len(added) == 1 && gone[0].String() == arguments:
		return added[0].String(), true
	case slices.ContainsFunc(now, func(i source.Instance) bool { return i.String() == arguments }):
		return arguments, true
	}
	// Only another generic instantiates this one, and passes its own arguments on.
	shapes := splitArguments(arguments)
	for i, shape := range shapes {
		if other := p.instances.replaced[shape]; other != "" {
			shapes[i] = other
		}
	}
	return shapes.String(), true
}

// findReplaced goes by the generics that have lost one instance and gained one.
func (all *instances) findReplaced() {
	all.replaced = map[string]string{}
	for generic, before := range all.was {
		gone, added := without(before, all.is[generic]), without(all.is[generic], before)
		if len(gone) != 1 || len(added) != 1 || len(gone[0]) != len(added[0]) {
			continue
		}
		for i, shape := range gone[0] {
			if other, seen := all.replaced[shape]; seen && other != added[0][i] {
				all.replaced[shape] = "" // it went two ways
			} else {
				all.replaced[shape] = added[0][i]
			}
		}
	}
	for _, now := range all.is {
		for _, shape := range slices.Concat(now...) {
			delete(all.replaced, shape)
		}
	}
}

func without(list, others []source.Instance) []source.Instance {
	return slices.DeleteFunc(slices.Clone(list), func(i source.Instance) bool {
		return slices.ContainsFunc(others, func(other source.Instance) bool { return slices.Equal(i, other) })
	})
}

// argumentsIn returns the type arguments in the name of a declared function, with their brackets.
func argumentsIn(name string) string {
	from, to := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']')
	if from < 0 || to < from {
		return ""
	}
	return name[from : to+1]
}

// splitArguments is the reverse of [source.Instance.String].
func splitArguments(arguments string) source.Instance {
	const prefix = "go.shape."
	shapes := strings.Split(arguments[1:len(arguments)-1], ","+prefix)
	for i := 1; i < len(shapes); i++ {
		shapes[i] = prefix + shapes[i]
	}
	return shapes
}
