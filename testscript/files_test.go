package testscript_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"
)

// fileCommands damage and re-save files in place, so that scenarios need no shell:
//
//	rewrite FILE PATTERN REPLACEMENT   replace every match, of which there must be one; \n is a newline
//	resave FILE HOW...                 see savers
//	record ...                         see record
//	truncate FILE SIZE
//	append FILE OTHER
var fileCommands = map[string]func(*testscript.TestScript, bool, []string){
	"record": record,
	"rewrite": editing(func(ts *testscript.TestScript, content string, args []string) string {
		pattern := regexp.MustCompile("(?m)" + args[0])
		if !pattern.MatchString(content) {
			ts.Fatalf("nothing matches %s", args[0])
		}
		return pattern.ReplaceAllString(content, strings.ReplaceAll(args[1], `\n`, "\n"))
	}),
	"resave": editing(func(_ *testscript.TestScript, content string, args []string) string {
		for _, how := range args {
			content = savers[how](content)
		}
		return content
	}),
	"truncate": editing(func(ts *testscript.TestScript, content string, args []string) string {
		size, err := strconv.Atoi(args[0])
		ts.Check(err)
		return content[:size]
	}),
	"append": editing(func(ts *testscript.TestScript, content string, args []string) string {
		return content + ts.ReadFile(args[0])
	}),
}

func editing(edit func(*testscript.TestScript, string, []string) string) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < 2 {
			ts.Fatalf("want a file and its change, without !")
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(edit(ts, ts.ReadFile(args[0]), args[1:])), 0o600))
	}
}

var savers = map[string]func(string) string{
	"crlf":    strings.NewReplacer("\n", "\r\n").Replace,
	"bom":     func(s string) string { return "\ufeff" + s },
	"unended": func(s string) string { return strings.TrimRight(s, "\r\n") },
	"untidy":  func(s string) string { return "# saved by hand\n\n" + strings.ReplaceAll(s, "\n", " \t\n\n") },
	"tabs":    strings.NewReplacer(" ", "\t").Replace,
	"utf16": func(s string) string {
		s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return s
	},
	"gzip": compressing(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
	"zstd": compressing(func(w io.Writer) io.WriteCloser {
		z, _ := zstd.NewWriter(w)
		return z
	}),
}

func compressing(writer func(io.Writer) io.WriteCloser) func(string) string {
	return func(s string) string {
		var out bytes.Buffer
		w := writer(&out)
		_, _ = io.WriteString(w, s)
		_ = w.Close()
		return out.String()
	}
}
