package lazy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRegexpCompilesOnceAndOnlyOnUse(t *testing.T) {
	digits := Regexp(`\d+`)
	assert.Equal(t, "22", digits().FindString("clang 22"))
	assert.Same(t, digits(), digits())

	malformed := Regexp(`(`)
	assert.Panics(t, func() { malformed() })
}
