package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressGivesWayToOutput(t *testing.T) {
	var terminal strings.Builder
	p := newProgress(&terminal)
	assert.Nil(t, p.timer, "nothing is shown where there is no terminal")

	p.terminal, p.timer = &terminal, time.AfterFunc(time.Hour, func() {})
	p.set("checking a\x1b[2J")
	p.show()
	fmt.Fprint(p.before(&terminal), "PASS")
	p.stop()
	p.show()
	assert.Regexp(t, `^\r\x1b\[Kpgogate: checking a\\x1b\[2J… \d+ s\r\x1b\[KPASS$`, terminal.String())
}
