package follow

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/pgogate/pgogate/internal/follow/source"
)

// instances holds how a module uses generics, before and now.
type instances struct {
	was, is map[source.Generic][]source.Instance
	// replaced holds the shapes that have given way to another in all instances.
	replaced map[string]string
}

// instances finds the types of the profile's packages and of those that differ. That is slow, so it is done once.
func (p *pairing) instances() *instances {
	if p.used != nil {
		return p.used
	}
	p.used = &instances{}
	if changed := p.differences().dirs; len(changed) > 0 {
		dirs := slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.dirs, changed))))
		p.used.was, p.used.is = p.was.Instances(dirs), p.is.Instances(dirs)
		p.findReplaced(p.used)
	}
	return p.used
}

// typeArguments returns what the old type arguments of one of the module's functions have become, and whether that is sure.
func (p *pairing) typeArguments(shapes source.Shapes, was, is *source.Func) (source.Shapes, bool) {
	if !is.Generic {
		return "", true
	}
	all := p.instances()
	before, now := all.was[source.GenericOf(was)], all.is[source.GenericOf(is)]
	if shapes == "" {
		return onlyShapes(now), onlyShapes(now) != ""
	}
	if next := successorShapes(before, now, true)[shapes]; next != "" {
		return next, true
	}
	return all.passedOn(shapes), true
}

// withNewShapes returns the name of another module's generic, such as slices.SortFunc, with the type arguments
// that it has now. Only the module whose code calls it can tell, so that must be one.
func (f *follower) withNewShapes(name string, fn *profile.Function) string {
	shapes := source.ShapesIn(name)
	users := map[*pairing]bool{}
	for user := range f.index.users[fn] {
		pkg := parseName(user.Name).pkg
		m, _ := f.old.moduleOf(pkg, f.index.fileIn(pkg, user))
		users[f.pairings[m]] = true
	}
	if len(users) != 1 || users[nil] || isImplicit(name) {
		return name
	}
	p := slices.Collect(maps.Keys(users))[0]
	return strings.Replace(name, string(shapes), string(p.instances().passedOn(shapes)), 1)
}

// passedOn follows the type arguments that one generic gives to another, one by one.
func (all *instances) passedOn(shapes source.Shapes) source.Shapes {
	each := shapes.Split()
	if each == nil {
		return shapes
	}
	for i, shape := range each {
		if other := all.replaced[shape]; other != "" {
			each[i] = other
		}
	}
	return source.JoinShapes(each)
}

func (p *pairing) findReplaced(all *instances) {
	all.replaced = map[string]string{}
	for generic, before := range all.was {
		modulePath, _ := p.was.Project().Split(generic.Package)
		isOwn := generic.Package == "main" || modulePath == p.was.Path
		generic.Package = p.newPath(generic.Package)
		for was, is := range successorShapes(before, all.is[generic], isOwn) {
			all.noteReplaced(was.Split(), is.Split())
		}
	}
	for _, now := range all.is {
		for _, instance := range now {
			for _, shape := range instance.Shapes.Split() {
				delete(all.replaced, shape)
			}
		}
	}
}

func (all *instances) noteReplaced(was, is []string) {
	if len(was) != len(is) {
		return
	}
	for i, shape := range was {
		if other, seen := all.replaced[shape]; seen && other != is[i] {
			all.replaced[shape] = "" // it went two ways
		} else {
			all.replaced[shape] = is[i]
		}
	}
}

// successorShapes pairs the type arguments that a generic has lost with those that it has gained: by the types'
// names, or else by the function that uses them. For the module's own generic, a last one on each side is enough.
func successorShapes(before, now []source.Instance, isOwn bool) map[source.Shapes]source.Shapes {
	clues := []func(source.Instance) string{
		func(i source.Instance) string { return i.Types },
		func(i source.Instance) string { return i.User },
	}
	if isOwn {
		clues = append(clues, func(source.Instance) string { return "" })
	}
	pairs := map[source.Shapes]source.Shapes{}
	gone, added := without(before, now), without(now, before)
	for _, clue := range clues {
		for _, instance := range gone {
			differs := func(other source.Instance) bool { return clue(other) != clue(instance) }
			olds, news := slices.DeleteFunc(slices.Clone(gone), differs), slices.DeleteFunc(slices.Clone(added), differs)
			if onlyShapes(olds) != "" && onlyShapes(news) != "" {
				pairs[instance.Shapes] = onlyShapes(news)
				gone, added = without(gone, olds), without(added, news)
			}
		}
	}
	return pairs
}

// without returns the instances whose shapes are not among those of some others.
func without(list, others []source.Instance) []source.Instance {
	return slices.DeleteFunc(slices.Clone(list), func(i source.Instance) bool {
		return slices.ContainsFunc(others, func(other source.Instance) bool { return i.Shapes == other.Shapes })
	})
}

// onlyShapes returns the shapes that all of some instances have, or nothing.
func onlyShapes(list []source.Instance) source.Shapes {
	if len(list) == 0 || len(without(list, list[:1])) > 0 {
		return ""
	}
	return list[0].Shapes
}
