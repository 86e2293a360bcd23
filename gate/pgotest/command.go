package pgotest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	// commandVariable names a pgogate to run in place of the matching one.
	commandVariable = "PGOGATE"
	// ownFolder is where this module lies within pgogate's.
	ownFolder = "/gate/pgotest"
	ownModule = "github.com/pgogate/pgogate" + ownFolder

	commandPackage = "github.com/pgogate/pgogate/cmd/pgogate@latest"
)

// findCommand returns the pgogate to run. If it has to be built, it is put in the folder temp.
func findCommand(temp string) (string, error) {
	if name := os.Getenv(commandVariable); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("%s is %s, which cannot be run (%s); give the absolute path of pgogate, or unset it to have pgogate built",
				commandVariable, printable(name), printable(errors.Unwrap(err).Error()))
		}
		notice(path)
		return path, nil
	}
	path := filepath.Join(temp, "pgogate.exe") // Windows needs the extension, and no system minds it
	return path, buildCommand(path)
}

// withAdvice adds what to do about a pgogate that cannot be had.
func withAdvice(err error, advice string) error {
	const otherwise = "Or install pgogate yourself, and set " + commandVariable + " to its path."
	return fmt.Errorf("%w\n%s\n%s", err, advice, otherwise)
}

// buildCommand builds the pgogate that matches this package. It builds within pgogate's own module,
// whose go.sum vouches for the dependencies. Unlike go install, that needs no network the second time.
func buildCommand(output string) error {
	own, err := findOwnModule()
	if err != nil {
		return withAdvice(fmt.Errorf("cannot tell which version of pgotest this is: %w", err), "Run the test within its module, and pass any -modfile in GOFLAGS.")
	}
	goTool, err := hostGo(filepath.Dir(output))
	if err != nil {
		return withAdvice(fmt.Errorf("cannot read Go's settings: %w", err), "Check that go env works.")
	}

	if own.Version != "" {
		goTool.dir, err = download(goTool, strings.TrimSuffix(own.Path, ownFolder)+"@"+own.Version)
	} else {
		goTool.dir, err = checkoutOf(own)
	}
	if err != nil {
		return err
	}
	_, err = goTool.run("build", "-o", output, "./cmd/pgogate")
	if err == nil && own.Version == "" {
		err = watchSource(goTool, nil, "./cmd/pgogate")
	}
	if err != nil {
		return withAdvice(fmt.Errorf("cannot build pgogate in %s: %w", printable(goTool.dir), err), adviceFor(err))
	}
	return nil
}

// findOwnModule returns where the test's module gets this one from, after any replacement.
func findOwnModule() (module, error) {
	// This asks about the package, since go list -m would also ask the network for the version's date.
	output, err := goCommand{dir: packageDir}.run("list", "-json=Module", ownModule)
	if err != nil {
		return module{}, err
	}
	var own struct{ Module module }
	if err := json.Unmarshal(output, &own); err != nil {
		return module{}, err
	}
	if own.Module.Replace != nil {
		return *own.Module.Replace, nil
	}
	return own.Module, nil
}

// hostGo returns a go command that builds for this machine, whatever the user has set for
// their own program. Their settings for downloads and for toolchains still hold.
func hostGo(dir string) (goCommand, error) {
	// An empty variable would give way to what go env -w has stored, so each gets a value.
	// GOEXPERIMENT is a list, and a comma is the empty one.
	goTool := goCommand{dir: dir, env: []string{
		"GOFLAGS=-buildvcs=false", "GOWORK=off", "GO111MODULE=on", "CGO_ENABLED=0", "GOEXPERIMENT=,", "GOAMD64=v1", "GOARM64=v8.0",
	}}
	output, err := goTool.run("env", "-json", "GOHOSTOS", "GOHOSTARCH")
	if err != nil {
		return goCommand{}, err
	}
	var host struct{ GOHOSTOS, GOHOSTARCH string }
	err = json.Unmarshal(output, &host)
	goTool.env = append(goTool.env, "GOOS="+host.GOHOSTOS, "GOARCH="+host.GOHOSTARCH)
	return goTool, err
}

// download returns the folder of a module's version in the module cache.
func download(goTool goCommand, version string) (string, error) {
	output, err := goTool.run("mod", "download", "-json", version)
	var downloaded struct{ Dir, Error string }
	if decodeErr := json.Unmarshal(output, &downloaded); err == nil {
		err = decodeErr
	}
	if downloaded.Error != "" {
		err = errors.New(printableLines(downloaded.Error))
	}
	if err != nil {
		return "", withAdvice(fmt.Errorf("cannot download %s: %w", printable(version), err), adviceFor(err))
	}
	return downloaded.Dir, nil
}

// checkoutOf returns the checkout of pgogate that a copy of this module lies in.
func checkoutOf(own module) (string, error) {
	dir, err := filepath.EvalSymlinks(own.Dir)
	root := filepath.Join(dir, "..", "..")
	if err == nil {
		_, err = os.Stat(filepath.Join(root, "cmd", "pgogate"))
	}
	if err != nil {
		return "", withAdvice(fmt.Errorf("pgotest comes from %s, which is not in a checkout of pgogate", printable(own.Dir)),
			"Replace it with the folder gate/pgotest of a whole checkout.")
	}
	return root, nil
}

// adviceFor says what to do when the go command cannot download or build pgogate.
func adviceFor(err error) string {
	if strings.Contains(err.Error(), "requires go >=") {
		return "pgogate needs a newer Go than your program does. With GOTOOLCHAIN=auto, or +auto after a pinned version, Go fetches one for pgogate alone."
	}
	return "The first run downloads pgogate and its modules, even if yours are vendored, so check that GOPROXY can serve them."
}
