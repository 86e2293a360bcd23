package symbol

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKeySurvivesARebuild(t *testing.T) {
	for name, want := range map[string]string{
		"find_match":                  "find_match",
		"src/lz.c;find_match":         "find_match",
		"lz.c:find_match":             "find_match",
		"find_match.llvm.1234":        "find_match",
		"find_match.constprop.0.cold": "find_match",
		"main.coldStart":              "main.coldStart",
		"_ZN3foo3barEv.isra.0":        "_ZN3foo3barEv",

		"_ZN9wordcount5tally17h0123456789abcdefE.llvm.77": "wordcount::tally",
		"_RNvCs1234_9wordcount5tally":                     "wordcount::tally",
		"_ZN13a..cold..Type1f17h0123456789abcdefE":        "a::cold::Type::f",
	} {
		assert.Equal(t, want, Key(name), name)
	}
}

func TestLongNamesAreCutButStayDistinct(t *testing.T) {
	long := strings.Repeat("é", 20_000)
	assert.Less(t, len(Key(long)), 200)
	assert.NotEqual(t, Key(long+"a"), Key(long+"b"))
	assert.Equal(t, strings.Repeat("é", 80)+"…", Display(long))
}

func TestDisplay(t *testing.T) {
	assert.Equal(t, "foo::bar()", Display("a.cpp;_ZN3foo3barEv"))
}

func TestParent(t *testing.T) {
	for name, want := range map[string]string{
		"f.cold": "f", "f.cold.1": "f", "f.part.0.cold": "f.part.0", "f.warm": "f", "f.part.0": "", "f": "", ".cold": "", "a..cold..b": "",
	} {
		parent, ok := Parent(name)
		assert.Equal(t, want, parent, name)
		assert.Equal(t, want != "", ok, name)
	}
}
