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
		"main.part.0":                 "main",
		"main.cold.1":                 "main",
		"app/[id/a.c;f.cold":          "f",
		"runtime.memmove.abi0":        "runtime.memmove",
		"a.rs;<[u8; 4] as T>::run":    "<[u8; 4] as T>::run",
		"_ZN3foo3barEv.isra.0":        "_ZN3foo3barEv",

		"_ZN9wordcount5tally17h0123456789abcdefE.llvm.77": "wordcount::tally",
		"_RNvCs1234_9wordcount5tally":                     "wordcount::tally",
		"_ZN13a..cold..Type1f17h0123456789abcdefE":        "a::cold::Type::f",
	} {
		assert.Equal(t, want, Key(name), name)
		assert.Equal(t, want, Key(want), "the key of the key of %s", name)
	}
}

func TestKeyKeepsWhatOnlyLooksLikeASuffixOrAPath(t *testing.T) {
	for _, name := range []string{
		"main.warm",
		"main.cold",
		"main.part.func1",
		"example.com/cache.(*Pool).warm",
		"go.llvm.org/bindings.Parse",
		"main.F[go.shape.struct { a int; b int }]",
		`main.F[go.shape.struct { A int "json:\"a\"" }]`,
		"type:.eq.main.T",
		"<[u8; 4] as foo::Bar>::run",
	} {
		assert.Equal(t, name, Key(name))
		assert.Equal(t, name, Display(name))
	}
}

func TestAKnownLanguageSettlesAnAmbiguousName(t *testing.T) {
	assert.Equal(t, "main", C.Key("main.cold"))
	assert.Equal(t, "sort.cold", Go.Key("sort.cold"))
}

func TestBaseNameSurvivesUniqueNames(t *testing.T) {
	for name, want := range map[string]string{
		"lz.c;find_match":                   "find_match",
		"_ZL10find_matchPKhm.__uniq.123456": "find_match",
		"_ZL10find_matchPKhm":               "find_match",
		"_Z10find_matchPKhm":                "_Z10find_matchPKhm",
		"_ZL99short":                        "_ZL99short",
	} {
		assert.Equal(t, want, BaseName(name), name)
	}
}

func TestProfiledKeepsOnlyTheUniqueSuffix(t *testing.T) {
	assert.Equal(t, "f", Profiled("f.llvm.7.cold"))
	assert.Equal(t, "_ZL1fv.__uniq.12", Profiled("_ZL1fv.__uniq.12.llvm.7"))
}

func TestLongNamesAreCutButStayDistinct(t *testing.T) {
	long := strings.Repeat("é", 20_000)
	assert.Less(t, len(Key(long)), 200)
	assert.NotEqual(t, Key(long+"a"), Key(long+"b"))
	assert.Equal(t, strings.Repeat("é", 80)+"…", Display(long))
}

func TestDisplay(t *testing.T) {
	for name, want := range map[string]string{
		"a.cpp;_ZN3foo3barEv":                   "foo::bar",
		"find_match.llvm.12863971":              "find_match",
		"_ZL4scanPKc.__uniq.123.llvm.456":       "scan",
		"_ZNSt6vectorIiSaIiEE9push_backERKi":    "std::vector::push_back",
		"_ZN3app5parse17h0123456789abcdefE":     "app::parse",
		"example.com/llvm.(*Parser).part.func1": "example.com/llvm.(*Parser).part.func1",
	} {
		assert.Equal(t, want, Display(name))
	}
	assert.Equal(t, "foo::bar()", Whole("a.cpp;_ZN3foo3barEv"))
}

func TestDistinctAddsOnlyWhatTellsNamesApart(t *testing.T) {
	assert.Equal(t, []string{"f(int)", "g", "f(double)", "g"}, Distinct([]string{"_Z1fi", "_Z1gi", "_Z1fd", "_Z1gi"}))
	assert.Equal(t, []string{"Box<int>::get()", "Box<char>::get()"}, Distinct([]string{"_ZN3BoxIiE3getEv", "_ZN3BoxIcE3getEv"}))
	assert.Equal(t, []string{"f.llvm.1", "f.llvm.2"}, Distinct([]string{"f.llvm.1", "f.llvm.2"}))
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
