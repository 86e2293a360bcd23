package elfbin

import (
	"debug/dwarf"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAParsersPanicBecomesAnError(t *testing.T) {
	var data *dwarf.Data
	assert.ErrorContains(t, parse(func() error {
		_, err := data.LineReader(nil)
		return err
	}), "nil pointer")

	var file *File
	assert.Panics(t, func() {
		_ = parse(func() error { return file.checkCode() })
	})
}
