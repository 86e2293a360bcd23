package pgotest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/harness"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/text"
)

// architecture returns the GOARCH to build for. It is not the test's own, since a laptop and
// CI must judge the same build.
func architecture(goldenPath, profilePath string) string {
	if arch := os.Getenv("GOARCH"); arch != "" {
		return arch
	}
	file, err := golden.Read(goldenPath)
	if err == nil && slices.ContainsFunc(file.Facts, func(f golden.Fact) bool { return f.Name == "architecture" && f.Value == "aarch64" }) {
		return "arm64"
	}
	if err != nil && isOfARM64(profilePath) {
		return "arm64"
	}
	return "amd64"
}

// isOfARM64 looks for the runtime's assembly in a profile. The check reports one that cannot be read.
func isOfARM64(path string) bool {
	f, err := fileio.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	profile, err := load.Profdata(f)
	if err != nil {
		return false
	}
	for _, place := range profile.Places {
		if strings.HasSuffix(place.File, "_arm64.s") {
			return true
		}
	}
	return false
}

// A builder runs the go command on one main package.
type builder struct {
	dir, arch string
	flags     []string
}

// buildVariables are those that change what go build makes.
var buildVariables = []string{"GOFLAGS", "GOWORK", "GOEXPERIMENT", "GOTOOLCHAIN", "GOAMD64", "GOARM64", "CGO_ENABLED"}

func (b builder) build(ctx context.Context, binary string) error {
	if err := b.watchSource(ctx); err != nil {
		return err
	}
	_, err := b.run(ctx, "build", "-buildvcs=false", "-o", binary)
	return err
}

func (b builder) run(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", slices.Concat(args, b.flags, []string{"."})...)
	cmd.Dir = b.dir
	cmd.Env = append(cmd.Environ(), "GOOS=linux", "GOARCH="+b.arch)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		var said strings.Builder
		for line := range strings.Lines(stderr.String()) {
			said.WriteString("\n" + text.Printable(strings.TrimSpace(line)))
		}
		return nil, fmt.Errorf("cannot build %s for linux/%s: %w%s", text.Printable(b.dir), b.arch, err, &said)
	}
	return output, nil
}

// A listedPackage is what go list says of a package.
type listedPackage struct {
	Name, Dir         string
	Standard, DepOnly bool
	Module            *struct {
		GoMod, Version string
		Replace        *struct{ Version string }
	}
	GoFiles, CgoFiles, CFiles, CXXFiles, HFiles, SFiles, SysoFiles, EmbedFiles []string
}

// isFixed reports whether the package comes with Go or from a download, and so changes only with a go.mod.
func (p *listedPackage) isFixed() bool {
	m := p.Module
	return p.Standard || m != nil && m.GoMod != "" && m.Version != "" && (m.Replace == nil || m.Replace.Version != "")
}

// watchSource ties the test's cached result to all that the program is built from. The go
// command sees only what the test's own binary was built from, and what that process reads.
func (b builder) watchSource(ctx context.Context) error {
	for _, name := range buildVariables {
		_ = os.Getenv(name)
	}
	const fields = "-json=Name,Dir,Standard,DepOnly,Module,GoFiles,CgoFiles,CFiles,CXXFiles,HFiles,SFiles,SysoFiles,EmbedFiles"
	output, err := b.run(ctx, "list", "-buildvcs=false", "-deps", fields)
	if err != nil {
		return err
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return fmt.Errorf("reading the output of go list: %w", err)
		}
		if !p.DepOnly && p.Name != "main" {
			return fmt.Errorf("%s: found package %s, want a main package", text.Printable(b.dir), text.Printable(p.Name))
		}
		if !p.isFixed() {
			p.watch()
		}
	}
	workspace, err := exec.CommandContext(ctx, "go", "env", "-C", b.dir, "GOWORK").Output()
	if path := strings.TrimSpace(string(workspace)); filepath.IsAbs(path) {
		harness.Notice(path)
	}
	return err
}

func (p *listedPackage) watch() {
	harness.Notice(p.Dir) // its time changes when a file is added
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.CXXFiles, p.HFiles, p.SFiles, p.SysoFiles, p.EmbedFiles) {
		harness.Notice(filepath.Join(p.Dir, name))
	}
	if p.Module != nil && p.Module.GoMod != "" {
		harness.Notice(p.Module.GoMod)
	}
}
