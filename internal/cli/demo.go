package cli

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/fixtures"
	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/tracer"
)

const demoGolden = "pack-exact.golden"

// demoFiles are those of the demo's steps, and then those of the manual's examples.
var demoFiles = []string{
	demoGolden, "pack", "pack.preagg", "pack-nopgo", "pack-nopgo.preagg", "pack-stale", "pack-stale.preagg",
	"pack.golden", "pack.pin", "pack-stale.pin", "pack.profdata", "pack.fdata", "pack.sampled.preagg",
	"pack-moved", "pack-unplaced", "pack-unplaced.pin", "pack-better", "pack-better.pin",
	"app", "libpack.so", "nopgo/app", "nopgo/libpack.so",
}

// fixtureFor returns the name of the fixture that one of the demo's files is.
func fixtureFor(file string) string {
	if file == "nopgo/libpack.so" {
		return "libpack-nopgo.so"
	}
	return path.Base(file)
}

var demoChecks = []struct {
	story    string
	flags    string
	override api.Inputs
	want     api.Verdict
}{
	{
		story: demoGolden + " remembers what that run cost, and how well the compiler predicted it.",
		want:  api.Pass,
	},
	{
		story:    "Now a hot function has been edited, and built with the old profile. The program still\nworks and the build still succeeds.",
		flags:    " --binary pack-stale --trace pack-stale.preagg",
		override: api.Inputs{Binary: "pack-stale", Traces: []string{"pack-stale.preagg"}},
		want:     api.Regression,
	},
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Show what an example's PGO gains, and the price of a regression",
		Long: `Demo unpacks a small example and runs the gate on it. With DIR, the files stay there,
and the manual's examples run among them.`,
		Example: "  pgogate demo\n  pgogate demo example",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				return a.demo(args[0])
			}
			dir, err := os.MkdirTemp("", "pgogate-demo")
			if err != nil {
				return err
			}
			defer func() { _ = os.RemoveAll(dir) }()
			if err := a.demo(dir); err != nil {
				return err
			}
			fmt.Fprintln(a.stdout, "To keep these files and try the commands yourself, run `pgogate demo DIR`.")
			return nil
		},
	}
}

func (a *app) demo(dir string) error {
	if err := unpackDemo(dir); err != nil {
		return err
	}
	// From inside the folder, the report shows the paths that a user would type.
	home, err := os.Getwd()
	if err = errors.Join(err, os.Chdir(dir)); err != nil {
		return err
	}
	defer func() { _ = os.Chdir(home) }()

	if err := a.demoGain(); err != nil {
		return err
	}
	for _, step := range demoChecks {
		fmt.Fprintf(a.stdout, "%s\n\n$ pgogate check %s%s\n", step.story, demoGolden, step.flags)
		result, err := gate.Check(demoGolden, api.Options{Override: step.override})
		if err != nil {
			return err
		}
		style := report.TextStyle{Color: a.color}
		if err := style.Write(a.stdout, []*api.Result{result}); err != nil {
			return err
		}
		if err := requireVerdict(result, step.want); err != nil {
			return err
		}
		fmt.Fprintln(a.stdout)
	}
	if err := a.demoProduct(); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, "A check that passes exits with 0, and one that fails with 1, which fails a CI job.")
	return nil
}

// demoProduct gates a program and its library with two commands. It alone runs the example's programs.
func (a *app) demoProduct() error {
	if !tracer.Available() || exec.Command("./app", "text", "1").Run() != nil {
		fmt.Fprint(a.stdout, "The last step, which gates a program and its library, needs x86-64 Linux with glibc 2.34 and ptrace.\n\n")
		return nil
	}
	dir, err := os.MkdirTemp(".", "golden") // in which a user's own app.golden is safe
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	golden := filepath.Join(dir, "app.golden")

	fmt.Fprint(a.stdout, "A product needs two commands. app is the same compressor, with its hot code in a shared library.\n\n"+
		"$ pgogate init app.golden -- ./app text 3\n")
	result, err := gate.Init(golden, api.Inputs{Command: exec.Command("./app", "text", "3")}, api.Strict)
	if err != nil {
		return err
	}
	report.Product(a.stdout, result)

	fmt.Fprint(a.stdout, "\nIn the folder nopgo, the library has lost its profile.\n\n$ pgogate check app.golden -- nopgo/app text 3\n")
	if result, err = gate.Check(golden, api.Options{Override: api.Inputs{Command: exec.Command("nopgo/app", "text", "3")}}); err != nil {
		return err
	}
	result.Golden = "app.golden"
	report.TextStyle{Color: a.color}.Lead(a.stdout, result)
	fmt.Fprint(a.stdout, "...\n\n")
	return requireVerdict(result, api.Regression)
}

func requireVerdict(result *api.Result, want api.Verdict) error {
	if result.Verdict != want {
		return fmt.Errorf("the example's verdict is %s, want %s; please report this as a bug", result.Verdict, want)
	}
	return nil
}

// demoGain compares the example's build with one that had no profile.
func (a *app) demoGain() error {
	fmt.Fprint(a.stdout, "pack is a compressor built with clang's PGO, and pack-nopgo the same without. Each has the\n"+
		"trace of one run. This is what the profile gains:\n\n"+
		"$ pgogate diff pack-nopgo pack --trace pack-nopgo.preagg --trace pack.preagg\n")
	result, err := diff.Builds(diff.Build{Binary: "pack-nopgo", Trace: "pack-nopgo.preagg"}, diff.Build{Binary: "pack", Trace: "pack.preagg"}, nil)
	if err != nil {
		return err
	}
	write, err := report.LookupDiff("text")
	if err != nil {
		return err
	}
	defer fmt.Fprintln(a.stdout)
	return write(a.stdout, result)
}

// unpackDemo never replaces a file that holds something else.
func unpackDemo(dir string) error {
	for _, name := range demoFiles {
		ours, _ := fs.ReadFile(fixtures.FS, fixtureFor(name))
		if theirs, err := os.ReadFile(filepath.Join(dir, name)); err == nil && !bytes.Equal(ours, theirs) {
			return fmt.Errorf("%s exists and differs from the example's; choose a new folder", filepath.Join(dir, name))
		}
	}
	for _, name := range demoFiles {
		file := filepath.Join(dir, name)
		content, _ := fs.ReadFile(fixtures.FS, fixtureFor(name))
		mode := fs.FileMode(0o644)
		if bytes.HasPrefix(content, []byte(elf.ELFMAG)) {
			mode = 0o755
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, mode)); err != nil {
			return err
		}
	}
	return nil
}
