package docs_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/tracer"
)

// A recipe runs as it stands. Then its build is broken, and the same check must fail.
type recipe struct {
	page     string
	sections []string
	source   string
	tools    string
	// breakage runs in the recipe's shell, and the failure must match want.
	breakage, want string
}

const libraryIsNamed = `(?m)^Likely cause: In libpack\.so`

var recipes = []recipe{
	{
		"../README.md", []string{"A first gate for C"}, "../fixtures/src", "clang llvm-profdata",
		`clang -O2 -fPIC -shared lz.c huffman.c -o libpack.so`, libraryIsNamed,
	},
	{
		"recipes.md", []string{"CMake with CTest"}, "../fixtures/src", "clang llvm-profdata cmake ctest make",
		`echo 'target_compile_options(pack PRIVATE -fno-profile-use)' >>CMakeLists.txt; cmake --build build`, libraryIsNamed,
	},
	{
		"recipes.md", []string{"cargo"}, "testdata/cargo", "cargo llvm-profdata",
		`cargo build --release --target $target`, `The run .* more .* in scan::`,
	},
	{
		"recipes.md", []string{"GCC with Make"}, "../fixtures/src", "gcc make",
		`rm lz.o huffman.o; make CC=gcc CFLAGS="-O2 -g"`, libraryIsNamed,
	},
	{
		"recipes.md", []string{"ThinLTO followed by BOLT", "A profile refreshed weekly"}, "../fixtures/src", "clang ld.lld llvm-profdata llvm-bolt",
		`cp app-pgo app`, `(?m)^Likely cause: .*BOLT`,
	},
}

func TestRecipes(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() || !tracer.Available() {
		t.Skip("needs the go command, the tracer, and a few seconds")
	}
	bin := t.TempDir()
	out, err := exec.Command("go", "build", "-o", bin, "../cmd/pgogate").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, r := range recipes {
		t.Run(r.sections[0], func(t *testing.T) {
			t.Parallel()
			r.requireTools(t)
			commands := r.commands(t)
			check := regexp.MustCompile(`(?m)^pgogate check app\.golden -- [^#\n]*`).FindString(commands)
			require.NotEmpty(t, check)

			script := exec.Command("bash", "-ec", commands+r.breakage+"\necho broken; "+check+` || echo "status $?"`)
			script.Dir = t.TempDir()
			script.Env = append(script.Environ(), "GITHUB_ACTIONS=", "PATH="+bin+":"+os.Getenv("PATH"))
			require.NoError(t, os.CopyFS(script.Dir, os.DirFS(r.source)))
			out, err := script.CombinedOutput()
			require.NoError(t, err, "%s", out)
			healthy, broken, _ := strings.Cut(string(out), "\nbroken\n")
			assert.Contains(t, healthy, "PASS  app.golden")
			assert.NotContains(t, healthy, "pgogate: warning")
			assert.Contains(t, broken, "\nstatus 1\n")
			assert.Regexp(t, r.want, broken)
		})
	}
}

func (r recipe) requireTools(t *testing.T) {
	for tool := range strings.FieldsSeq("bash " + r.tools) {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip("needs ", tool)
		}
	}
	if strings.Contains(r.tools, "cargo") {
		major := regexp.MustCompile(`LLVM version:? (\d+)`)
		rustc, _ := exec.Command("rustc", "-vV").Output()
		profdata, _ := exec.Command("llvm-profdata", "--version").Output()
		if ours, theirs := major.FindSubmatch(rustc), major.FindSubmatch(profdata); ours == nil || theirs == nil || string(ours[1]) != string(theirs[1]) {
			t.Skip("needs the llvm-profdata of rustc's LLVM")
		}
	}
}

// commands returns the shell blocks of the recipe's sections.
func (r recipe) commands(t *testing.T) (script string) {
	for _, heading := range r.sections {
		_, section, found := strings.Cut(read(t, r.page), "\n## "+heading+"\n")
		require.True(t, found, heading)
		section, _, _ = strings.Cut(section, "\n## ")
		script += strings.Join(blocks(section, "sh"), "")
	}
	return script
}
