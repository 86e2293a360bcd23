// Tally counts the words of a made-up text. It imports nothing of Go's, so that a build
// with a profile has only the runtime to compile again.
package main

import (
	"example.com/stem"
	"example.com/tally/index"
)

// start returns what to run, and what to do after it. record.go replaces it.
var start = func() (rounds int, queries bool, stop func()) { return 1, true, func() {} }

func main() {
	rounds, queries, stop := start()
	work(rounds, queries)
	stop()
}

func work(rounds int, queries bool) {
	text := invent(20000)
	found := 0
	for round := 0; round < rounds; round++ {
		x := index.New(stem.Of)
		x.Add(text)
		for i := 0; queries && i < 60; i++ {
			found += x.Best(i)
		}
	}
	println(found)
}

func invent(words int) (text []byte) {
	endings := [...]string{" ", "s ", "ed ", "ing "}
	state := uint32(1)
	for ; words > 0; words-- {
		state = state*1664525 + 1013904223
		text = append(text, 'a'+byte(state>>27)%26, "aeiou"[state>>20&3], 'a'+byte(state>>12)%16)
		text = append(text, endings[state>>8&3]...)
	}
	return text
}
