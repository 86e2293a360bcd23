package report_test

import (
	"cmp"
	"context"
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/engine"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/report/chart"
)

// A view is what testdata/probe.html finds in the report.
type view struct {
	Error                 string
	Title                 string
	Requests, Scripts     int
	Overflow              int     // pixels by which the page is wider than a phone
	Background            float64 // luminance
	Contrast              float64 // the least of any text
	Dots, Bars, Cells     int     // that take up room
	Descending, Ascending []float64
	Names                 []string
}

// look opens a report in headless Chromium, inside a page that inspects and clicks it.
func look(t *testing.T, report string, flags ...string) (v view) {
	t.Helper()
	browser, err := exec.LookPath(cmp.Or(os.Getenv("PGOGATE_CHROMIUM"), "chromium"))
	if err != nil {
		t.Skip("needs chromium on the PATH, or its name in PGOGATE_CHROMIUM")
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "report.html"), []byte(report), 0o666))
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	// The browser's helpers may still write here as it ends, which would fail a t.TempDir.
	profile, err := os.MkdirTemp("", "chromium") //nolint:usetesting // see above
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, browser, append(flags,
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir="+profile, "--allow-file-access-from-files", "--dump-dom", filepath.Join(dir, "probe.html"))...).Output()
	require.NoError(t, err)
	found := regexp.MustCompile(`<output>(.+)</output>`).FindSubmatch(dom)
	require.NotNil(t, found, "the probe did not run: %s", dom)
	require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &v))
	require.Empty(t, v.Error)
	return v
}

func TestPageInChromium(t *testing.T) {
	var e engine.Engine
	e.Override = api.Inputs{Binary: fixturetest.Path(t, "pack-stale"), Traces: []string{fixturetest.Path(t, "pack-stale.pin")}}
	e.Inspect = func(r *api.Result, m *measure.Meter, base *baseline.Baseline) {
		charts[r] = chart.Of(m, base.Funcs[metric.Accuracy])
	}
	stale := e.CheckFiles([]string{fixturetest.Path(t, "pack.golden")})[0]
	require.NoError(t, stale.Err)
	const attack = `</title></pre><script>document.title="attacked"</script><img src="x.png">`
	report := write(t, "html", append([]*api.Result{stale, {Golden: "fine.golden", Verdict: api.Pass}}, everywhere(attack)...)...)

	for scheme, setting := range map[string]string{"dark": "0", "light": "1"} {
		t.Run(scheme, func(t *testing.T) {
			v := look(t, report, "--blink-settings=preferredColorScheme="+setting)
			assert.Equal(t, "pgogate: Profile-guided optimisation could not be judged", v.Title)
			assert.Equal(t, 1, v.Scripts)
			assert.Zero(t, v.Requests)
			assert.Zero(t, v.Overflow)
			assert.Equal(t, scheme == "dark", v.Background < 0.5)
			assert.GreaterOrEqual(t, v.Contrast, 4.5, "WCAG's level AA")

			assert.Len(t, charts[stale].Predictions.Points, v.Dots)
			assert.Greater(t, v.Bars, 5)
			assert.Greater(t, v.Cells, 20)

			require.Len(t, v.Ascending, len(charts[stale].Predictions.Jumps))
			assert.True(t, slices.IsSorted(v.Ascending), v.Ascending)
			slices.Reverse(v.Descending)
			assert.Equal(t, v.Ascending, v.Descending)
			assert.Equal(t, "assign_words", v.Names[0])
		})
	}
}
