// Package index has a hot call of each kind: direct, through an interface and a function
// value, of a closure and of a generic method.
package index

type slot struct {
	word  string
	count int
}

type scorer interface{ score(count, query int) int }

type damped struct{ steps int }

func (d damped) score(count, query int) int {
	for i := 0; i < d.steps; i++ {
		count = (count*7 + query) % 1021
	}
	return count
}

// An Index counts words.
type Index struct {
	slots    []slot
	scorer   scorer
	simplify func([]byte) []byte
}

// New returns an index that counts words in their simple form.
func New(simplify func([]byte) []byte) *Index {
	return &Index{make([]slot, 4096), damped{2}, simplify}
}

// Add counts the words of a text.
func (x *Index) Add(text []byte) {
	eachWord(text, func(word []byte) {
		word = x.simplify(word)
		x.lookup(word).count++
	})
}

func eachWord(text []byte, visit func([]byte)) {
	start := 0
	for i, c := range text {
		if c == ' ' {
			visit(text[start:i])
			start = i + 1
		}
	}
}

func (x *Index) lookup(word []byte) *slot {
	hash := uint32(0)
	for _, c := range word {
		hash = (hash ^ uint32(c)) * 0x9e3779b1
	}
	for i := int(hash >> 20); ; i = (i + 1) % len(x.slots) {
		s := &x.slots[i]
		if s.word == "" {
			s.word = string(word)
		}
		if s.word == string(word) {
			return s
		}
	}
}

// Best returns the highest score of any word.
func (x *Index) Best(query int) int {
	var best podium[int64]
	for i := range x.slots {
		if count := x.slots[i].count; count > 0 {
			points := x.scorer.score(count, query)
			best.offer(int64(points))
		}
	}
	return int(best.keys[0])
}

// A podium keeps the highest keys, highest first.
type podium[K int32 | int64] struct{ keys [8]K }

func (p *podium[K]) offer(key K) {
	for i := range p.keys {
		if key > p.keys[i] {
			key, p.keys[i] = p.keys[i], key
		}
	}
}
