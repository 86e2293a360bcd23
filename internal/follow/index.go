package follow

import (
	"path"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/pgogate/pgogate/internal/follow/source"
	"github.com/pgogate/pgogate/internal/symbol"
)

// An index holds what a profile shows of each function, from all frames of all samples.
type index struct {
	byName map[string]*profile.Function
	// fileOf holds a file of each package, and packageIn the package in each folder. Closures count
	// for neither, since inlining gives them another package's name.
	fileOf, packageIn map[string]string
	// callees holds the functions that each location's innermost line calls.
	callees map[*profile.Location][]*profile.Function
	sites   map[*profile.Function]map[site]bool
	// users holds, for a generic function, the nearest callers that are not generic.
	users map[*profile.Function]map[*profile.Function]bool
	// calledNames holds the names by which source code calls the functions.
	calledNames map[string]bool
}

// A site is a line of a function with a call, or with a sample of its own.
type site struct {
	offset int
	callee string // as source code calls it
}

func newIndex(p *profile.Profile) *index {
	x := &index{
		byName: map[string]*profile.Function{}, fileOf: map[string]string{}, packageIn: map[string]string{},
		callees: map[*profile.Location][]*profile.Function{}, sites: map[*profile.Function]map[site]bool{}, calledNames: map[string]bool{},
		users: map[*profile.Function]map[*profile.Function]bool{},
	}
	calledName := map[*profile.Function]string{}
	for _, fn := range p.Function {
		x.byName[fn.Name] = fn
		x.sites[fn] = map[site]bool{}
		calledName[fn] = calledAs(fn.Name)
		x.calledNames[calledName[fn]] = true
		x.addFile(fn)
		if source.ShapesIn(fn.Name) != "" {
			x.users[fn] = map[*profile.Function]bool{}
		}
	}
	for _, sample := range p.Sample {
		x.addUsers(sample)
		for i := 1; i < len(sample.Location); i++ {
			caller, inner := sample.Location[i], sample.Location[i-1].Line
			if len(inner) > 0 && !slices.Contains(x.callees[caller], inner[len(inner)-1].Function) {
				x.callees[caller] = append(x.callees[caller], inner[len(inner)-1].Function)
			}
		}
	}
	for _, location := range p.Location {
		for i, line := range location.Line {
			offset := int(line.Line - line.Function.StartLine)
			x.sites[line.Function][site{offset: offset}] = true
			for _, callee := range x.calleesOf(location, i) {
				x.sites[line.Function][site{offset, calledName[callee]}] = true
			}
		}
	}
	return x
}

func (x *index) addUsers(sample *profile.Sample) {
	var user *profile.Function
	for _, location := range slices.Backward(sample.Location) {
		for _, line := range slices.Backward(location.Line) {
			if users := x.users[line.Function]; users == nil {
				user = line.Function
			} else if user != nil {
				users[user] = true
			}
		}
	}
}

// addFile notes where a function's package lies.
func (x *index) addFile(fn *profile.Function) {
	if _, isClosure := symbol.GoClosure(fn.Name); !isClosure {
		pkg := parseName(fn.Name).pkg
		x.packageIn[path.Dir(fn.Filename)] = pkg
		x.fileOf[pkg] = fn.Filename
	}
}

// calleesOf returns the functions that one of a location's lines calls.
func (x *index) calleesOf(location *profile.Location, i int) []*profile.Function {
	if i == 0 {
		return x.callees[location]
	}
	return []*profile.Function{location.Line[i-1].Function}
}

// fileIn returns a file of a package: the function's own, unless inlining has brought that from another.
// A merged profile may have each function from another version of a dependency.
func (x *index) fileIn(pkg string, fn *profile.Function) string {
	if owner, known := x.packageIn[path.Dir(fn.Filename)]; owner == pkg || !known && x.fileOf[pkg] == "" {
		return fn.Filename
	}
	return x.fileOf[pkg]
}
