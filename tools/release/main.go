// Release builds pgogate's release archives and their checksums.
//
//	go run ./tools/release VERSION [DIR [OS/ARCH...]]
//
// Run it from the module's root. DIR is dist by default. The same source and Go
// version give the same bytes.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	log.SetFlags(0)
	args, dir := os.Args[1:], "dist"
	if len(args) == 0 {
		log.Fatal("usage: go run ./tools/release VERSION [DIR [OS/ARCH...]]")
	}
	if len(args) > 1 {
		dir = args[1]
	}
	if len(args) > 2 {
		platforms = args[2:]
	}
	if err := release(args[0], dir); err != nil {
		log.Fatal(err)
	}
}

func release(version, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		name, archive, err := build(version, platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), archive, 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(dir, name))
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o644)
}

type member struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// build returns one platform's archive and its name.
func build(version, platform string) (name string, archive []byte, err error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	program, extension, pack := "pgogate", ".tar.gz", packTar
	if goos == "windows" {
		program, extension, pack = "pgogate.exe", ".zip", packZip
	}
	temp, err := os.MkdirTemp("", "release")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	program = filepath.Join(temp, program)
	// The symbols stay, since the tracer finds out by them which signals pgogate inherited.
	compile := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", program,
		"-ldflags=-w -X github.com/pgogate/pgogate/internal/cli.release="+version, "./cmd/pgogate")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), os.Stderr
	if err := compile.Run(); err != nil {
		return "", nil, err
	}

	name = fmt.Sprintf("pgogate_%s_%s_%s", version, goos, goarch)
	members := []member{{name: program, mode: 0o755}, {name: "README.md", mode: 0o644}, {name: "LICENSE", mode: 0o644}}
	for i, m := range members {
		if members[i].content, err = os.ReadFile(m.name); err != nil {
			return "", nil, err
		}
		members[i].name = name + "/" + filepath.Base(m.name)
	}
	archive, err = pack(members)
	return name + extension, archive, err
}

// modified is every member's time, so that archives are reproducible.
var modified = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func packTar(members []member) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	w := tar.NewWriter(compressed)
	for _, m := range members {
		if err := w.WriteHeader(&tar.Header{Name: m.name, Mode: int64(m.mode), Size: int64(len(m.content)), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := w.Write(m.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), compressed.Close())
	return out.Bytes(), err
}

func packZip(members []member) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(m.mode)
		file, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(m.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
