package gatetest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/fixtures"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

const userTests = `package user

import (
	"flag"
	"testing"

	"github.com/pgogate/pgogate/fixtures"
	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/gate/gatetest"
)

var _ = flag.Bool("update", false, "rewrite goldens")

func TestProfile(t *testing.T)   { gatetest.Check(t, "testdata/pack.golden") }
func TestFolder(t *testing.T)    { gatetest.Check(t, "testdata") }
func TestLaptop(t *testing.T)    { gatetest.Check(t, "testdata/pack.golden", gatetest.SkipMissing()) }
func TestScenarios(t *testing.T) { gatetest.Scripts(t, "testdata") }

func TestSupplied(t *testing.T) {
	dir := t.TempDir()
	if err := fixtures.Unpack(dir, "pack.pin"); err != nil {
		t.Fatal(err)
	}
	gatetest.Check(t, "testdata/new/pack.golden", gatetest.WithInputs(gate.Inputs{Binary: "../build/pack", Traces: []string{dir + "/pack.pin"}}))
}
func TestAudit(t *testing.T)     { gatetest.Audit(t, gate.Inputs{Binary: "../build/pack"}) }
`

// outsideGolden names build output that lies outside the module.
const outsideGolden = `pgogate golden v1
binary ../../build/pack
trace  ../../build/pack.pin
accuracy.match_percent 0.984444 0.002
`

// A module is a user's, which imports gatetest.
type module struct {
	*testing.T
	dir, binary string
}

func newModule(t *testing.T) module {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("needs the go command, and a few seconds")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	m := module{t, filepath.Join(t.TempDir(), "user"), filepath.Join(t.TempDir(), "user.test.exe")}
	ours := module{T: t, dir: root}
	const name = "github.com/pgogate/pgogate"
	m.write("go.mod", strings.Replace(ours.read("go.mod"), name, "example.com/user", 1)+"require "+name+" v0.0.0\nreplace "+name+` => "`+filepath.ToSlash(root)+"\"\n")
	m.write("go.sum", ours.read("go.sum"))
	m.write("user_test.go", userTests)
	out, ok := m.run(nil, "go", "test", "-vet=off", "-c", "-o", m.binary)
	require.True(t, ok, out)
	return m
}

// write also dates the file back, since the go command does not cache results that rest on new files.
func (m module) write(name, content string) {
	path := filepath.Join(m.dir, name)
	require.NoError(m, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(m, os.WriteFile(path, []byte(content), 0o600))
	old := time.Now().Add(-time.Minute)
	require.NoError(m, os.Chtimes(path, old, old))
	require.NoError(m, os.Chtimes(filepath.Dir(path), old, old))
}

func (m module) read(name string) string {
	content, err := os.ReadFile(filepath.Join(m.dir, name))
	require.NoError(m, err)
	return string(content)
}

// build puts a fixture where the golden looks for its inputs.
func (m module) build(name string) {
	m.write("../build/pack", string(fixturetest.Bytes(m, name)))
	m.write("../build/pack.pin", string(fixturetest.Bytes(m, name+".pin")))
}

func (m module) run(env []string, command ...string) (output string, passed bool) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = m.dir, os.Environ()
	for _, name := range []string{"PGOGATE_UPDATE", "CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS_URL", "TEAMCITY_VERSION", "TF_BUILD"} {
		cmd.Env = append(cmd.Env, name+"=")
	}
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

// expect runs one of the user's tests. Its extra words are flags or variables.
func (m module) expect(pass bool, test string, extra ...string) string {
	m.Helper()
	command, env := []string{m.binary, "-test.v", "-test.run", test}, []string(nil)
	for _, word := range extra {
		if strings.HasPrefix(word, "-") {
			command = append(command, word)
		} else {
			env = append(env, word)
		}
	}
	out, passed := m.run(env, command...)
	require.Equal(m, pass, passed, out)
	return out
}

func TestFromAnotherModule(t *testing.T) {
	m := newModule(t)
	for name, test := range map[string]func(module){
		"check": checks, "filters": filters, "missing input": missingInput, "test cache": testCache, "missing golden": missingGolden, "folder in the cache": folderInTheCache,
		"audit": audits, "noise": noise,
		"scenario mistakes": scenarioMistakes, "scenario updates": scenarioUpdates,
	} {
		t.Run(name, func(t *testing.T) {
			m.T = t
			require.NoError(t, os.RemoveAll(filepath.Join(m.dir, "testdata")))
			m.write("testdata/pack.golden", outsideGolden)
			m.build("pack")
			test(m)
		})
	}
}

func audits(m module) {
	assert.Contains(m, m.expect(true, "TestAudit"), "no finding")
	m.build("pack-nopgo")
	assert.Contains(m, m.expect(false, "TestAudit"), "Finding: The profile was not applied at all")
}

func noise(m module) {
	m.build("pack-onebad")
	m.write("testdata/pack.golden", strings.Replace(outsideGolden, "0.984444", "0.99", 1))
	m.expect(false, "TestProfile")
	m.expect(true, "TestProfile", "PGOGATE_UPDATE=noise")
	assert.Regexp(m, `match_percent +0.99 +0.0[1-9]`, m.read("testdata/pack.golden"))
	m.expect(true, "TestProfile")
}

func checks(m module) {
	assert.Contains(m, m.expect(true, "TestFolder"), "--- PASS: TestFolder/pack.golden/accuracy.match_percent")

	m.build("pack-stale")
	out := m.expect(false, "TestProfile")
	assert.Contains(m, out, "--- FAIL: TestProfile/accuracy.match_percent")
	assert.Contains(m, out, "fell from 0.984444 to 0.942228")
	assert.Contains(m, out, "1. find_match")
	assert.Contains(m, out, `PGOGATE_UPDATE=findings go test ./... -run '^TestProfile$'`)
	m.expect(false, "TestProfile/another_metric")
	m.expect(false, "TestProfile", "PGOGATE_UPDATE=improved")
	assert.Equal(m, outsideGolden, m.read("testdata/pack.golden"))

	assert.Contains(m, m.expect(false, "TestProfile", "PGOGATE_UPDATE=1"), "not updated, since this build has a new fault")
	assert.Equal(m, outsideGolden, m.read("testdata/pack.golden"))
	m.expect(true, "TestProfile", "PGOGATE_UPDATE=findings")
	assert.Contains(m, m.read("testdata/pack.golden"), "accuracy.match_percent 0.942228 0.002")

	m.build("pack")
	for _, how := range []string{"-update", "PGOGATE_UPDATE=1"} {
		m.write("testdata/pack.golden", strings.Replace(outsideGolden, "0.984444", "0.999", 1))
		m.expect(true, "TestProfile", how)
		assert.Contains(m, m.read("testdata/pack.golden"), "accuracy.match_percent 0.984444 0.002")
		m.expect(true, "TestProfile")
	}
}

func filters(m module) {
	regressed := strings.Replace(outsideGolden, "0.984444", "0.999", 1)
	m.write("testdata/bad.golden", regressed)
	m.expect(false, "TestFolder")
	m.expect(true, "TestFolder/pack.golden")

	// An update does not reach a golden that the filter leaves out.
	m.expect(true, "TestFolder/pack.golden", "PGOGATE_UPDATE=1")
	assert.Equal(m, regressed, m.read("testdata/bad.golden"))

	// A filter that names no golden neither passes nor accepts a regression.
	assert.Contains(m, m.expect(false, "TestFolder/accuracy.match_percent"), "fell from 0.999")
	m.expect(false, "TestFolder/accuracy.match_percent", "PGOGATE_UPDATE=1")
	assert.Equal(m, regressed, m.read("testdata/bad.golden"))

	assert.Contains(m, m.expect(true, "TestFolder/bad.golden/no_metric", "PGOGATE_UPDATE=1"), "updated testdata")
}

func missingInput(m module) {
	require.NoError(m, os.Remove(filepath.Join(m.dir, "../build/pack")))
	assert.Contains(m, m.expect(false, "TestProfile"), "pack: no such file")
	assert.Contains(m, m.expect(true, "TestLaptop"), "--- SKIP")
	m.expect(false, "TestLaptop", "CI=true")

	require.NoError(m, os.Remove(filepath.Join(m.dir, "testdata/pack.golden")))
	m.expect(false, "TestLaptop")
	m.expect(false, "TestFolder")
	assert.Contains(m, m.expect(false, "TestScenarios"), "found no *.txtar scenario")
}

func missingGolden(m module) {
	assert.Contains(m, m.expect(false, "TestSupplied"), "pack.golden: no such golden; to create it, run:")
	m.expect(false, "TestSupplied", "PGOGATE_UPDATE=improved")
	m.expect(true, "TestSupplied", "-update")
	m.expect(true, "TestSupplied")
	golden := m.read("testdata/new/pack.golden")
	assert.Regexp(m, `(?m)^binary +../../../build/pack$`, golden)
	assert.NotContains(m, golden, "pack.pin", "it lies in a temporary folder")
}

func folderInTheCache(m module) {
	m.write("testdata/pack.golden", "pgogate golden v1\nprofdata ../../raw\nsummary.total_count 4001730 20%\n")
	m.write("../raw/deep/a.profraw", string(fixturetest.Bytes(m, "pack.profraw")))
	old := time.Now().Add(-time.Minute)
	require.NoError(m, os.Chtimes(filepath.Join(m.dir, "../raw"), old, old))
	goTest := func() (string, bool) { return m.run(nil, "go", "test", "-vet=off", "-run", "TestProfile", ".") }
	goTest()
	out, _ := goTest()
	require.Contains(m, out, "(cached)")

	m.write("../raw/deep/a.profraw", "damaged")
	out, passed := goTest()
	assert.False(m, passed, out)
}

func testCache(m module) {
	m.write("testdata/real.txtar", "pgogate check $TESTDATA/pack.golden\n")
	for _, test := range []string{"TestProfile", "TestScenarios"} {
		goTest := func() (string, bool) { return m.run(nil, "go", "test", "-vet=off", "-run", test, ".") }
		m.build("pack")
		goTest()
		out, _ := goTest()
		require.Contains(m, out, "(cached)", "the cache must be in play for this to prove anything")

		m.build("pack-stale")
		out, passed := goTest()
		assert.False(m, passed, out)
	}
}

func scenarioMistakes(m module) {
	const stale = " pack.golden --binary pack-stale --trace pack-stale.pin"
	for step, want := range map[string]string{
		"! pgogate check missing.golden":                "exited with 2 (an error), want 1 (a regression)",
		"regresses accuracy.taken_share missing.golden": "exited with 2 (an error), want 1 (a regression)",
		"regresses accuracy.taken_share" + stale:        "accuracy.taken_share did not regress",
		"pgogate check" + stale:                         "exited with 1 (a regression), want 0 (a pass)",
		"refuses check pack.golden":                     "exited with 0 (a pass), want 2 (an error)",
		"! refuses check pack.golden":                   "without !",
		"fixture nothing":                               `no fixture is named "nothing"`,

		"metric accuracy.taken_share < 0.3 --binary pack --trace pack.pin": "accuracy.taken_share is 0.370976, want < 0.3",
		"metric flow.cfg_gap == 0 --binary pack --trace pack.pin":          "these inputs give no metric flow.cfg_gap",
	} {
		m.write("testdata/s.txtar", "fixture pack.golden pack pack.pin pack-stale pack-stale.pin\n"+step+"\n")
		assert.Contains(m, m.expect(false, "TestScenarios"), want)
		m.expect(false, "TestScenarios", "-update")
	}
}

func scenarioUpdates(m module) {
	const scenario = `fixture pack pack.pin pack-stale pack-stale.pin pack-better pack-better.pin
pgogate check outdated.golden
regresses accuracy.match_percent outdated.golden --binary pack-stale --trace pack-stale.pin
regresses accuracy.match_percent expected.golden
pgogate check $TESTDATA/real/pack.golden
cp pack-better pack
cp pack-better.pin pack.pin
pgogate check outdated.golden
`
	member := func(name, build string) string {
		return "-- " + name + " --\npgogate golden v1\nbinary " + build + "\ntrace " + build + ".pin\naccuracy.match_percent 0.999 0.002\n"
	}
	m.write("testdata/s.txtar", scenario+member("outdated.golden", "pack")+member("expected.golden", "pack-stale"))
	require.NoError(m, fixtures.Unpack(filepath.Join(m.dir, "testdata/real"), "pack", "pack.pin"))
	m.write("testdata/real/pack.golden", strings.Replace(string(fixturetest.Bytes(m, "pack.golden")), "0.370976", "0.200000", 1))

	contradiction := "fixture pack-stale pack-stale.pin\n! pgogate check g.golden\npgogate check g.golden\n" + member("g.golden", "pack-stale")
	m.write("testdata/contradiction.txtar", contradiction)
	m.expect(false, "TestScenarios/contradiction", "-update")
	assert.Equal(m, contradiction, m.read("testdata/contradiction.txtar"))
	require.NoError(m, os.Remove(filepath.Join(m.dir, "testdata/contradiction.txtar")))

	m.expect(false, "TestScenarios")
	m.expect(true, "TestScenarios", "PGOGATE_UPDATE=1")
	m.expect(true, "TestScenarios")
	archive := m.read("testdata/s.txtar")
	assert.Contains(m, archive, "trace pack.pin\naccuracy.match_percent 0.984444 0.002\n", "the first pass updates, and the later one does not")
	assert.True(m, strings.HasSuffix(archive, member("expected.golden", "pack-stale")), "an expected regression is not accepted")
	assert.Regexp(m, `accuracy.match_percent +0.984444 `, m.read("testdata/real/pack.golden"))
}
