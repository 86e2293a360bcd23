//go:build linux

// Compare times pgogate beside the LLVM tools that it replaces, on files of your own.
//
//	go run ./tools/compare [-runs N] BINARY PREAGG [PROFDATA...]
//
// Run it from the module's root, with llvm-bolt, perf2bolt and llvm-profdata on the
// PATH. It prints a Markdown table of median wall time and peak memory.
package main

import (
	"bufio"
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A race is one job, as pgogate and as LLVM do it.
type race struct {
	name       string
	ours, peer []string
	until      string // the peer is timed up to the line with this text, if it is set
}

func main() {
	log.SetFlags(0)
	runs := flag.Int("runs", 3, "how often to run each command")
	flag.Parse()
	if flag.NArg() < 2 || *runs < 1 {
		log.Fatal("usage: go run ./tools/compare [-runs N] BINARY PREAGG [PROFDATA...]")
	}
	if err := compare(flag.Arg(0), flag.Arg(1), flag.Args()[2:], *runs); err != nil {
		log.Fatal(err)
	}
}

func compare(binary, profile string, profdata []string, runs int) error {
	dir, err := os.MkdirTemp("", "compare")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	pgogate, fdata := filepath.Join(dir, "pgogate"), filepath.Join(dir, "out.fdata")
	if out, err := exec.Command("go", "build", "-o", pgogate, "./cmd/pgogate").CombinedOutput(); err != nil {
		return fmt.Errorf("building pgogate: %w\n%s", err, out)
	}

	bolt := []string{"llvm-bolt", binary, "--pa", "-p", profile, "-o", os.DevNull}
	races := []race{
		{"quality", []string{pgogate, "quality", binary, profile}, bolt, "profile quality"},
		{"measure", []string{pgogate, "measure", "--binary", binary, "--profile", profile}, bolt, "profile quality"},
		{"convert", []string{pgogate, "convert", binary, profile, "-o", fdata}, []string{"perf2bolt", binary, "--pa", "-p", profile, "-o", fdata}, ""},
	}
	for _, path := range profdata {
		races = append(races, race{"summary " + filepath.Base(path), []string{pgogate, "summary", path}, []string{"llvm-profdata", "show", "--detailed-summary", path}, ""})
	}

	fmt.Println("| command | pgogate | against | its cost | faster | less memory |\n|---|---|---|---|---|---|")
	for _, r := range races {
		ours, err := median(r.ours, "", runs)
		if err != nil {
			return err
		}
		peer, err := median(r.peer, r.until, runs)
		if err != nil {
			return err
		}
		fmt.Printf("| `%s` | %s | %s | %s | %.1fx | %.1fx |\n", r.name, ours, r.peer[0], peer, peer.seconds/ours.seconds, peer.mib/ours.mib)
	}
	return nil
}

type cost struct{ seconds, mib float64 }

func (c cost) String() string { return fmt.Sprintf("%.3g s, %.0f MiB", c.seconds, c.mib) }

func median(command []string, until string, runs int) (cost, error) {
	costs := make([]cost, runs)
	for i := range costs {
		var err error
		if costs[i], err = run(command, until); err != nil {
			return cost{}, fmt.Errorf("%s: %w", strings.Join(command, " "), err)
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.seconds, b.seconds) })
	return costs[runs/2], nil
}

func run(command []string, until string) (cost, error) {
	cmd := exec.Command(command[0], command[1:]...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return cost{}, err
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return cost{}, err
	}
	reached := false
	for lines := bufio.NewReader(stdout); !reached && err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		reached = until != "" && strings.Contains(line, until)
	}
	seconds := time.Since(began).Seconds()
	if reached {
		_ = cmd.Process.Kill() // it may have ended already
	}
	switch err := cmd.Wait(); {
	case reached:
	case err != nil:
		return cost{}, fmt.Errorf("%w\n%s", err, stderr.Bytes())
	case until != "":
		return cost{}, fmt.Errorf("it never printed %q", until)
	}
	return cost{seconds, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024}, nil
}
