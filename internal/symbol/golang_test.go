package symbol_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/symbol"
)

func TestSplitGo(t *testing.T) {
	for name, want := range map[string]string{
		"net/http.(*Server).Serve":            "net/http",
		"gopkg.in/yaml%2ev3.Unmarshal":        "gopkg.in/yaml%2ev3",
		"slices.Sort[go.shape.[]example/a.T]": "slices",
		"memeqbody":                           "",
	} {
		pkg, _ := symbol.SplitGo(name)
		assert.Equal(t, want, pkg)
	}
}

func TestGoClosure(t *testing.T) {
	for name, want := range map[string]symbol.Closure{
		"a/b.(*T).Add.func1":              {"a/b.(*T).Add", "Add"},
		"main.publish.(*T).Add.func3":     {"main.publish.(*T).Add", "Add"},
		"main.f.func1.2":                  {"main.f", "f"},
		"main.f.func1.g.2":                {"main.f.func1.g", "g"},
		"main.f-range1-range2":            {"main.f", "f"},
		"main.f.gowrap1":                  {"main.f", "f"},
		"main.f[go.shape.int].deferwrap2": {"main.f[go.shape.int]", "f"},
		"main.init.0":                     {},
		"crypto/sha256.blockAVX2":         {},
		"main.function1":                  {},
	} {
		got, ok := symbol.GoClosure(name)
		assert.Equal(t, want, got, name)
		assert.Equal(t, want.Owner != "", ok, name)
	}
	assert.Equal(t, "Add.func", symbol.GoProfileKey("main.publish.(*T).Add.func3"))
}

func TestAClosureIsACopyOnlyUnderItsWholeName(t *testing.T) {
	original, _ := symbol.GoClosure("a/b.(*T).Add.func1")
	for name, want := range map[string]bool{
		"main.publish.(*T).Add.func3":        true,
		"main.main.func1.publish.(*T).Add.2": true,
		"a/b.(*T).Add.func2":                 false,
		"a/b.(*Renamed).Add.func1":           false,
		"main.publish.(*Renamed).Add.func1":  false,
		"a/v2/b.(*T).Add.func1":              false,
		"a/b.Add.func1":                      false,
	} {
		other, _ := symbol.GoClosure(name)
		assert.Equal(t, want, other.IsCopyOf(original), name)
		assert.Equal(t, want, original.IsCopyOf(other), name)
	}
}
