package arm64

import (
	"encoding/binary"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/arch/arm64/arm64asm"

	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/isa"
)

func encode(word uint32) []byte { return binary.LittleEndian.AppendUint32(nil, word) }

const pc = 0x10000000

// The words are llvm-mc 22's. The text is empty where there is no name to show.
var instructions = []struct {
	word     uint32
	kind     isa.Kind
	distance int64
	text     string
}{
	{0x54000041, isa.CondJump, 8, "b.ne 0x10000008"},
	{0x54800000, isa.CondJump, -1 << 20, "b.eq 0xff00000"},
	{0x54000051, isa.CondJump, 8, "bc.ne 0x10000008"},
	{0x34ffffe0, isa.CondJump, -4, "cbz w0, 0xffffffc"},
	{0xb5000061, isa.CondJump, 12, "cbnz x1, 0x1000000c"},
	{0xb6fc0002, isa.CondJump, -1 << 15, "tbz x2, #63, 0xfff8000"},
	{0x37080043, isa.CondJump, 8, "tbnz w3, #1, 0x10000008"},
	{0x74013fe0, isa.CondJump, -4, ""}, // cbgt w0, w1
	{0xf5c28040, isa.CondJump, 8, ""},  // cbeq x0, #5
	{0x14000000, isa.Jump, 0, "b 0x10000000"},
	{0x96000000, isa.Call, -1 << 27, "bl 0x8000000"},
	{0xd61f0220, isa.IndirectJump, 0, "br x17"},
	{0xd71f0a30, isa.IndirectJump, 0, "braa x17, x16"},
	{0xd61f0c3f, isa.IndirectJump, 0, "brabz x1"},
	{0xd63f0100, isa.IndirectCall, 0, "blr x8"},
	{0xd73f0d1f, isa.IndirectCall, 0, "blrab x8, sp"},
	{0xd63f091f, isa.IndirectCall, 0, "blraaz x8"},
	{0xd65f03c0, isa.Return, 0, "ret"},
	{0xd65f0bff, isa.Return, 0, "retaa"},
	{0xd65f0fff, isa.Return, 0, "retab"},
	{0x5500003f, isa.Return, 0, ""}, // retaasppc
	{0xd503201f, isa.Nop, 0, "nop"},
	{0xd503245f, isa.Plain, 0, "bti c"},
	{0xd503233f, isa.Plain, 0, "paciasp"},
	{0xd4000001, isa.Plain, 0, "svc #0x0"},
	{0x2518e3e0, isa.Plain, 0, ""}, // ptrue p0.b, of SVE
	{0xc00800ff, isa.Plain, 0, ""}, // zero {za}, of SME
	{0xb8e00020, isa.Plain, 0, ""}, // ldaddal w0, w0, [x1]
	{0xd4200020, isa.Trap, 0, "brk #0x1"},
	{0x00000000, isa.Trap, 0, ""}, // udf
	{0xd4d4d4d4, isa.Trap, 0, ""},
}

func TestDecode(t *testing.T) {
	for _, tt := range instructions {
		code := encode(tt.word)
		in, ok := isa.Decode(Arch{}, code)
		require.True(t, ok)
		assert.Equal(t, tt.kind, in.Kind, "%08x", tt.word)
		if tt.kind.IsDirect() {
			assert.Equal(t, pc+tt.distance, int64(in.TargetFrom(pc)), "%08x", tt.word)
		}
		if tt.text != "" {
			assert.Equal(t, tt.text, Arch{}.Disassemble(code, pc))
		}
		_, ok = isa.Decode(Arch{}, code[:3])
		assert.False(t, ok)
	}
	assert.Equal(t, ".inst 0x2518e3e0", Arch{}.Disassemble(encode(0x2518e3e0), pc))
}

// kindsByName gives the kind of each of llvm-objdump's mnemonics that is not plain.
var kindsByName = []struct {
	pattern *regexp.Regexp
	kind    isa.Kind
}{
	{regexp.MustCompile(`^(bc?\.\w+|[ct]bn?z)$`), isa.CondJump},
	{regexp.MustCompile(`^b$`), isa.Jump},
	{regexp.MustCompile(`^bl$`), isa.Call},
	{regexp.MustCompile(`^br(a[ab]z?)?$`), isa.IndirectJump},
	{regexp.MustCompile(`^blr(a[ab]z?)?$`), isa.IndirectCall},
	{regexp.MustCompile(`^e?ret(a[ab])?$`), isa.Return},
	{regexp.MustCompile(`^(brk|hlt|udf)$`), isa.Trap},
	{regexp.MustCompile(`^nop$`), isa.Nop},
}

func kindByName(mnemonic string) isa.Kind {
	for _, k := range kindsByName {
		if k.pattern.MatchString(mnemonic) {
			return k.kind
		}
	}
	return isa.Plain
}

func TestAgreesWithLLVMObjdump(t *testing.T) {
	if _, err := exec.LookPath("llvm-objdump"); err != nil {
		t.Skip("needs llvm-objdump")
	}
	for name, path := range map[string]string{
		"pack":      fixturetest.Path(t, "pack-arm64"),
		"libc":      "/usr/aarch64-linux-gnu/lib/libc.so.6",
		"libstdc++": "/usr/aarch64-linux-gnu/lib/libstdc++.so.6",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat(path); err != nil {
				t.Skip("needs Debian's libc6-arm64-cross and libstdc++6-arm64-cross")
			}
			listing, err := exec.Command("llvm-objdump", "-d", path).Output()
			require.NoError(t, err)
			checked := checkListing(t, listing)
			assert.Greater(t, checked, 1000)
			t.Log(checked, "instructions")
		})
	}
}

// listed matches "ADDRESS: WORD MNEMONIC OPERANDS <SYMBOL>". Before LLVM 15 the word is four bytes.
var listed = regexp.MustCompile(`^ *([0-9a-f]+): ([0-9a-f ]{8,})\t([a-z][^<]*)`)

// checkListing checks each instruction of a listing, and counts them.
func checkListing(t *testing.T, listing []byte) (checked int) {
	kinds := map[string]isa.Kind{}
	for line := range strings.Lines(string(listing)) {
		m := listed.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		addr, err := strconv.ParseUint(m[1], 16, 64)
		require.NoError(t, err)
		parts := strings.Fields(m[2])
		slices.Reverse(parts)
		word, err := strconv.ParseUint(strings.Join(parts, ""), 16, 32)
		require.NoError(t, err)
		fields := strings.Fields(m[3])
		mnemonic := fields[0]
		if _, known := kinds[mnemonic]; !known {
			kinds[mnemonic] = kindByName(mnemonic)
		}
		in, _ := isa.Decode(Arch{}, encode(uint32(word)))
		if in.Kind != kinds[mnemonic] {
			t.Fatalf("kind %d for %s", in.Kind, line)
		}
		target := "0x" + strconv.FormatUint(in.TargetFrom(addr), 16)
		if in.Kind.IsDirect() && target != fields[len(fields)-1] {
			t.Fatalf("target %s for %s", target, line)
		}
		checked++
	}
	return checked
}

// FuzzDecode holds the decoder to arm64asm, wherever that knows an instruction.
func FuzzDecode(f *testing.F) {
	for _, tt := range instructions {
		f.Add(tt.word)
	}
	f.Fuzz(func(t *testing.T, word uint32) {
		code := encode(word)
		in, _ := isa.Decode(Arch{}, code)
		require.NotEmpty(t, Arch{}.Disassemble(code, pc))
		theirs, err := arm64asm.Decode(code)
		if err != nil {
			return
		}
		switch theirs.Op {
		case arm64asm.B, arm64asm.BL, arm64asm.CBZ, arm64asm.CBNZ, arm64asm.TBZ, arm64asm.TBNZ:
			require.True(t, in.Kind.IsDirect(), theirs)
			require.Contains(t, theirs.Args, arm64asm.PCRel(in.Rel+instLen), theirs)
		case arm64asm.BR, arm64asm.BLR, arm64asm.RET, arm64asm.ERET, arm64asm.DRPS:
			require.True(t, in.Kind.IsBranch() && !in.Kind.IsDirect(), theirs)
		default:
			require.False(t, in.Kind.IsBranch(), theirs)
		}
	})
}
