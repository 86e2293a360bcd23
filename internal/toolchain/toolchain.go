// Package toolchain words advice for the compiler that built a binary.
package toolchain

import (
	"strconv"
	"strings"
)

// A Toolchain is a compiler, by the words that advice needs.
type Toolchain struct {
	// UseFlag gives the compiler an instrumentation profile, and GenerateFlag makes one.
	UseFlag, GenerateFlag string
	SampleFlag            string // gives it a sample profile
	// Probabilities says how to make the compiler record its probabilities and entry counts, or why it cannot.
	Probabilities string
	// Evidence says how to make the binary show whether a profile was applied, in the cheapest way.
	Evidence string
}

const (
	analyses = "-pgo-analysis-map=func-entry-count,bb-freq,br-prob"

	// clang records probabilities from firstWithMap on, and has a flag of their own for them from the next version.
	firstWithMap = 18
)

// Of returns the toolchain of a binary with these compilers, as in "clang 22.1.8". Rust
// comes first, since a Rust program may hold C. For none it returns that of a current clang.
func Of(compilers string) Toolchain {
	c := Toolchain{UseFlag: "-fprofile-use", GenerateFlag: "-fprofile-generate", SampleFlag: "-fprofile-sample-use"}
	c.Evidence = "compile with `-g -grecord-command-line`, or with `-frecord-command-line`, neither of which changes the code"
	if compilers == "" {
		c.Evidence = "compile with `-g`, and with clang also `-grecord-command-line`, neither of which changes the code"
	}
	switch version := clangVersion(compilers); {
	case strings.Contains(compilers, "rustc"):
		return Toolchain{
			UseFlag: "-Cprofile-use", GenerateFlag: "-Cprofile-generate", SampleFlag: "-Zprofile-sample-use",
			Probabilities: "pass rustc `-Cllvm-args=-basic-block-address-map -Cllvm-args=" + analyses + "`",
			Evidence:      "pass rustc `-Cllvm-args=-basic-block-address-map -Cllvm-args=-pgo-analysis-map=func-entry-count`",
		}
	case strings.HasPrefix(compilers, "Go "):
		return Toolchain{
			Probabilities: "Go records none; give its default.pgo as --profdata to judge the profile itself",
			Evidence:      "build it with the go command, which records its settings",
		}
	case strings.HasPrefix(compilers, "GCC"):
		c.SampleFlag = "-fauto-profile"
		c.Evidence = "compile with `-g` or `-frecord-gcc-switches`, neither of which changes the code"
		c.Probabilities = "GCC records none; give its .gcda files as --profdata to judge the profile itself"
	case version > 0 && version < firstWithMap:
		c.Probabilities = "clang " + strconv.Itoa(version) + " records none; clang 18 and later do"
	case version == firstWithMap:
		c.Probabilities = "compile with `-fbasic-block-sections=labels -mllvm " + analyses + "`"
	default:
		c.Probabilities = "compile with `-fbasic-block-address-map -mllvm " + analyses + "`; " +
			"with LTO, link with `-Wl,--lto-basic-block-address-map -Xlinker -mllvm -Xlinker " + analyses + "`"
	}
	return c
}

// clangVersion returns the major version of the newest clang, or 0.
func clangVersion(compilers string) (newest int) {
	for compiler := range strings.SplitSeq(compilers, ", ") {
		number, isClang := strings.CutPrefix(compiler, "clang ")
		if !isClang {
			continue
		}
		major, _, _ := strings.Cut(number, ".")
		version, _ := strconv.Atoi(major) // one too large to parse counts as the largest
		newest = max(newest, version)
	}
	return newest
}
