package x86

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/arch/x86/x86asm"

	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/isa"
)

func unhex(s string) []byte {
	code, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return code
}

var instructions = []struct {
	name, code string
	mode       Mode
	kind       isa.Kind
	rel        int32
}{
	// x86asm gets the length of these wrong, or does not know them.
	{"vzeroupper", "c5 f8 77", Mode64, isa.Plain, 0},
	{"vzeroall", "c5 fc 77", Mode32, isa.Plain, 0},
	{"endbr64", "f3 0f 1e fa", Mode64, isa.Plain, 0},
	{"endbr32", "f3 0f 1e fb", Mode32, isa.Plain, 0},
	{"adcx", "66 4c 0f 38 f6 c9", Mode64, isa.Plain, 0},
	{"adox", "f3 4d 0f 38 f6 c0", Mode64, isa.Plain, 0},
	{"VEX after addr32", "67 c4 61 f9 7e e8", Mode64, isa.Plain, 0},
	{"VEX through fs", "64 c5 fe 6f 00", Mode64, isa.Plain, 0},
	{"FMA4", "c4 e3 f9 6b c2 10", Mode64, isa.Plain, 0},
	{"XOP", "8f e8 78 c2 ec 0e", Mode64, isa.Plain, 0},
	{"rdpkru", "0f 01 ee", Mode64, isa.Plain, 0},
	{"rdseed", "49 0f c7 fa", Mode64, isa.Plain, 0},
	{"rdsspq", "f3 48 0f 1e c8", Mode64, isa.Plain, 0},
	{"extrq", "66 0f 78 c0 01 02", Mode64, isa.Plain, 0},
	{"RIP-relative VEX", "c5 fc 28 05 10 00 00 00", Mode64, isa.Plain, 0x10},
	{"EVEX with an immediate", "62 f3 7d 48 3f 47 01 00", Mode64, isa.Plain, 0},

	// Intel APX, as llvm-mc 22 encodes it.
	{"REX2", "d5 18 89 c0", Mode64, isa.Plain, 0},
	{"REX2 in map 1", "d5 c8 af 05 10 00 00 00", Mode64, isa.Plain, 0x10},
	{"REX2 movabs", "d5 18 b8 01 02 03 04 05 06 07 08", Mode64, isa.Plain, 0},
	{"REX2 with a word", "66 d5 10 81 c0 34 12", Mode64, isa.Plain, 0},
	{"REX2 xchg r24", "d5 19 90", Mode64, isa.Plain, 0},
	{"REX2 jmp", "d5 10 ff e0", Mode64, isa.IndirectJump, 0},
	{"REX2 call", "d5 10 ff 50 08", Mode64, isa.IndirectCall, 0},
	{"jmpabs", "d5 00 a1 01 02 03 04 05 06 07 08", Mode64, isa.IndirectJump, 0},
	{"aad", "d5 0a", Mode32, isa.Plain, 0},
	{"push2", "62 f4 64 18 ff f5", Mode64, isa.Plain, 0},
	{"three-operand add", "62 f4 f4 18 81 c0 00 01 00 00", Mode64, isa.Plain, 0},
	{"three-operand add of words", "62 f4 75 18 81 c0 00 01", Mode64, isa.Plain, 0},
	{"three-operand shld", "62 f4 f4 18 24 d8 03", Mode64, isa.Plain, 0},
	{"ctest", "62 f4 04 04 f7 c1 00 01 00 00", Mode64, isa.Plain, 0},
	{"three-operand neg", "62 f4 74 18 f7 d8", Mode64, isa.Plain, 0},

	{"RIP-relative with an immediate", "48 c7 05 f0 ff ff ff 01 00 00 00", Mode64, isa.Plain, -0x10},
	{"absolute in 32 bits", "8b 05 10 00 00 00", Mode32, isa.Plain, 0},
	{"16-bit addressing", "67 8b 06 34 12", Mode32, isa.Plain, 0},
	{"les", "c4 00", Mode32, isa.Plain, 0},
	{"movabs", "48 b8 01 02 03 04 05 06 07 08", Mode64, isa.Plain, 0},
	{"moffs", "a1 01 02 03 04 05 06 07 08", Mode64, isa.Plain, 0},
	{"test word", "66 f7 c1 34 12", Mode64, isa.Plain, 0},
	{"mov from cr0, odd mode bits", "0f 20 41", Mode64, isa.Plain, 0},
	{"EVEX map 5", "62 25 31 30 70 30", Mode64, isa.Plain, 0},
	{"pause", "f3 90", Mode64, isa.Plain, 0},
	{"xchg r8", "41 90", Mode64, isa.Plain, 0},
	{"long nop", "66 66 66 66 66 66 2e 0f 1f 84 00 00 00 00 00", Mode64, isa.Nop, 0},
	{"ud2", "0f 0b", Mode64, isa.Trap, 0},
	{"int3", "cc", Mode64, isa.Trap, 0},
	{"short jcc", "75 fe", Mode64, isa.CondJump, -2},
	{"near jcc with a hint", "3e 0f 84 00 01 00 00", Mode64, isa.CondJump, 0x100},
	{"jrcxz", "e3 05", Mode64, isa.CondJump, 5},
	{"xbegin", "c7 f8 04 00 00 00", Mode64, isa.CondJump, 4},
	{"bnd jmp", "f2 e9 08 00 00 00", Mode64, isa.Jump, 8},
	{"notrack jmp", "3e ff e0", Mode64, isa.IndirectJump, 0},
	{"padded TLS call", "66 66 48 e8 01 00 00 00", Mode64, isa.Call, 1},
	{"call through the GOT", "ff 15 20 00 00 00", Mode64, isa.IndirectCall, 0x20},
	{"rep ret", "f3 c3", Mode64, isa.Return, 0},
	{"ret n", "c2 08 00", Mode32, isa.Return, 0},
}

func TestDecode(t *testing.T) {
	for _, tt := range instructions {
		t.Run(tt.name, func(t *testing.T) {
			code := unhex(tt.code)
			in, ok := Decode(append(code, 0xc3), tt.mode)
			require.True(t, ok)
			assert.Equal(t, len(code), int(in.Len))
			assert.Equal(t, tt.kind, in.Kind)
			assert.Equal(t, tt.rel, in.Rel)
			for n := range code {
				_, ok := Decode(code[:n], tt.mode)
				assert.False(t, ok, "cut to %d bytes", n)
			}
		})
	}
}

func TestDecodeRefuses(t *testing.T) {
	for _, code := range []string{"06", "d5 00 74 00", "d5 80 84 00 00 00 00", "48 d5 00 89 c0", "d5 00 66 90", "d5 00 d5 00 90", "ff ff", "0f 04", "66 e9 00 00 90 90", "c7 c8 00 00 00 00", strings.Repeat("66", 15) + "90", strings.Repeat("66", 80)} {
		_, ok := Decode(unhex(code), Mode64)
		assert.False(t, ok, code)
	}
}

func TestDisassemble(t *testing.T) {
	assert.Equal(t, "jne 0x1012", Mode64.Disassemble(unhex("75 10"), 0x1000))
	assert.Equal(t, ".byte 0xf3,0x0f,0x1e,0xfa", Mode64.Disassemble(unhex("f3 0f 1e fa"), 0))
}

// disagreement holds the tables to x86asm, wherever both know an instruction.
func disagreement(code []byte, mode Mode) string {
	ours, ok := Decode(code, mode)
	theirs, err := x86asm.Decode(code, int(mode))
	if !ok || err != nil || theirs.Op == 0 || theirs.Op == x86asm.VZEROUPPER || theirs.Op == x86asm.VZEROALL {
		return ""
	}
	// x86asm takes ud0 and ud1 without their operand, and reads VEX in encodings that processors refuse.
	if op := code[ours.OpAt]; ours.Kind == isa.Trap && op == 0x0f || (op == 0xc4 || op == 0xc5 || op == 0x62) && ours.OpAt > 0 {
		return ""
	}
	// Processors ignore the mode bits of a move to or from a control register.
	if op := code[ours.OpAt:]; op[0] == 0x0f && op[1]&0xfc == 0x20 {
		return ""
	}
	// x86asm takes EVEX's maps from 4 on for those from 0 on.
	if op := code[ours.OpAt:]; op[0] == 0x62 && op[1]&4 != 0 {
		return ""
	}
	rel, direct := theirs.Args[0].(x86asm.Rel)
	name := theirs.Op.String()
	branches := direct || name[0] == 'J' || strings.HasSuffix(name, "CALL") && name != "SYSCALL" ||
		name == "LJMP" || strings.Contains(name, "RET") && name != "SYSRET"
	if int(ours.Len) != theirs.Len || branches != ours.Kind.IsBranch() || direct != ours.Kind.IsDirect() || direct && int32(rel) != ours.Rel {
		return hex.EncodeToString(code[:min(len(code), maxLen)]) + ": x86asm reads " + theirs.String()
	}
	return ""
}

// textOf returns the .text of an x86 ELF file, or nil.
func textOf(path string) (code []byte, addr uint64, mode Mode) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, 0, 0
	}
	defer func() { _ = f.Close() }()
	if mode = map[elf.Machine]Mode{elf.EM_X86_64: Mode64, elf.EM_386: Mode32}[f.Machine]; mode != 0 {
		code, _ = f.Section(".text").Data()
	}
	return code, f.Section(".text").Addr, mode
}

// realCode lists binaries to sweep. Those that this machine lacks are skipped.
func realCode(t testing.TB) []string {
	paths := []string{fixturetest.Path(t, "calc"), fixturetest.Path(t, "calc-gcc"), fixturetest.Path(t, "pack-32")}
	for _, pattern := range []string{"/lib/x86_64-linux-gnu/lib[cm].so.6", "/lib32/libc.so.6"} {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	return paths
}

func TestAgreesWithX86asm(t *testing.T) {
	paths := realCode(t)
	if tool, err := exec.LookPath("go"); err == nil && runtime.GOOS == "linux" {
		paths = append(paths, tool) // nearly two million instructions
	}
	total := 0
	for _, path := range paths {
		code, _, mode := textOf(path)
		for len(code) > 0 {
			in, ok := Decode(code, mode)
			if !ok {
				code = code[1:] // data; the sweep is soon back in step
				continue
			}
			if why := disagreement(code, mode); why != "" {
				t.Fatal(path, why)
			}
			code, total = code[in.Len:], total+1
		}
	}
	assert.Greater(t, total, 5000)
	t.Log(total, "instructions")
}

func TestAgreesWithObjdump(t *testing.T) {
	if _, err := exec.LookPath("objdump"); err != nil || runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("needs GNU objdump for x86")
	}
	checked := 0
	row := regexp.MustCompile(`^ *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)`)
	for _, path := range realCode(t)[:min(4, len(realCode(t)))] {
		code, addr, mode := textOf(path)
		listing, err := exec.Command("objdump", "-d", "-w", "-j", ".text", path).Output()
		require.NoError(t, err)
		for line := range bytes.Lines(listing) {
			m := row.FindSubmatch(line)
			// objdump joins fwait to the next instruction, and lists a stray prefix alone.
			if m == nil || bytes.HasPrefix(m[2], []byte("9b")) || bytes.Contains(m[3], []byte("(bad)")) {
				continue
			}
			at, _ := strconv.ParseUint(string(m[1]), 16, 64)
			if in, _ := Decode(code[at-addr:], mode); int(in.Len) != len(bytes.Fields(m[2])) {
				t.Fatalf("%s: length %d for %s", path, in.Len, line)
			}
			checked++
		}
	}
	assert.Greater(t, checked, 2000)
}

func FuzzDecode(f *testing.F) {
	for _, tt := range instructions {
		f.Add(unhex(tt.code), tt.mode == Mode64)
	}
	f.Fuzz(func(t *testing.T, code []byte, long bool) {
		mode := map[bool]Mode{true: Mode64, false: Mode32}[long]
		if in, ok := Decode(code, mode); ok {
			require.LessOrEqual(t, int(in.Len), len(code))
			require.Empty(t, disagreement(append(code, make([]byte, maxLen)...), mode))
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	self, err := os.Executable()
	require.NoError(b, err)
	code, _, mode := textOf(self)
	if code == nil {
		code, _, mode = textOf(fixturetest.Path(b, "calc"))
	}
	for name, length := range map[string]func([]byte) int{
		"tables": func(code []byte) int { in, _ := Decode(code, mode); return int(in.Len) },
		"x86asm": func(code []byte) int { in, _ := x86asm.Decode(code, int(mode)); return in.Len },
	} {
		b.Run(name, func(b *testing.B) {
			for off := 0; b.Loop(); {
				off = (off + max(1, length(code[off:]))) % len(code)
			}
		})
	}
}
