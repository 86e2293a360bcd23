// Package lazy keeps work out of start-up, which every command and every test binary pays for.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles an expression on first use, and panics if that is malformed.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
