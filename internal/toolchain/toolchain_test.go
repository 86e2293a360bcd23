package toolchain

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAdviceFitsTheCompiler(t *testing.T) {
	for compilers, want := range map[string]string{
		"":                           "-fbasic-block-address-map",
		"clang 22.1.8":               "-fbasic-block-address-map",
		"clang 18.1.3":               "-fbasic-block-sections=labels",
		"clang 14.0.6":               "clang 14 records none",
		"clang 14.0.6, clang 19.1.7": "-fbasic-block-address-map",
		"clang 22.1.8, rustc 1.95.0": "-Cllvm-args",
		"GCC 12.2.0":                 "GCC records none",
	} {
		assert.Contains(t, Of(compilers).Probabilities, want, compilers)
	}
}
