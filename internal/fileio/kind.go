package fileio

import (
	"bytes"
	"regexp"
	"unicode/utf8"
)

// A Kind is a file format, recognised by content. Its value describes it in a message.
type Kind string

// The formats that pgogate reads.
const (
	ELF        Kind = "an ELF binary"
	MachO      Kind = "a Mach-O (macOS) binary"
	PE         Kind = "a PE (Windows) binary"
	PDB        Kind = "a Windows debug file (PDB)"
	Pin        Kind = "a Pin trace"
	Callgrind  Kind = "callgrind output"
	Preagg     Kind = "a pre-aggregated profile"
	PerfData   Kind = "perf.data"
	PerfScript Kind = "the output of `perf script`"
	Fdata      Kind = "a BOLT fdata profile"
	BoltYAML   Kind = "a BOLT YAML profile"
	Profdata   Kind = "an LLVM profile (profdata)"
	Golden     Kind = "a golden file"
	Pprof      Kind = "a pprof profile"
	Preprofile Kind = "a preprocessed Go profile"
	Gcda       Kind = "a GCC profile (.gcda)"
)

// What else turns up where one of those is wanted.
const (
	Unknown Kind = "no known format"
	Empty   Kind = "an empty file"

	archive   Kind = "a static library"
	bitcode   Kind = "LLVM bitcode"
	script    Kind = "a script"
	lfs       Kind = "a Git LFS pointer"
	packed    Kind = "an xz, bzip2, zip or twice compressed file"
	gcno      Kind = "GCC's notes for coverage (.gcno)"
	pprofText Kind = "a Go profile as text (debug=1)"
	crText    Kind = "text whose lines end in a carriage return alone"
)

var magics = []struct {
	kind     Kind
	prefixes []string
}{
	{ELF, []string{"\x7fELF"}},
	{Profdata, []string{
		"\xfflprofi\x81", "\x81rforpl\xff", "\x81Rforpl\xff", "\xfflprofr\x81", "\xfflprofR\x81", // indexed and raw
		"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8", "\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8", // samples, as LEB128
	}},
	{MachO, []string{"\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xca\xfe\xba\xbe"}},
	{PE, []string{"MZ\x90\x00", "MZx\x00", "MZP\x00"}},
	{PDB, []string{"Microsoft C/C++ MSF 7.00"}},
	{archive, []string{"!<arch>\n", "!<thin>\n"}},
	{bitcode, []string{"BC\xc0\xde"}},
	{script, []string{"#!/"}},
	{PerfData, []string{"PERFILE2", "2ELIFREP", "PERFFILE"}},
	{Gcda, []string{"adcg"}},
	{gcno, []string{"oncg"}},
	{pprofText, []string{"heap profile: ", "goroutine profile: ", "--- mutex:", "--- contention:"}},
	{packed, []string{"\xfd7zXZ\x00", "BZh9", "PK\x03\x04", gzipMagic, zstdMagic}},
}

// openings match the first lines of a text, once comments and indentation are gone.
var openings = []struct {
	kind    Kind
	pattern *regexp.Regexp
}{
	{Preagg, regexp.MustCompile(`^([BTRFfrS][ \t]+([0-9A-Za-z]+:)?-?(0[xX])?[0-9A-Fa-f]+\b|E[ \t]+\S+([ \t]+#.*)?\n)`)},
	{Pin, regexp.MustCompile(`^(Executable[ \t]+Address:|(0[xX])?[0-9A-Fa-f]+[ \t]+=>)`)},
	{Golden, regexp.MustCompile(`^pgogate[ \t]+golden\b`)},
	{Fdata, regexp.MustCompile(`^(no_lbr\b|boltedcollection\b|[0-5][ \t]+\S+[ \t]+\S)`)},
	{BoltYAML, regexp.MustCompile(`^(---|header:[\s{])`)},
	{Preprofile, regexp.MustCompile(`^GO PREPROFILE V`)},
	{lfs, regexp.MustCompile(`^version https://git-lfs`)},
	{Callgrind, regexp.MustCompile(`^(version|creator|positions|events):\s`)},
	{Profdata, sampleOpening},
	{Profdata, regexp.MustCompile(`^(:[A-Za-z_]+\n|.+\n(0[xX][0-9A-Fa-f]+|\d+)\n\d+\n)`)},
}

// sampleOpening matches NAME:TOTAL:HEAD, which starts LLVM's sample profile.
var sampleOpening = regexp.MustCompile(`^.*:\d+:\d+\n`)

// detect recognises a file by its head: by a magic number if it has one, and else by its first lines.
func detect(head []byte) Kind {
	for _, m := range magics {
		if startsWith(head, m.prefixes...) != "" {
			return m.kind
		}
	}
	if isPprof(head) {
		return Pprof
	}
	text := firstLines(head, 3)
	switch {
	case bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(bytes.TrimSpace(head), '\r') >= 0 && utf8.Valid(head):
		return crText
	case len(text) == 0:
		return Empty
	// In a sample profile, a line with a large discriminator looks like one of perf's times.
	case isPerfScript(head) && !sampleOpening.Match(text):
		return PerfScript
	}
	for _, o := range openings {
		if o.pattern.Match(text) {
			return o.kind
		}
	}
	return Unknown
}

// perfMarks matches what only perf prints: a mapping or a task, a branch by address or by symbol, or a sample's time.
var perfMarks = regexp.MustCompile(`(^|\s)(PERF_RECORD_(MMAP2? -?\d|COMM[: ]|FORK\()|0x[0-9a-f]+(\(.*\))?/0x[0-9a-f]|\d+\.\d{6,9}:\s)|/[PM-]/[X-]/[A-]/\d`)

// isPerfScript looks for perfMarks. Its lines may start with anything, and a call chain may come first.
func isPerfScript(head []byte) bool {
	const lines = 150 // a call chain has up to 127
	return perfMarks.Match(firstLines(head, lines))
}

// firstLines returns up to n lines that mean something, each ending in a newline.
func firstLines(head []byte, n int) []byte {
	var text []byte
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(clean(line))
		if len(line) == 0 {
			continue
		}
		text = append(append(text, line...), '\n')
		n--
		if n == 0 {
			break
		}
	}
	return text
}

// Unexpected returns the error for a file that is not what was wanted, such as
// "an ELF binary". Call it before reading.
func (f *File) Unexpected(want string) *Error {
	e := Errorf(f.Path, "found %s, want %s", f.Kind, want)
	switch f.Kind {
	case Unknown:
		e.Message = "found no known format (it starts with " + Quote(bytes.TrimSpace(firstLines(f.head, 1))) + "), want " + want
		return e.Hint("check that this is the right file")
	case Empty:
		return e.Hint("check that the run which writes it finished")
	case lfs:
		return e.Hint("fetch the real file with `git lfs pull`")
	case packed:
		return e.Hint("unpack it first; only gzip and zstd are read directly")
	case script:
		return e.Hint("if it is a wrapper, name the program that it runs")
	case gcno:
		return e.Hint("pass the .gcda files that the training run wrote")
	case pprofText:
		return e.Hint("record a CPU profile, as from /debug/pprof/profile")
	case crText:
		return e.Hint("save it with LF or CRLF line endings")
	case MachO, PE:
		return e.Hint("only `pgogate audit` reads this format, and without a trace")
	case archive, bitcode:
		return e.Hint("pgogate measures linked ELF programs and shared objects")
	default:
		return e.Hint("check the order of the arguments, and which flag names which file")
	}
}
