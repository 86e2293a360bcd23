package calls_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/calls"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func TestCallersWithoutDWARF(t *testing.T) {
	graph := calls.Of(elftest.Program(t,
		elftest.Fn("leaf.llvm.7", "90 c3"),                 // at 0
		elftest.Fn("twice", "e8 f9ffffff e8 f4ffffff c3"),  // at 2
		elftest.Fn("tail", "eb f1"),                        // at 13
		elftest.Fn("into_the_middle", "eb f0"),             // at 15
		elftest.Fn("itself", "e8 fbffffff c3"),             // at 17
		elftest.Fn("with_data", "e8 e6ffffff c3 06 07 06"), // at 23
		elftest.Fn("indirect", "ff d0 c3"),
	))
	assert.Equal(t, []string{"tail", "twice"}, graph.Callers("leaf"), "by key, sorted, and each once")
	assert.Equal(t, []string{"with_data"}, graph.Callers("twice"))
	assert.Empty(t, graph.Callers("itself"))
	assert.Empty(t, graph.Callers("unknown"))
	assert.Empty(t, graph.Hosts("leaf"))
}

func TestFixtures(t *testing.T) {
	for _, name := range []string{"pack", "pack-32", "pack-arm64"} {
		t.Run(name, func(t *testing.T) {
			binary, err := elfbin.Open(fixturetest.Path(t, name), "")
			require.NoError(t, err)
			defer binary.Close()
			graph := calls.Of(cfg.New(binary))
			assert.Equal(t, []string{"tokenize"}, graph.Callers("find_match"))
			assert.Empty(t, graph.Hosts("find_match"))
			assert.Empty(t, graph.Callers("lighter_first"), "qsort calls it through a pointer")
			assert.Equal(t, []string{"pack_block", "write_code", "write_tokens"}, graph.Hosts("put_bits"), "in two source files")
			assert.Equal(t, []string{"read_code", "unpack_block"}, graph.Hosts("get_bit"), "directly, or by way of get_bits")
		})
	}
}
