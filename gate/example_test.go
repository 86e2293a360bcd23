package gate_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/pgogate/pgogate/gate"
)

// builds holds a compressor, built well and in several bad ways.
const builds = "../fixtures/data/"

func ExampleMeasure() {
	result, err := gate.Measure(gate.Inputs{Binary: builds + "pack", Traces: []string{builds + "pack.pin"}}, gate.Options{})
	if err != nil {
		log.Fatal(err)
	}
	m, _ := result.Metric("accuracy.match_percent")
	fmt.Printf("%.1f%% of jumps go the predicted way\n", 100*m.Value)
	// Output: 98.4% of jumps go the predicted way
}

func ExampleCheck() {
	stale := gate.Inputs{Binary: builds + "pack-stale", Traces: []string{builds + "pack-stale.pin"}}
	result, err := gate.Check(builds+"pack.golden", gate.Options{Override: stale})
	if err != nil {
		log.Fatal(err) // the inputs could not be judged
	}
	fmt.Println(result.Verdict, result.Causes[0].ID)
	for _, m := range result.Failures() {
		fmt.Printf("%s: %.3f → %.3f, blame %s\n", m.Name, m.Baseline, m.Value, m.Blame[0].Function)
	}
	// Output:
	// regression stale-profile
	// accuracy.prob_diff_error: 0.006 → 0.009, blame find_match
	// accuracy.match_percent: 0.984 → 0.942, blame find_match
	// accuracy.unprofiled_share: 0.000 → 0.328, blame find_match
}

func ExampleUpdate() {
	dir, _ := os.MkdirTemp("", "example")
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "pack.golden")
	if _, err := gate.Init(path, gate.Inputs{Binary: builds + "pack", Traces: []string{builds + "pack.pin"}}, gate.Strict); err != nil {
		panic(err)
	}

	better := gate.Inputs{Binary: builds + "pack-better", Traces: []string{builds + "pack-better.pin"}}
	result, err := gate.Update(path, gate.Options{Override: better, Accept: gate.AcceptImprovements})
	if err != nil {
		panic(err)
	}
	m, _ := result.Metric("accuracy.prob_diff_error")
	fmt.Println(result.Verdict, result.Written, m.Status)
	// Output: pass true updated
}
