package cli_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/pgogate/pgogate/internal/elftest"
)

// BenchmarkAudit audits a binary of 100 MB, whose 100,000 functions all have an entry count and make a call.
func BenchmarkAudit(b *testing.B) {
	const funcs, size = 100_000, 1000
	// Each calls the next, but for the last, which calls the first byte after the code.
	code := fmt.Sprintf("e8%02x%02x0000", (size-5)&0xff, (size-5)>>8) + strings.Repeat("4889c3", (size-7)/3) + "90c3"
	var w workload
	var addressMap []byte
	for i := range funcs {
		w.Funcs = append(w.Funcs, elftest.Fn(fmt.Sprint("f", i), code))
		addressMap = append(addressMap, 2, 3) // the version, and the features: an entry count and frequencies
		addressMap = binary.LittleEndian.AppendUint64(addressMap, uint64(elftest.Text+i*size))
		addressMap = append(addressMap, 1, 0, 0) // one block, with its ID and offset
		addressMap = binary.AppendUvarint(addressMap, size)
		addressMap = append(addressMap, 1, 100, 8) // it returns; the entry count; its frequency
	}
	const addressMapType = elf.SectionType(0x6fff4c0a)
	w.Sections = []elftest.Section{{Name: ".llvm_bb_addr_map", Type: addressMapType, Data: addressMap}}
	w.save(b)
	for b.Loop() {
		run(b, "audit prog")
	}
}
