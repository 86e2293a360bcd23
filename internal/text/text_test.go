package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPrintable(t *testing.T) {
	for in, want := range map[string]string{
		"std::map<é>": "std::map<é>",
		"a\x1b[2J\nb": `a\x1b[2J\nb`,
		"\xff\u202e":  `\xff\u202e`,
		"::error::x":  `\x3a:error::x`,
		"a##[error]":  `a##\x5berror]`,
	} {
		assert.Equal(t, want, Printable(in))
		assert.Equal(t, " "+want, Printable(" "+in))
	}
}

func TestShell(t *testing.T) {
	assert.Equal(t, `pgogate 'my file' '' 'it'\''s' '$(x)' --a=é/b`, Shell("pgogate", "my file", "", "it's", "$(x)", "--a=é/b"))
}

func TestWording(t *testing.T) {
	assert.Equal(t, []string{"0%", "0.16%", "32.8%", "99.95%", "100%"}, []string{Percent(0), Percent(0.0016), Percent(0.328), Percent(0.9995), Percent(1)})
	assert.Equal(t, []string{"<0.01%", ">99.99%"}, []string{Percent(1e-9), Percent(1 - 1e-9)})
	assert.Equal(t, "1 jump, 2 jumps", Plural(1, "jump")+", "+Plural(2, "jump"))
	assert.Equal(t, "a and b", List([]string{"a", "b"}))
	assert.Equal(t, "a, b, c, d, e and 2 more", List([]string{"a", "b", "c", "d", "e", "f", "g"}))
}
