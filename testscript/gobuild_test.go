package testscript_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

// building has builds take turns, so that all but the first find the runtime in the cache.
var building sync.Mutex

// goCommands make Go programs:
//
//	tally                                  copy the module testdata/tally here
//	gobuild OUTPUT [NAME=VALUE|FLAG]...    build the current folder for x86-64 Linux
var goCommands = map[string]func(*testscript.TestScript, bool, []string){
	"tally": func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS("testdata/tally")))
	},
	"gobuild": func(ts *testscript.TestScript, _ bool, args []string) {
		isFlag := func(word string) bool { return strings.HasPrefix(word, "-") }
		build := exec.Command("go", "build", "-trimpath", "-o", args[0])
		build.Dir = ts.MkAbs(".")
		build.Env = slices.Concat(os.Environ(), []string{"GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0", "GOWORK=off"})
		for _, word := range args[1:] {
			if isFlag(word) {
				build.Args = append(build.Args, word)
			} else {
				build.Env = append(build.Env, word)
			}
		}
		building.Lock()
		defer building.Unlock()
		if output, err := build.CombinedOutput(); err != nil {
			ts.Fatalf("%v: %s", err, output)
		}
	},
}
