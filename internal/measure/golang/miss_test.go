package golang

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShortNames(t *testing.T) {
	for name, want := range map[string]string{
		"net/http.(*Server).Serve": "http.(*Server).Serve",
		"example.com/yaml/v3.Load": "yaml.Load",
		"aeshashbody":              "aeshashbody",
	} {
		assert.Equal(t, want, Short(name))
	}
}

func TestIsUsersInstance(t *testing.T) {
	for name, want := range map[string]bool{
		"slices.Sort[go.shape.[]int,go.shape.int]":                                    true,
		"slices.pdqsortCmpFunc[go.shape.struct { At time.Time; main.id int }]":        true,
		"slices.pdqsortCmpFunc[go.shape.struct { example.com/app/core.id int }]":      true,
		"slices.pdqsortCmpFunc[go.shape.struct { net/http.key string }]":              false,
		"internal/sync.(*HashTrieMap[go.shape.interface {},go.shape.struct {}]).Load": false,
		"sort.Ints": false,
	} {
		assert.Equal(t, want, isUsersInstance(name), name)
	}
}

func TestNearestInstance(t *testing.T) {
	item, event := "main.put[go.shape.struct { main.id int; main.seen bool }]", "main.put[go.shape.struct { main.when int32 }]"
	assert.Equal(t, item, nearest("main.put[go.shape.struct { main.id int }]", []string{item, event}))
	assert.Equal(t, event, nearest("main.put[go.shape.struct { main.when int64 }]", []string{item, event}))
}
