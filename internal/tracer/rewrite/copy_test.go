package rewrite

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each instruction stands at the start of its text, and names the address 0x100 bytes after its end.
func TestOperandsThatAreRelativeToRIP(t *testing.T) {
	near, low, far := Place{Distance: -0x1000}, Place{Start: 0x400000}, Place{Start: 0x7f00_0000_0000}
	for name, c := range map[string]struct {
		place      Place
		code, want string
	}{
		"near":                          {near, "8b0500010000", "8b0500110000"},
		"near, with an immediate":       {near, "833d0001000007", "833d0011000007"},
		"at a low address":              {low, "833d0001000007", "833c250701400007"},
		"with bits that extend nothing": {low, "4b8b0500010000", "488b042507014000"},
		"far":                           {far, "8b0500010000", "8b8600010000"},
		"far, into RSI":                 {far, "488b3500010000", "488bb700010000"},
		"far, andn of RSI into RDI":     {far, "c4e2c8f23d00010000", "c4e2c8f2bd00010000"},
	} {
		t.Run(name, func(t *testing.T) {
			code, err := hex.DecodeString(c.code)
			require.NoError(t, err)
			var in inst
			require.True(t, in.decode(code, 0))
			w := writer{place: c.place}
			w.copy(&in, false)
			assert.Contains(t, hex.EncodeToString(w.Bytes), c.want)
		})
	}
}

func TestWhatUsesGSOrLeaves64BitCodeIsUnsupported(t *testing.T) {
	for code, want := range map[string]bool{
		"64488b042500000000": true, // mov from FS
		"65488b042500000000": false,
		"f3480faed8":         false, // wrgsbase
		"f3480faed0":         true,  // wrfsbase
		"0faee8":             true,  // lfence
		"8ee8":               false, // mov to GS
		"cd80":               false,
		"cb":                 false, // far return
		"ff28":               false, // far jump
		"666648e800000000":   true,  // the padded call for thread-local storage
		"3effe0":             true,  // notrack jmp
	} {
		bytes, err := hex.DecodeString(code)
		require.NoError(t, err)
		var in inst
		assert.Equal(t, want, in.decode(bytes, 0), code)
	}
}
