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
