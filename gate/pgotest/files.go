package pgotest

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"os"
	"regexp"
	"strconv"
	"unicode/utf16"
)

// This file reads the little that is needed of the golden and the profile before the program is
// built. It reports no damage, since pgogate reads both in full afterwards and says more.

// architecture returns the GOARCH to build for. It is not the test's own, since a laptop and
// CI must judge the same build.
func architecture(goldenPath, profilePath string) string {
	if arch := os.Getenv("GOARCH"); arch != "" {
		return arch
	}
	golden := readGolden(goldenPath)
	if arm64Fact.MatchString(golden) || golden == "" && isOfARM64(readUnzipped(profilePath)) {
		return "arm64"
	}
	return "amd64"
}

var arm64Fact = regexp.MustCompile(`(?m)^[ \t]*fact[ \t]+architecture[ \t]+"?aarch64\b`)

// inputLine matches a golden's line that names an input, and captures the path with or without
// its quotes. The binary and the profdata are left out, since Check replaces them.
var inputLine = regexp.MustCompile(`(?m)^[ \t]*(?:debug-file|trace|profile)[ \t]+(?:("(?:\\.|[^"\\])*")|(.*?))(?:[ \t]+#.*)?[ \t\r]*$`)

// otherInputs returns the paths that a user has added to a golden.
func otherInputs(golden string) (paths []string) {
	for _, match := range inputLine.FindAllStringSubmatch(golden, -1) {
		path, err := strconv.Unquote(match[1])
		if err != nil {
			path = match[2]
		}
		paths = append(paths, path)
	}
	return paths
}

// readGolden returns a golden's text, or nothing. One that PowerShell has rewritten is in UTF-16.
func readGolden(path string) string {
	content := readUnzipped(path)
	for mark, order := range map[string]binary.ByteOrder{"\xff\xfe": binary.LittleEndian, "\xfe\xff": binary.BigEndian} {
		if rest, marked := bytes.CutPrefix(content, []byte(mark)); marked {
			units := make([]uint16, len(rest)/2)
			_ = binary.Read(bytes.NewReader(rest), order, units) // the sizes agree
			return string(utf16.Decode(units))
		}
	}
	return string(content)
}

// readUnzipped returns as much of a file as can be read, with any gzip undone.
func readUnzipped(path string) []byte {
	content, _ := os.ReadFile(path)
	if unzipped, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		content, _ = io.ReadAll(unzipped)
	}
	return content
}

// isOfARM64 looks for the runtime's assembly among a profile's file names. A profile is a
// protocol buffer: a list of fields, each a tag and then either a number, or a length and bytes.
func isOfARM64(profile []byte) bool {
	const (
		typeBits    = 3 // the tag's lowest bits say which of the two follows
		typeBytes   = 2
		stringField = 6
	)
	r := bytes.NewBuffer(profile)
	for {
		tag, tagErr := binary.ReadUvarint(r)
		number, numberErr := binary.ReadUvarint(r)
		if tagErr != nil || numberErr != nil {
			return false
		}
		if tag%(1<<typeBits) != typeBytes {
			continue
		}
		if number > uint64(r.Len()) {
			return false
		}
		if field := r.Next(int(number)); tag>>typeBits == stringField && bytes.HasSuffix(field, []byte("_arm64.s")) {
			return true
		}
	}
}
