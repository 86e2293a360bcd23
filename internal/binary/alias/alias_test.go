package alias_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/binary/alias"
)

func TestSymbol(t *testing.T) {
	for name, want := range map[string]string{
		"f":                            "f",
		"f/1":                          "f",
		"f/file.c/1":                   "f",
		"f.cold/file.cpp/12":           "f.cold",
		"f.llvm.42/ld-temp.o/1":        "f.llvm.42",
		"_ZL1fv/sub/file.cc/1":         "_ZL1fv",
		"_RNvCs1_3app1f/app.1-cgu.0/1": "_RNvCs1_3app1f",
		"net/http.Serve":               "net/http.Serve",
		"net/http.Serve/1":             "net/http.Serve",
		"net/http.Serve/go.go/1":       "net/http.Serve",
	} {
		assert.Equal(t, want, alias.Symbol(name), name)
	}
}
