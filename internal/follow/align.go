package follow

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/follow/source"
)

// A piece is a line or a function, ready to be compared.
type piece struct {
	text string
	// parts holds hashes, sorted: of a line's tokens, or of a function's pairs of neighbouring tokens.
	parts []uint64
}

func linePieces(lines []source.Line) []piece {
	pieces := make([]piece, len(lines))
	for i, line := range lines {
		pieces[i] = newPiece(line.Tokens, 1)
	}
	return pieces
}

// newPiece makes a part of each run of so many tokens.
func newPiece(tokens []string, run int) piece {
	p := piece{text: strings.Join(tokens, " ")}
	hash := fnv.New64a()
	for i := 0; i+run <= len(tokens); i++ {
		hash.Reset()
		for _, token := range tokens[i : i+run] {
			hash.Write(append([]byte(token), 0))
		}
		p.parts = append(p.parts, hash.Sum64())
	}
	slices.Sort(p.parts)
	return p
}

// likeness returns the share of their parts that two pieces have in common.
func likeness(a, b piece) float64 {
	common := 0
	for i, j := 0, 0; i < len(a.parts) && j < len(b.parts); {
		order := cmp.Compare(a.parts[i], b.parts[j])
		if order == 0 {
			common++
		}
		if order <= 0 {
			i++
		}
		if order >= 0 {
			j++
		}
	}
	return 2 * float64(common) / float64(max(1, len(a.parts)+len(b.parts)))
}

// align returns, by index, which new piece each old one has become. It leaves out an old piece that
// is not at least so much like any.
//
// A piece whose text stands once on each side is paired wherever it went. The rest keep their order.
func align(was, is []piece, least float64) map[int]int {
	pairs := alignInOrder(was, is, least)
	inOld, inNew := unique(was), unique(is)
	owners := map[int]int{}
	for i, j := range pairs {
		owners[j] = i
	}
	for i, p := range was {
		j, once := inNew[p.text]
		if _, alsoOnce := inOld[p.text]; !once || !alsoOnce {
			continue
		}
		if owner, taken := owners[j]; taken && pairs[owner] == j {
			delete(pairs, owner)
		}
		pairs[i] = j
	}
	return pairs
}

// unique returns the index of each text that stands once.
func unique(pieces []piece) map[string]int {
	count, index := map[string]int{}, map[string]int{}
	for i, p := range pieces {
		if count[p.text]++; count[p.text] == 1 {
			index[p.text] = i
		} else {
			delete(index, p.text)
		}
	}
	return index
}

// alignInOrder finds the pairs that keep their order and are most alike in sum.
func alignInOrder(was, is []piece, least float64) map[int]int {
	pairs := map[int]int{}
	start, n, m := 0, len(was), len(is)
	for ; start < n && start < m && was[start].text == is[start].text; start++ {
		pairs[start] = start
	}
	for ; start < n && start < m && was[n-1].text == is[m-1].text; n, m = n-1, m-1 {
		pairs[n-1] = m - 1
	}
	was, is = was[start:n], is[start:m]
	// This is a second of work, and 2,000 changed lines on each side. Only generated code has more.
	const mostCells = 4_000_000
	if len(was)*len(is) > mostCells {
		return pairs
	}

	// best[i][j] is the largest sum for was[i:] and is[j:]. Squares make one equal line worth more than two similar ones.
	best := make([][]float32, len(was)+1)
	best[len(was)] = make([]float32, len(is)+1)
	for i := len(was) - 1; i >= 0; i-- {
		best[i] = make([]float32, len(is)+1)
		for j := len(is) - 1; j >= 0; j-- {
			best[i][j] = max(best[i+1][j], best[i][j+1])
			if alike := likeness(was[i], is[j]); alike >= least {
				best[i][j] = max(best[i][j], best[i+1][j+1]+float32(alike*alike))
			}
		}
	}
	for i, j := 0, 0; i < len(was) && j < len(is); {
		switch best[i][j] {
		case best[i+1][j]:
			i++
		case best[i][j+1]:
			j++
		default:
			pairs[start+i] = start + j
			i, j = i+1, j+1
		}
	}
	return pairs
}
