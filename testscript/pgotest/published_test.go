package pgotest_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withProxy has the team download from a folder, which publish fills, into a module cache of its own.
func (m team) withProxy() team {
	url := "file:///" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(m.dir, "_proxy")), "/")
	m.env = append(m.env, "GOPROXY="+url, "GONOPROXY=none", "GOSUMDB=off", "GOTOOLCHAIN=local", "GOMODCACHE="+m.TempDir())
	m.Cleanup(func() { m.goCommand(".", []string{"clean", "-modcache"}, true) }) // its files are read-only
	return m
}

// publish adds a version of a module to the team's proxy.
func (m team) publish(name, version string, files map[string]string) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for file, content := range files {
		member, err := w.Create(name + "@" + version + "/" + file)
		require.NoError(m, err)
		_, err = member.Write([]byte(content))
		require.NoError(m, err)
	}
	require.NoError(m, w.Close())
	folder := path.Join("_proxy", name, "@v") + "/"
	m.write(folder+version+".zip", archive.String())
	m.write(folder+version+".mod", files["go.mod"])
	m.write(folder+version+".info", fmt.Sprintf(`{"Version": %q}`, version))
	listed, _ := os.ReadFile(filepath.Join(m.dir, folder, "list")) // there is none at first
	m.write(folder+"list", string(listed)+version+"\n")
}

// release publishes this checkout's pgotest, and with it a pgogate that only says which it is.
func (m team) release(repository, version, goLine string) {
	ours := checkout(m.T)
	entries, err := os.ReadDir(filepath.Join(ours.dir, "gate/pgotest"))
	require.NoError(m, err)
	files := map[string]string{}
	for _, entry := range entries {
		files[entry.Name()] = ours.read("gate/pgotest/" + entry.Name())
	}
	m.publish(repository+"/gate/pgotest", version, files)
	m.publish(repository, version, map[string]string{
		"go.mod":              "module " + rootModule + "\ngo " + goLine + "\n",
		"cmd/pgogate/main.go": fmt.Sprintf("package main\nimport \"os\"\nfunc main() { println(%q); os.Exit(2) }\n", "this is "+repository+"@"+version),
	})
}

// run runs a go command that must work, in the test's module.
func (m team) run(args ...string) string {
	m.Helper()
	return m.goCommand("pgo", args, true)
}

func TestImportingItChangesNoVersion(t *testing.T) {
	const compress = "github.com/klauspost/compress"
	m := newTeam(t).withProxy()
	m.release(rootModule, "v0.9.0", "1.23")
	m.publish(compress, "v1.15.9", map[string]string{"go.mod": "module " + compress + "\n", "compress.go": "package compress\n"})
	m.write("pgo/uses.go", "package pgo\n\nimport _ \""+compress+"\"\n")

	for _, goLine := range []string{"1.23", "1.17"} {
		m.write("pgo/go.mod", "module example.com/pgo\ngo "+goLine+"\nrequire "+compress+" v1.15.9\n")
		m.run("mod", "tidy")
		assert.Equal(t, "module example.com/pgo\n\ngo "+goLine+"\n\nrequire (\n\t"+compress+" v1.15.9\n\t"+module+" v0.9.0\n)\n", m.read("pgo/go.mod"))
		assert.Equal(t, "example.com/pgo\n"+compress+" v1.15.9\n"+module+" v0.9.0\n", m.run("list", "-m", "all"))
	}
}

func TestItRunsTheMatchingVersion(t *testing.T) {
	const fork, pseudoVersion = "example.com/fork", "v0.9.1-0.20260102030405-0123456789ab"
	m := newTeam(t).withProxy()
	m.env = append(m.env, "PGOGATE_UPDATE=1")
	m.release(rootModule, "v0.9.0", "1.23")
	m.release(rootModule, pseudoVersion, "1.23")
	m.release(rootModule, "v0.10.0", "1.999")
	m.release(fork, "v0.8.0", "1.23")
	use := func(version, more string) {
		m.write("pgo/go.mod", "module example.com/pgo\ngo 1.23\nrequire "+module+" "+version+"\n"+more)
		m.run("mod", "tidy")
	}

	use("v0.9.0", "")
	assert.Contains(t, m.test(false, "GOPROXY=off"), "check that GOPROXY can serve them")
	assert.Contains(t, m.test(false), "this is "+rootModule+"@v0.9.0")
	assert.Contains(t, m.goTest([]string{"-trimpath"}, false, "GOPROXY=off"), "this is "+rootModule+"@v0.9.0", "it needs the network only once")

	// A test binary that was built earlier runs with the settings of a build for another system.
	binary := filepath.Join(m.TempDir(), "pgo.test.exe")
	m.run("test", "-vet=off", "-c", "-o", binary)
	assert.Contains(t, m.program("pgo", binary, nil, false, "GOOS=plan9", "GOARCH=amd64"), "this is "+rootModule+"@v0.9.0")

	use("v0.9.0", "replace "+module+" => "+fork+"/gate/pgotest v0.8.0\n")
	assert.Contains(t, m.test(false), "this is "+fork+"@v0.8.0")

	use("v0.10.0", "")
	assert.Regexp(t, `requires go >= 1.999(?s:.*)With GOTOOLCHAIN=auto(?s:.*)set PGOGATE to its path`, m.test(false))

	use(pseudoVersion, "")
	m.run("mod", "vendor")
	assert.Contains(t, m.test(false), "this is "+rootModule+"@"+pseudoVersion)
}

// In earlier releases, the package pgotest was a part of the root module.
func TestTheChangelogsUpgrade(t *testing.T) {
	m := newTeam(t).withProxy()
	m.publish(rootModule, "v0.1.0", map[string]string{"go.mod": "module " + rootModule + "\n", "gate/pgotest/pgotest.go": "package pgotest\n"})
	m.release(rootModule, "v0.9.0", "1.23")
	m.write("pgo/go.mod", "module example.com/pgo\ngo 1.23\nrequire "+rootModule+" v0.1.0\n")
	m.run("mod", "tidy")

	step := "get " + rootModule + "@latest " + module + "@latest"
	require.Contains(t, checkout(t).read("CHANGELOG.md"), "`go "+step+"`")
	m.run(strings.Fields(step)...)
	m.run("mod", "tidy")
	assert.Equal(t, "example.com/pgo\n"+module+" v0.9.0\n", m.run("list", "-m", "all"))
}
