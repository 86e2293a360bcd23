package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/report"
)

type accuracyFlags struct {
	in                 api.Inputs
	csvName, stat, isa string
	noSave             bool
}

func (a *app) accuracyCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "accuracy BINARY TRACE",
		Short: "Compare the compiler's branch probabilities with a trace",
		Long: `Accuracy prints the nine statistics of LLVM's proposed branch_accuracy_data.py, and
writes its CSV of every jump to the working directory.`,
		Example: `  pgogate accuracy server server.pin
  pgogate accuracy server server.pin --no-save --single-stat prob_diff_error`,
		Args: operands("BINARY", "TRACE"),
	}
	var f accuracyFlags
	c.Flags().StringVar(&f.csvName, "csv-name", "", "the CSV `FILE` (default: the binary's name with .branch_data.csv)")
	c.Flags().BoolVar(&f.noSave, "no-save", false, "write no CSV")
	c.Flags().StringVar(&f.stat, "single-stat", "", "print only this `STATISTIC`: "+strings.Join(statNames(), ", "))
	c.Flags().StringVar(&f.isa, "isa", "", "fail unless the binary is for this `ISA`: x86_64, x86_32 or aarch64")
	c.Flags().String("objdump", "", "accepted for the original's sake; no `PROGRAM` is needed")
	binaryFlags(c, &f.in)
	completeWith(c, "single-stat", statNames()...)
	completeWith(c, "isa", "x86_64", "x86_32", "aarch64")
	c.RunE = func(c *cobra.Command, args []string) error {
		if f.stat != "" && !slices.Contains(statNames(), f.stat) {
			return usageError(c, "the statistic is %q, want one of %s", f.stat, strings.Join(statNames(), ", "))
		}
		f.in.Binary = args[0]
		f.in.Traces = args[1:]
		return a.accuracy(f)
	}
	return c
}

func statNames() (names []string) {
	for _, s := range accuracy.Statistics {
		names = append(names, strings.TrimPrefix(s.Metric, "accuracy."))
	}
	return names
}

func (a *app) accuracy(f accuracyFlags) error {
	var binaries load.Binaries
	defer binaries.Close()
	loaded, err := load.All(f.in, &binaries)
	if err != nil {
		return err
	}
	if isa := loaded.Code.Arch.Name(); f.isa != "" && f.isa != isa {
		return fileio.Errorf(f.in.Binary, "found a binary for %s, want %s as --isa says", isa, fileio.Quote(f.isa)).Hint("leave the flag out: the file tells")
	}
	var result *accuracy.Result
	err = parallel.Do(func() (err error) {
		result, err = measure.New(loaded).Accuracy()
		return err
	}, func() error {
		if !f.noSave { // the CSV will need DWARF, which takes longest to read
			loaded.Code.Source(loaded.Run.Jumps[len(loaded.Run.Jumps)/2].Addr)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if result.Missing != nil {
		return fileio.Errorf(f.in.Binary, "%v", result.Missing)
	}
	if !f.noSave {
		name, err := f.csvPath()
		if err != nil {
			return err
		}
		if err := atomicfile.Write(name, func(w io.Writer) error { return report.JumpsCSV(w, loaded.Code, result.Jumps) }); err != nil {
			return err
		}
	}
	for _, warning := range slices.Concat(loaded.TraceWarnings, loaded.Code.SourceWarnings()) {
		a.say("warning", warning)
	}
	a.printStatistics(&result.Score, f.stat)
	return nil
}

// csvPath returns where the CSV goes. The user has not chosen the default name, so under that only an earlier CSV is replaced.
func (f accuracyFlags) csvPath() (string, error) {
	name := filepath.Base(f.in.Binary)
	name = cmp.Or(f.csvName, strings.TrimSuffix(name, filepath.Ext(name))+".branch_data.csv")
	if err := cmp.Or(atomicfile.Distinct([]string{name}, api.Files(f.in)), atomicfile.Replaceable(name)); err != nil {
		return "", err
	}
	if info, err := os.Stat(name); f.csvName == "" && err == nil && info.Size() > 0 && !report.IsJumpsCSV(name) {
		return "", fmt.Errorf("%s: the output would overwrite a file that is no CSV of jumps; pass --csv-name or --no-save", name)
	}
	return name, nil
}

func (a *app) printStatistics(score *accuracy.Score, only string) {
	for i, s := range accuracy.Statistics {
		value := report.PythonFloat(s.Value(score))
		if def, _ := metric.Lookup(s.Metric); def.Unit == metric.Count {
			value = metric.Format(s.Value(score))
		}
		switch only {
		case "":
			fmt.Fprintf(a.stdout, "%s = %s\n", s.Label, value)
		case statNames()[i]:
			fmt.Fprintln(a.stdout, value)
		}
	}
}
