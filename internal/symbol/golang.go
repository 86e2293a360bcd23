package symbol

import (
	"regexp"
	"slices"
	"strings"
)

// SplitGo splits a Go function's name into its package's import path and the rest, as in
// "net/http" and "(*Server).Serve". The linker escapes a dot in the path's last element.
func SplitGo(name string) (pkg, rest string) {
	plain := name
	if i := strings.IndexAny(name, "[("); i >= 0 {
		plain = name[:i]
	}
	last := strings.LastIndexByte(plain, '/') + 1
	dot := strings.IndexByte(plain[last:], '.')
	if dot < 0 {
		return "", name
	}
	return name[:last+dot], name[last+dot+1:]
}

// A Closure is the name of a Go function literal, taken apart.
//
// Inlining renames closures. When Add is inlined into main.publish, the closure
// "search.(*Index).Add.func1" becomes "main.publish.(*Index).Add.func3": see [Closure.IsCopyOf].
type Closure struct {
	Prefix string // all before its number: "search.(*Index).Add"
	Owner  string // the last name of the function that it is written in: "Add"
}

// GoClosure takes a name apart, if it is that of a closure.
func GoClosure(name string) (c Closure, ok bool) {
	prefix := name
	for {
		unnumbered := strings.TrimRight(prefix, "0123456789")
		if unnumbered == prefix {
			break
		}
		rest, marked := cutAnySuffix(unnumbered, ".func", "-range", ".gowrap", ".deferwrap")
		if !marked && !strings.HasSuffix(unnumbered, ".") { // a closure in a closure has only a number
			break
		}
		ok = ok || marked
		prefix = strings.TrimSuffix(rest, ".")
	}
	// So has one that was inlined into a closure, as in "main.f.func1.g.2".
	if !ok && (prefix == name || !withinClosure.MatchString(prefix)) {
		return Closure{}, false
	}
	plain := WithoutTypeArguments(prefix)
	return Closure{Prefix: prefix, Owner: plain[strings.LastIndexByte(plain, '.')+1:]}, true
}

// IsCopyOf reports whether two closures may be one literal, of which inlining has renamed either or both.
//
// Such a name lists the inlined calls that lead to the literal, so one list must end in the other.
// A renamed receiver or function is in only one of them. Equal lists in one package differ only
// in their numbers, and there another number is another closure.
func (c Closure) IsCopyOf(other Closure) bool {
	a, b := c.path(), other.path()
	if len(a) > len(b) {
		a, b = b, a
	}
	return len(a) < len(b) && slices.Equal(a, b[len(b)-len(a):])
}

// path returns the names of the functions in the prefix, without package and closures' numbers.
func (c Closure) path() []string {
	_, rest := SplitGo(c.Prefix)
	var path []string
	for _, step := range GoSteps(rest) {
		if step, _, _ = strings.Cut(step, "-range"); !numberedStep.MatchString(step) {
			path = append(path, step)
		}
	}
	return path
}

var numberedStep = regexp.MustCompile(`^(func|gowrap|deferwrap)?\d+$`)

// GoSteps splits what follows the package in a Go name at its dots. A pointer receiver stays with its
// method, so "run.(*T[a.B]).Add.func1" gives "run", "(*T[a.B]).Add" and "func1".
func GoSteps(rest string) (steps []string) {
	start, depth := 0, 0
	for i := range len(rest) {
		switch c := rest[i]; {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case c == '.' && depth == 0 && !strings.HasSuffix(rest[:i], ")"):
			steps = append(steps, rest[start:i])
			start = i + 1
		}
	}
	return append(steps, rest[start:])
}

var withinClosure = regexp.MustCompile(`(\.func|-range|\.gowrap|\.deferwrap)\d+\.`)

func cutAnySuffix(s string, suffixes ...string) (string, bool) {
	for _, suffix := range suffixes {
		if rest, ok := strings.CutSuffix(s, suffix); ok {
			return rest, true
		}
	}
	return s, false
}

// WithoutTypeArguments drops all that a Go name has in square brackets.
func WithoutTypeArguments(name string) string {
	if !strings.Contains(name, "[") {
		return name
	}
	plain := make([]byte, 0, len(name))
	depth := 0
	for i := range len(name) {
		switch c := name[i]; {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case depth == 0:
			plain = append(plain, c)
		}
	}
	return string(plain)
}

// GoProfileKey is the key of a function in a Go profile. The closures of functions with one
// name share the key "NAME.func", since the profile of another build names them otherwise.
func GoProfileKey(name string) string {
	if c, ok := GoClosure(name); ok {
		name = c.Owner + ".func"
	}
	return Go.Key(name)
}
