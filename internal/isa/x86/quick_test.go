package x86

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/isa"
)

func TestQuickDecoderEqualsTheFullOne(t *testing.T) {
	for _, prefix := range []string{"", "\x0f", "\x41", "\x48", "\x4d\x0f"} {
		for n := range 1 << 17 {
			var code [window]byte
			copy(code[:], prefix+string([]byte{byte(n), byte(n >> 8), 0xa4 + byte(n>>16), 0x81, 0x92, 0xf3, 0x74}))
			var got isa.Inst
			Mode64.decodeQuickly(&got, code[:])
			if want, ok := decodeFully(&code, true); got != want {
				require.Failf(t, "the decoders differ", "% x: got %+v, want %+v (%t)", code[:8], got, want, ok)
			}
		}
	}
	withRecipe := 0
	for _, r := range recipes {
		withRecipe += int(bit(r.length > 0))
	}
	require.Greater(t, withRecipe, len(recipes)*3/4, "or the full decoder has been compared with itself")
}

func TestMayCallMissesNoDirectCall(t *testing.T) {
	calls := 0
	for n := range 1 << 16 {
		code := [window]byte{byte(n), byte(n >> 8)}
		for _, mode := range []Mode{Mode32, Mode64} {
			if in, ok := Decode(code[:], mode); ok && in.Kind == isa.Call {
				calls++
				require.True(t, mode.MayCall(code[:in.Len]), "% x", code[:in.Len])
			}
		}
	}
	require.Greater(t, calls, 512, "calls with a prefix must be among them")
	require.False(t, Mode64.MayCall([]byte{0xff, 0xd0, 0xc3}), "call *%rax; ret")
}
