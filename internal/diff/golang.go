package diff

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/measure/golang"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// GoBuilds compares what Go's compiler made of a profile's hot calls in two binaries. It runs neither,
// so its result has no totals and no breakdowns.
func GoBuilds(was, is string, profdata []string) (*Result, error) {
	var sides [2]*load.Loaded
	var snapshots [2]*snapshot.Snapshot
	for i, binary := range []string{was, is} {
		var binaries load.Binaries
		defer binaries.Close()
		var err error
		if sides[i], err = load.All(api.Inputs{Binary: binary, Profdata: profdata}, &binaries); err != nil {
			return nil, err
		}
		if sides[i].Go == nil {
			return nil, fileio.Errorf(profdata[0], "found %s, want a Go profile", sides[i].Profdata.Level).Hint("other compilers' builds are compared without --profdata")
		}
		if snapshots[i], err = measure.New(sides[i]).Snapshot(nil, []metric.Family{metric.Build}); err != nil {
			return nil, err
		}
	}
	return &Result{
		Old: was, New: is, Facts: factsThatDiffer(snapshots[0], snapshots[1]), Warnings: sides[0].ProfdataWarnings,
		Go: golang.Compare(sides[0].Profdata, sides[0].Go, sides[1].Go),
	}, nil
}

// GoBuildsByOwnProfile is [GoBuilds] for the profile that one of them was built with. It returns nil
// if neither names one. Nobody asked for that profile, so if it cannot be used there is only a note.
func GoBuildsByOwnProfile(was, is string) *Result {
	path := cmp.Or(goProfileOf(is), goProfileOf(was))
	if path == "" {
		return nil
	}
	r, err := GoBuilds(was, is, []string{path})
	if err != nil {
		return &Result{Notes: []string{"to see what PGO did to the hot calls, pass the profile as --profdata"}}
	}
	r.Notes = append(r.Notes, "the hot calls are those of "+path)
	return r
}

// goProfileOf returns the path of the profile that a Go program says it was built with, or nothing. With
// -trimpath it gives only the file's name, which is then taken to lie beside it.
func goProfileOf(binary string) string {
	var binaries load.Binaries
	defer binaries.Close()
	loaded, err := load.All(api.Inputs{Binary: binary}, &binaries)
	if err != nil || loaded.Binary().GoBuild() == nil {
		return ""
	}
	for _, setting := range loaded.Binary().GoBuild().Settings {
		if setting.Key != "-pgo" {
			continue
		}
		if filepath.IsAbs(setting.Value) {
			return setting.Value
		}
		return filepath.Join(filepath.Dir(binary), setting.Value)
	}
	return ""
}

func hasGoRuntime(b Breakdown) bool {
	return slices.ContainsFunc(b.Funcs, func(f FuncChange) bool { return f.Symbol == "runtime.main" })
}

// runtimeNote sets Go's runtime apart. What its collector and scheduler do depends on timing, and moves
// the total of one program by up to 9% from run to run. The rest repeats to within 0.4%.
func runtimeNote(b Breakdown) string {
	var was, is float64
	for _, f := range b.Funcs {
		if !golang.IsRuntime(f.Symbol) {
			was, is = was+f.Old, is+f.New
		}
	}
	currency, _ := snapshot.CurrencyOf(b.Metric)
	return fmt.Sprintf("the work of Go's collector and scheduler differs from run to run; outside the runtime, the %s go from %s to %s (%s)",
		currency.Noun, text.Count(was), text.Count(is), text.Signed(metric.Ratio(is-was, was), text.Percent))
}
