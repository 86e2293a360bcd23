package pgotest

// These tests use only the standard library, since go mod tidy in a user's module loads them
// too. Those that run Check in a user's module are in pgogate's testscript/pgotest.

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReword(t *testing.T) {
	const (
		all      = "PGOGATE_UPDATE=1 go test ./... -run '^TestPGO$' -v"
		findings = "PGOGATE_UPDATE=findings go test ./... -run '^TestPGO$' -v"
	)
	for _, c := range []struct{ name, text, want string }{
		{"plain", "run:\n  pgogate check pgo.golden --update --binary /t/program --profdata default.pgo\n", "run:\n  " + all + "\n"},
		{"findings", "pgogate check ../pgo.golden --update=findings --binary /t/program --profdata ../default.pgo", findings},
		{"quoted", `pgogate check 'Al'\''s app\pgo.golden' --update --binary 'C:\t\program' --profdata 'Al'\''s app\default.pgo'`, all},
		{"in an annotation", "::error::run:%0A  pgogate check pgo.golden --update --binary p --profdata default.pgo%0Amore", "::error::run:%0A  " + all + "%0Amore"},
		{"in advice", "run `pgogate check --update`. Or `pgogate check --update=findings`.", "run `" + all + "`. Or `" + findings + "`."},
		{"follow", "Run `pgogate follow ../default.pgo`, and", "Run `PGOGATE_UPDATE=follow go test ./... -run '^TestPGO$' -v`, and"},
		{"no update", "see `pgogate check --help` on default.pgo", "see `pgogate check --help` on default.pgo"},
	} {
		if got := reword(c.text, "TestPGO/server"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestRequestedUpdate(t *testing.T) {
	for value, want := range map[string]update{
		"": updateNothing, "0": updateNothing, "1": updateAll, "true": updateAll,
		"improved": updateImproved, "noise": updateNoise, "findings": updateFindings, "aging": updateAging, "follow": updateFollow,
	} {
		t.Setenv("PGOGATE_UPDATE", value)
		if got := requestedUpdate(); got != want {
			t.Errorf("PGOGATE_UPDATE=%s: got %s, want %s", value, got, want)
		}
	}
}

// profileWith returns a compressed profile that has a time, and one string.
func profileWith(t *testing.T, name string) string {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write(append([]byte{9 << 3, 0x80, 1, 6<<3 | 2, byte(len(name))}, name...)); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return zipped.String()
}

func TestArchitecture(t *testing.T) {
	const armGolden, x86Golden = "pgogate golden v1\r\nfact  architecture aarch64\r\n", "pgogate golden v1\nfact architecture x86\n"
	armProfile, x86Profile := profileWith(t, "runtime/asm_arm64.s"), profileWith(t, "runtime/asm_amd64.s")
	for _, c := range []struct{ name, variable, golden, profile, want string }{
		{"the variable wins", "386", armGolden, armProfile, "386"},
		{"a golden for ARM", "", armGolden, x86Profile, "arm64"},
		{"a golden for x86", "", x86Golden, armProfile, "amd64"},
		{"a golden in UTF-16", "", "\xff\xfe" + strings.Join(strings.Split(armGolden, ""), "\x00") + "\x00", x86Profile, "arm64"},
		{"a profile from ARM", "", "", armProfile, "arm64"},
		{"a profile from x86", "", "", x86Profile, "amd64"},
		{"a function that is named like assembly", "", "", profileWith(t, "emulate_arm64.step"), "amd64"},
		{"a length beyond the profile's end", "", "", "\x32\x7f_arm64.s", "amd64"},
	} {
		t.Setenv("GOARCH", c.variable)
		golden := filepath.Join(t.TempDir(), "missing")
		if c.golden != "" {
			golden = write(t, c.golden)
		}
		if got := architecture(golden, write(t, c.profile)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestOtherInputs(t *testing.T) {
	got := otherInputs("profdata default.pgo\ntrace  a run.preagg  # why\r\n# trace old\nprofile \"b #1\" # why\ndebug-file c#\r\n")
	if want := []string{"a run.preagg", "b #1", "c#"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAGoldenInUTF16KeepsItsPaths(t *testing.T) {
	const golden = "trace Ā/走.preagg\r\n"
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		var encoded bytes.Buffer
		if err := binary.Write(&encoded, order, utf16.Encode([]rune("\ufeff"+golden))); err != nil {
			t.Fatal(err)
		}
		if got := readGolden(write(t, encoded.String())); got != golden {
			t.Errorf("%v: got %q, want %q", order, got, golden)
		}
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{"süß.go": "süß.go", "a\n\x1b": `a\n\x1b`, " ::error::": ` \x3a:error::`, "a ##[b]": `a ##\x5bb]`} {
		if got := printable(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAppendSummary(t *testing.T) {
	path := write(t, "an open line")
	if err := appendSummary(path, "# Report"); err != nil {
		t.Fatal(err)
	}
	if err := appendSummary(path, strings.Repeat("x", summaryBytes/2)); err == nil {
		t.Error("a report took half of the room")
	}
	if got, _ := os.ReadFile(path); string(got) != "an open line\n\n# Report" {
		t.Errorf("got %.50q", got)
	}
}

func TestACommandThatCannotRun(t *testing.T) {
	t.Setenv(commandVariable, filepath.Join(t.TempDir(), "missing"))
	if _, err := findCommand(t.TempDir()); err == nil || !strings.Contains(err.Error(), "give the absolute path of pgogate, or unset it") {
		t.Errorf("got %v, want an error that says what to do", err)
	}
}

func TestACopyOutsideACheckout(t *testing.T) {
	if _, err := checkoutOf(module{Dir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "of a whole checkout") {
		t.Errorf("got %v, want an error that says what to do", err)
	}
}
