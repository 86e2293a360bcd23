package testscript_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/gate"
)

// A compiler is a shell's recipe for PGO. Its build command reads $MODE and $OUT.
type compiler struct {
	tools                []string
	generate, merge, use string
}

var (
	gcc   = compiler{[]string{"gcc", "g++"}, "-fprofile-generate=$PWD/profile", "true", "-fprofile-use=$PWD/profile"}
	clang = compiler{
		[]string{"clang-22", "llvm-profdata-22", "ld.lld-22"},
		"-fprofile-generate", "llvm-profdata-22 merge raw -o profile", "-fprofile-use=$PWD/profile",
	}
	frontEnd = compiler{clang.tools, "-fprofile-instr-generate", clang.merge, clang.use}
	coverage = compiler{clang.tools, "-fprofile-generate -mllvm -pgo-block-coverage", clang.merge, clang.use}
	rustc    = compiler{[]string{"rustc", "llvm-profdata-22"}, "-Cprofile-generate", clang.merge, "-Cprofile-use=$PWD/profile"}
)

const (
	addressMap     = " -fbasic-block-address-map -mllvm -pgo-analysis-map=func-entry-count,bb-freq,br-prob"
	rustAddressMap = " -Cllvm-args=-basic-block-address-map -Cllvm-args=-pgo-analysis-map=func-entry-count,bb-freq,br-prob"
	debian         = " -g -O2 -ffile-prefix-map=$PWD=. -fstack-protector-strong -D_FORTIFY_SOURCE=2"
	fedora         = " -g -O2 -flto -ffat-lto-objects -fexceptions -fno-omit-frame-pointer"
)

// pack and calc return the commands that build a program of the fixtures. Objects go to a folder, however it is spelled.
func pack(cc, objects string) string {
	return "mkdir -p obj; for unit in pack lz huffman; do " + cc + " $MODE -w -c $PWD/$unit.c -o " + objects + "$unit.o; done; " + cc + " $MODE -w obj/*.o -o $OUT"
}

func calc(cxx string) string {
	return cxx + " $MODE -w -c calc.cpp -o calc.o; " + cxx + " $MODE -w calc.o -o $OUT"
}

func tree(flags string) string {
	return "rustc --edition 2021 " + flags + rustAddressMap + " $MODE tree.rs -o $OUT"
}

var healthyBuilds = map[string]struct {
	compiler
	build, args string
}{
	"gcc, Debian's flags":         {gcc, pack("gcc"+debian, "obj/"), "text 1"},
	"gcc, Fedora's flags":         {gcc, pack("gcc"+fedora, "obj/./"), "text 1"},
	"gcc, odd object paths":       {gcc, pack("gcc -O2 -g", "obj//"), "text 1"},
	"gcc, no DWARF":               {gcc, pack("gcc -O2", "obj/"), "text 1"},
	"g++, Debian's flags":         {gcc, calc("g++" + debian), "1"},
	"clang, a prefix map":         {clang, pack("clang-22 -O2 -g -fdebug-prefix-map=$PWD=/usr/src/pack"+addressMap, "obj/"), "text 1"},
	"clang, shortened paths":      {clang, pack("clang-22 -O2 -g -mllvm -static-func-strip-dirname-prefix=2"+addressMap, "obj/"), "text 1"},
	"clang, recorded, GNU ld":     {clang, pack("clang-22 -O2 -frecord-command-line -fuse-ld=bfd", "obj/"), "text 1"},
	"clang, recorded, lld":        {clang, pack("clang-22 -O2 -g -grecord-command-line -fuse-ld=lld", "obj/"), "text 1"},
	"clang, coverage only":        {coverage, pack("clang-22 -O2 -g"+addressMap, "obj/"), "text 1"},
	"clang++, the front end's":    {frontEnd, calc("clang++-22 -O3 -g" + addressMap), "1"},
	"rustc, a recursive type":     {rustc, tree("-Copt-level=3 -Cdebuginfo=1"), ""},
	"rustc, LTO, a remapped path": {rustc, tree("-Copt-level=3 -Cdebuginfo=1 -Clto=fat -Ccodegen-units=1 --remap-path-prefix=$PWD=/usr/src"), ""},
}

// A healthy build passes with any of its inputs, and its twin without a profile is never taken for PGO.
func TestAuditOfHealthyBuilds(t *testing.T) {
	for name, tt := range healthyBuilds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := workshop(t, tt.tools)
			tt.train(t, dir, tt.build, tt.args)
			shell(t, dir, "OUT=twin MODE=; "+tt.build)

			for _, profdata := range [][]string{nil, {filepath.Join(dir, "profile")}} {
				result, err := gate.Audit(gate.Inputs{Binary: filepath.Join(dir, "app"), Profdata: profdata}, gate.AuditOptions{})
				require.NoError(t, err, profdata)
				assert.Empty(t, result.Audit.Findings, profdata)

				twin := gate.AuditAll([]string{filepath.Join(dir, "twin")}, gate.Inputs{Profdata: profdata}, gate.AuditOptions{})[0]
				require.NotNil(t, twin.Audit.Build, twin.Err)
				assert.NotEqual(t, gate.Pass, twin.Verdict, profdata)
				assert.NotEqual(t, new(true), twin.Audit.Build.PGO, profdata)
			}
		})
	}
}

// A flag asks for a profile. It takes more to show that the compiler applied one.
func TestAFlagAloneIsNoPGO(t *testing.T) {
	const otherProfile = `printf ':ir\nother\n1\n1\n900\n' >other.proftext; llvm-profdata-22 merge other.proftext -o profile; `
	for name, tt := range map[string]struct {
		compiler
		build string
	}{
		"gcc finds no file":               {gcc, pack("gcc -O2 -g", "obj/")},
		"gcc finds no file, at -O1":       {gcc, pack("gcc -O1 -g", "obj/")},
		"gcc finds no file, with lld":     {compiler{tools: []string{"gcc", "ld.lld"}, use: gcc.use}, pack("gcc -O2 -g -fuse-ld=lld", "obj/")},
		"clang has another program's":     {clang, otherProfile + pack("clang-22 -O2 -g -grecord-command-line -fuse-ld=bfd", "obj/")},
		"clang has another one, with lld": {clang, otherProfile + pack("clang-22 -O2 -g -grecord-command-line -fuse-ld=lld", "obj/")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := workshop(t, tt.tools)
			shell(t, dir, "OUT=app MODE="+tt.use+"; "+tt.build)
			result := gate.AuditAll([]string{filepath.Join(dir, "app")}, gate.Inputs{}, gate.AuditOptions{})[0]
			require.NotNil(t, result.Audit.Build, result.Err)
			assert.NotEqual(t, gate.Pass, result.Verdict)
			assert.NotEqual(t, new(true), result.Audit.Build.PGO)
		})
	}
}

// One file of a program is compiled without the profile, as happens to a static library with rules of its own.
func TestAFileWithoutTheFlagIsFound(t *testing.T) {
	for cc, tools := range map[string]compiler{
		"clang-22 -O2 -g -grecord-command-line": clang,
		"clang-22 -O2 -frecord-command-line":    clang,
		"gcc -O2 -g -flto":                      gcc,
	} {
		t.Run(cc, func(t *testing.T) {
			t.Parallel()
			dir := workshop(t, tools.tools)
			tools.train(t, dir, pack(cc, "obj/"), "text 1")
			shell(t, dir, cc+" -w -c $PWD/lz.c -o obj/lz.o; "+cc+" obj/*.o -o app")
			result := auditWithProfile(dir)
			require.NoError(t, result.Err)
			require.Len(t, result.Audit.Findings, 1)
			assert.True(t, result.Audit.Findings[0].Serious)
			assert.Regexp(t, `not applied to \S*lz\.c:`, result.Audit.Findings[0].Summary)
		})
	}
}

// Where main is the only hot function and all others ran, GCC sets none apart although it applied the profile.
func TestGCCMayPlaceNoFunction(t *testing.T) {
	var source, calls string
	for i := range 14 {
		source += fmt.Sprintf("__attribute__((noinline)) void f%d(void) { sink += %d; }\n", i, i)
		calls += fmt.Sprintf("f%d(); ", i)
	}
	source = "volatile int sink;\n" + source + "int main(void) { " + calls + "for (int i = 0; i < 1000000; i++) sink++; return 0; }\n"
	dir := workshop(t, gcc.tools)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "once.c"), []byte(source), 0o600))
	gcc.train(t, dir, "gcc -O2 -g $MODE -c once.c; gcc $MODE once.o -o $OUT", "")
	result := auditWithProfile(dir)
	require.NotNil(t, result.Audit.Build, result.Err)
	assert.NotEqual(t, new(false), result.Audit.Build.PGO)
	assert.Empty(t, result.Audit.Findings)
}

// Another program's profile can fit main alone, and lld then moves main and its callees to the front.
func TestAProfileThatFitsOnlyMainIsNoPGO(t *testing.T) {
	dir := workshop(t, clang.tools)
	build := pack("clang-22 -O2 -g -grecord-command-line -ffunction-sections -fuse-ld=lld", "obj/")
	clang.train(t, dir, build, "text 1")
	shell(t, dir, "llvm-profdata-22 merge profile --function='^main$' -o main.profdata; OUT=app MODE=-fprofile-use=main.profdata; "+build)
	result := auditWithProfile(dir)
	assert.ErrorContains(t, result.Err, "few of the profile's hot functions are placed as hot")
}

// Without DWARF or the profile, the order of GCC's code does not say what training missed.
func TestWhatTrainingMissedNeedsEvidence(t *testing.T) {
	dir := workshop(t, gcc.tools)
	gcc.train(t, dir, pack("gcc -O2 -frecord-gcc-switches", "obj/"), "text 1")
	shell(t, dir, `nm app | awk '$3 == "main" { print "E cycles"; print "S", $1, 1000 }' >run.preagg`)
	result, err := gate.Audit(gate.Inputs{Binary: filepath.Join(dir, "app"), Profiles: []string{filepath.Join(dir, "run.preagg")}}, gate.AuditOptions{})
	require.NoError(t, err)
	assert.Nil(t, result.Audit.Training)
	assert.Contains(t, result.Audit.Unknown, "what training missed: pass --profdata")
}

func auditWithProfile(dir string) *gate.Result {
	return gate.AuditAll([]string{filepath.Join(dir, "app")}, gate.Inputs{Profdata: []string{filepath.Join(dir, "profile")}}, gate.AuditOptions{})[0]
}

// train builds a program with instrumentation, runs it, and builds it again as app.
func (c compiler) train(t *testing.T, dir, build, args string) {
	shell(t, dir, "OUT=instrumented MODE=\""+c.generate+"\"; "+build)
	shell(t, dir, "LLVM_PROFILE_FILE=raw ./instrumented "+args+"; "+c.merge)
	shell(t, dir, "OUT=app MODE="+c.use+"; "+build)
}

// workshop returns a folder with the sources, or skips the test if it cannot build them.
func workshop(t *testing.T, tools []string) string {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("compiles programs for Linux")
	}
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
	if tools[0] == "rustc" {
		if version, _ := exec.Command("rustc", "-vV").Output(); !strings.Contains(string(version), "LLVM version: 22.") {
			t.Skip("needs a rustc whose profiles llvm-profdata-22 reads")
		}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../fixtures/src")))
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/tree")))
	return dir
}

func shell(t *testing.T, dir, script string) {
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
}
