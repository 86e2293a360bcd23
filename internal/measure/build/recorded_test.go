package build

import (
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/snapshot"
)

func TestAGoldenKeepsOnlyFlagsThatShapeCodeAndNoPath(t *testing.T) {
	command := "/usr/bin/clang -O2 -g -Wall -D TOKEN=secret -I /home/me/include -march=x86-64-v3 -fprofile-use=app.profdata " +
		"-ffile-prefix-map=/home/me=. -frandom-seed=12 -fsanitize-ignorelist=/home/me/list -fdiagnostics-color -mllvm -fast-isel -mllvm -inline-threshold=5 -c a.c -O2"
	assert.Equal(t, "-O2 -fast-isel -fprofile-use -fsanitize-ignorelist -inline-threshold=5 -march=x86-64-v3", shapingFlags(strings.Fields(command)))
	assert.Equal(t, snapshot.NoFlags, shapingFlags([]string{"-g"}))
	assert.Empty(t, shapingFlags(nil))
}

func TestBoltOptionsAreTheSameHoweverTheyAreSpelled(t *testing.T) {
	const want = "--reorder-blocks=ext-tsp --split-functions"
	assert.Equal(t, want, boltOptions(strings.Fields("llvm-bolt app -o out --data app.fdata --reorder-blocks=ext-tsp --split-functions")))
	assert.Equal(t, want, boltOptions(strings.Fields("/opt/llvm-bolt -split-functions in -data=/tmp/x -reorder-blocks ext-tsp -dyno-stats -o=b")))
}

func TestGoFlagsNameTheTargetCPU(t *testing.T) {
	info := &debug.BuildInfo{Settings: []debug.BuildSetting{
		{Key: "-gcflags", Value: "all=-N -l"}, {Key: "-ldflags", Value: "-X main.key=secret"}, {Key: "GOAMD64", Value: "v3"}, {Key: "vcs.revision", Value: "abc"},
	}}
	assert.Equal(t, "-gcflags=all=-N,-l GOAMD64=v3", goFlags(info))
}

func TestGoFlagsHoldNoPathOfAProfile(t *testing.T) {
	for _, value := range []string{"all=-pgoprofile=/home/me/cpu.pprof -B", "all=-pgoprofile /home/me/cpu.pprof -B"} {
		info := &debug.BuildInfo{Settings: []debug.BuildSetting{{Key: "-gcflags", Value: value}}}
		assert.Equal(t, "-gcflags=all=-pgoprofile,-B", goFlags(info))
	}
}
