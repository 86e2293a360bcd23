package lazy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRegexpCompilesOnceAndOnlyOnUse(t *testing.T) {
	digits := Regexp(`\d+`)
	first := digits()
	assert.Equal(t, "22", first.FindString("clang 22"))
	assert.Same(t, first, digits())

	malformed := Regexp(`(`)
	assert.Panics(t, func() { malformed() })
}
