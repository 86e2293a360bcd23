package build

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// A source is a compilation unit with one function of so many bytes.
type source struct {
	flags string // empty if they are not recorded
	bytes int
}

// linked returns a binary of some sources, with the DWARF 4 that names their flags and their code.
func linked(t *testing.T, sources ...source) *elfbin.File {
	const formAddr, formData4, formString = 0x01, 0x06, 0x08
	abbreviations := []byte{
		1, byte(dwarf.TagCompileUnit), 0, // the first kind of entry, which has no children
		byte(dwarf.AttrProducer), formString, byte(dwarf.AttrLowpc), formAddr, byte(dwarf.AttrHighpc), formData4,
		0, 0, 0,
	}
	var image elftest.Image
	var info []byte
	addr := uint64(elftest.Text)
	for i, s := range sources {
		image.Funcs = append(image.Funcs, elftest.Fn(string(rune('f'+i)), strings.Repeat("90", s.bytes-1)+"c3"))
		unit := elftest.Hex("0400 00000000 08 01") // the version, the abbreviations' offset, an address's size, the kind of entry
		unit = append(unit, "clang version 22.1.8 "+s.flags+"\x00"...)
		unit = binary.LittleEndian.AppendUint64(unit, addr)
		unit = binary.LittleEndian.AppendUint32(unit, uint32(s.bytes))
		info = append(binary.LittleEndian.AppendUint32(info, uint32(len(unit))), unit...)
		addr += uint64(s.bytes)
	}
	image.Sections = []elftest.Section{
		{Name: ".debug_abbrev", Type: elf.SHT_PROGBITS, Data: abbreviations},
		{Name: ".debug_info", Type: elf.SHT_PROGBITS, Data: info},
	}
	return image.Program(t).File
}

func TestRecordedFlagsSpeakOnlyForMostOfTheCode(t *testing.T) {
	for name, tt := range map[string]struct {
		sources      []source
		pgo          snapshot.Answer
		level, flags string
	}{
		"only a library has flags":     {[]source{{"", 51}, {"-Os", 49}}, snapshot.Unknown, "", ""},
		"only a library had a profile": {[]source{{"", 90}, {"-O2 -fprofile-use=a", 10}}, snapshot.Unknown, "", ""},
		"half of the code has flags":   {[]source{{"", 50}, {"-Os", 50}}, snapshot.No, "-Os", "-Os"},
		"a flag alone shows no effect": {[]source{{"-O2", 60}, {"-O3 -fprofile-use=a", 40}}, snapshot.Unknown, "-O2", "-O2 -O3 -fprofile-use"},
		"a flag that is taken back":    {[]source{{"-O2 -fprofile-use=a -fno-profile-use", 100}}, snapshot.No, "-O2", "-O2 -fno-profile-use -fprofile-use"},
		"the last level counts":        {[]source{{"-O2 -O1", 100}}, snapshot.No, "-O1", "-O1 -O2"},
		"no level means none":          {[]source{{"-g", 100}}, snapshot.No, "-O0", snapshot.NoFlags},
	} {
		t.Run(name, func(t *testing.T) {
			binary := linked(t, tt.sources...)
			making, level := Describe(Inputs{Binary: binary, Run: &training.Run{}})
			assert.Equal(t, tt.pgo, making.PGO)
			assert.Equal(t, tt.level, level)
			assert.Equal(t, tt.flags, compilerFlags(binary))
		})
	}
}

func TestGCCsFlagIsHeldAgainstTheOrderOfTheCode(t *testing.T) {
	for name, want := range map[string]struct {
		asked bool
		pgo   snapshot.Answer
	}{
		"pack":           {true, snapshot.Yes},
		"pack-moved":     {true, snapshot.No},      // GCC found no file
		"pack-attribute": {true, snapshot.Unknown}, // the same, and one function is hot by its attribute
		"pack-off":       {false, snapshot.No},
	} {
		making, _ := Describe(Inputs{Binary: open(t, "../../../testscript/testdata/gcc/"+name), Run: &training.Run{}})
		assert.Equal(t, want.asked, making.PGOFlag != "", name)
		assert.Equal(t, want.pgo, making.PGO, name)
	}
}

func TestGoSaysWhetherItHadAProfile(t *testing.T) {
	for want, settings := range map[snapshot.Answer][]debug.BuildSetting{
		snapshot.Yes:     {{Key: "GOOS", Value: "linux"}, {Key: "-pgo", Value: "default.pgo"}},
		snapshot.No:      {{Key: "GOOS", Value: "linux"}},
		snapshot.Unknown: nil,
	} {
		got, _ := goPGO(open(t, "../../../testscript/testdata/gcc/pack"), &debug.BuildInfo{Settings: settings})
		assert.Equal(t, want, got, settings)
	}
}

func TestInstrumentationIsFoundForEachTool(t *testing.T) {
	for name, want := range map[string][]string{
		"healthy": nil, "instrumented-clang": {"LLVM"}, "instrumented-gcc": {"GCC"}, "instrumented-bolt": {"BOLT"},
	} {
		var tools []string
		for _, found := range instrumentation(open(t, "../../../testscript/testdata/builds/"+name)) {
			tools = append(tools, found.Tool)
		}
		assert.Equal(t, want, tools, name)
	}
}
