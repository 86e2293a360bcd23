package follow_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/follow"
)

// TestMain keeps the copies of profiles out of the user's cache.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "follow")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		if err := os.Setenv(variable, home); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// A frame in a test is NAME+OFFSET, or NAME@FILE:START+OFFSET where its place matters.
var framePattern = regexp.MustCompile(`^(.*?)(?:@(\S+):(\d+))?(?:\+(\d+))?$`)

// writeProfile writes a profile with a sample for each line, whose frames go from the outermost to the innermost.
func writeProfile(t testing.TB, path, stacks string) {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}}
	functions := map[string]*profile.Function{}
	for stack := range strings.Lines(stacks) {
		sample := &profile.Sample{Value: []int64{10}}
		for _, frame := range slices.Backward(strings.Split(strings.TrimSpace(stack), " > ")) {
			parts := framePattern.FindStringSubmatch(frame)
			name := parts[1]
			if functions[name] == nil {
				functions[name] = &profile.Function{ID: uint64(len(functions) + 1), Name: name, Filename: name + "/unknown.go", StartLine: 1000}
				p.Function = append(p.Function, functions[name])
			}
			if start, err := strconv.Atoi(parts[3]); err == nil {
				functions[name].Filename, functions[name].StartLine = parts[2], int64(start)
			}
			offset, _ := strconv.Atoi(parts[4])
			id := uint64(len(p.Location) + 1)
			p.Location = append(p.Location, &profile.Location{ID: id, Address: id, Line: []profile.Line{{Function: functions[name], Line: int64(offset)}}})
			sample.Location = append(sample.Location, p.Location[id-1])
		}
		p.Sample = append(p.Sample, sample)
	}
	for _, location := range p.Location {
		location.Line[0].Line += location.Line[0].Function.StartLine
	}
	var content bytes.Buffer
	require.NoError(t, p.Write(&content))
	require.NoError(t, os.WriteFile(path, content.Bytes(), 0o600))
}

// readStacks is the reverse of writeProfile, without places. It also checks that no weight has changed.
func readStacks(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	p, err := profile.ParseData(content)
	require.NoError(t, err)
	var stacks strings.Builder
	for _, sample := range p.Sample {
		assert.Equal(t, []int64{10}, sample.Value)
		var frames []string
		for _, location := range slices.Backward(sample.Location) {
			for _, line := range slices.Backward(location.Line) {
				frames = append(frames, strings.TrimSuffix(fmt.Sprint(line.Function.Name, "+", line.Line-line.Function.StartLine), "+0"))
			}
		}
		fmt.Fprintln(&stacks, strings.Join(frames, " > "))
	}
	return stacks.String()
}

func writeFile(t testing.TB, path, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// Each archive in testdata holds the folders old and new, and a profile's stacks as recorded and as followed.
func TestEdits(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			require.NoError(t, err)
			dir := t.TempDir()
			old, path := filepath.Join(dir, "old"), filepath.Join(dir, "new", "default.pgo")
			files := map[string]string{"old/go.mod": "module example.com/app\n", "new/go.mod": "module example.com/app\n"}
			for _, file := range archive.Files {
				files[file.Name] = string(file.Data)
			}
			for name, content := range files {
				writeFile(t, filepath.Join(dir, name), content)
			}

			writeProfile(t, path, files["recorded"])
			result, err := follow.Profile(path, old)
			require.NoError(t, err)
			assert.Equal(t, files["followed"], readStacks(t, path))
			var left string
			for _, note := range result.Left {
				left += note.Subject + ": " + note.What + "\n"
			}
			assert.Equal(t, files["left"], left)
			assert.Equal(t, left == "", result.After == 1)
			assert.Equal(t, result.Written, result.Before < result.After)

			again, err := follow.Profile(path, old)
			require.NoError(t, err)
			assert.False(t, again.Written, "a second run")

			// A fresh recording has no stamp, so only its lines show that it fits the new source.
			if left == "" && files["fresh"] == "" {
				files["fresh"] = files["followed"]
			}
			if files["fresh"] != "" {
				writeProfile(t, path, files["fresh"])
				again, err = follow.Profile(path, old)
				require.NoError(t, err)
				assert.False(t, again.Written, "a fresh recording became\n%s", readStacks(t, path))
			}
		})
	}
}

// No commit holds the source between the two edits, nor the profile as it was recorded.
func TestASecondEditIsFollowedWithoutGit(t *testing.T) {
	dir := t.TempDir()
	old, path := filepath.Join(dir, "old"), filepath.Join(dir, "new", "default.pgo")
	write := func(side, name, added string) {
		writeFile(t, filepath.Join(dir, side, "go.mod"), "module example.com/app\n")
		writeFile(t, filepath.Join(dir, side, "main.go"), "package main\nfunc a(int)\nfunc "+name+"() {\n"+added+"a(1)\na(2)\n}\n")
	}
	write("old", "work", "")
	write("new", "run", "\n")
	writeProfile(t, path, "main.work+1 > main.a\n")
	_, err := follow.Profile(path, old)
	require.NoError(t, err)
	require.Equal(t, "main.run+2 > main.a\n", readStacks(t, path))

	write("new", "serve", "\n\n\n")
	_, err = follow.Profile(path, old)
	require.NoError(t, err)
	assert.Equal(t, "main.serve+4 > main.a\n", readStacks(t, path))
}

func TestEveryCallOutlastsAddedLines(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "new", "default.pgo")
	fixturetest.Property(t, func(rt *rapid.T) {
		// Few callees make for many equal lines, which only their order tells apart.
		callees := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 12).Draw(rt, "callees")
		additions := rapid.SliceOfN(rapid.SampledFrom([]string{"", "// a()", "n++", "other()", "defer func() {}()"}), 0, 3)
		var old, edited []string
		var recorded, followed string
		for _, callee := range callees {
			old = append(old, callee+"()")
			edited = append(append(edited, additions.Draw(rt, "additions")...), callee+"()")
			recorded += fmt.Sprintf("main.work+%d > main.%s\n", len(old), callee)
			followed += fmt.Sprintf("main.work+%d > main.%s\n", len(edited), callee)
		}
		for side, body := range map[string][]string{"old": old, "new": edited} {
			writeFile(t, filepath.Join(dir, side, "go.mod"), "module example.com/app\n")
			writeFile(t, filepath.Join(dir, side, "main.go"), "package main\nfunc a()\nfunc b()\nfunc c()\nfunc work() {\n"+strings.Join(body, "\n")+"\n}\n")
		}
		writeProfile(t, path, recorded)
		_, err := follow.Profile(path, filepath.Join(dir, "old"))
		require.NoError(rt, err)
		assert.Equal(rt, followed, readStacks(t, path))
	})
}

// BenchmarkLargeModule follows a module that is larger than golangci-lint, with its 357 files and 35,000
// lines. Every function has gained a line, and a tenth have a new name.
func BenchmarkLargeModule(b *testing.B) {
	const packages, files, funcs = 200, 3, 10
	dir := b.TempDir()
	var stacks strings.Builder
	for _, side := range []string{"old", "new"} {
		writeFile(b, filepath.Join(dir, side, "go.mod"), "module example.com/app\n")
		for file := range packages * files {
			code := "package p\n"
			for n := file * funcs; n < (file+1)*funcs; n++ {
				name, comment := fmt.Sprint("f", n), ""
				if side == "old" {
					fmt.Fprintf(&stacks, "example.com/app/p%d.%s+2 > strings.Count\n", file/files, name)
				} else if comment = "// A new line.\n"; n%funcs == 0 {
					name += "Renamed"
				}
				code += fmt.Sprintf("func %s(a%d []string) (sum int) {\n%sfor _, s := range a%[2]d {\nsum += strings.Count(s, \"%[2]d\")\n", name, n, comment)
				code += fmt.Sprintf("if sum > %d {\nreturn limit%[1]d(sum, s)\n}\n}\nreturn sum * weight%[1]d\n}\n\n", n)
			}
			writeFile(b, filepath.Join(dir, side, fmt.Sprint("p", file/files), fmt.Sprint("file", file, ".go")), code)
		}
	}
	path := filepath.Join(dir, "new", "default.pgo")
	for b.Loop() {
		b.StopTimer()
		writeProfile(b, path, stacks.String())
		b.StartTimer()
		result, err := follow.Profile(path, filepath.Join(dir, "old"))
		require.NoError(b, err)
		require.Equal(b, 1.0, result.After)
	}
}
