package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// bpe starts from characters, and joins the neighbours whose merge comes first in its list until none has one.
type bpe struct {
	ids            map[string]int32
	letters        []int32 // a faster table of the ids of the lowest code points, with -1 for none
	merges         map[[2]int32]merge
	prefix, suffix string // mark the characters after a word's first, and its last
	unknown        int32  // or -1 to drop such characters
	fuseUnknown    bool
	wholeWords     bool // a word that is a token needs no merges
	bytes          byteTokens
}

type merge struct{ rank, id int32 }

// A symbol links a token to its neighbours while they merge.
type symbol struct{ previous, next int }

func newBPE(d *modelDescription) (_ *bpe, err error) {
	if d.Dropout != 0 {
		return nil, errors.New("BPE's dropout is not supported")
	}
	m := &bpe{ids: d.Vocab.ids, merges: make(map[[2]int32]merge, len(d.Merges)), prefix: d.Prefix, suffix: d.Suffix,
		unknown: -1, fuseUnknown: d.FuseUnknown, wholeWords: d.IgnoreMerges, bytes: d.byteTokens()}
	for rank, pair := range d.Merges {
		left, hasLeft := m.ids[pair[0]]
		right, hasRight := m.ids[pair[1]]
		both, hasBoth := m.ids[pair[0]+strings.TrimPrefix(pair[1], m.prefix)]
		if !hasLeft || !hasRight || !hasBoth {
			return nil, fmt.Errorf("the merge of %q and %q needs a token that is not in the vocabulary", pair[0], pair[1])
		}
		m.merges[[2]int32{left, right}] = merge{int32(rank), both}
	}
	if m.prefix == "" && m.suffix == "" {
		for r := range byteLetters[0xad] + 1 {
			m.letters = append(m.letters, m.id(string(r)))
		}
	}
	if d.Unknown != "" {
		m.unknown, err = d.unknownID()
	}
	return m, err
}

func (m *bpe) id(spelling string) int32 {
	if id, ok := m.ids[spelling]; ok {
		return id
	}
	return -1
}

func (m *bpe) cut(s *scratch, word string) {
	if m.wholeWords {
		if id := m.id(word); id >= 0 {
			s.tokens = append(s.tokens, token{id, extent{0, len(word)}})
			return
		}
	}
	s.tokens = m.characters(s.tokens, word)
	s.tokens = s.tokens[:m.join(s, s.tokens)]
}

func (m *bpe) characters(tokens []token, word string) []token {
	afterUnknown := false
	for at, r := range word {
		t := token{-1, extent{at, at + utf8.RuneLen(r)}}
		if int(r) < len(m.letters) && m.letters[r] >= 0 {
			tokens, afterUnknown = append(tokens, token{m.letters[r], t.extent}), false
			continue
		}
		spelling := word[t.start:t.end]
		if t.start > 0 {
			spelling = m.prefix + spelling
		}
		if t.end == len(word) {
			spelling += m.suffix
		}
		known := true
		if t.id = m.id(spelling); t.id >= 0 {
			tokens = append(tokens, t)
		} else {
			tokens, known = m.bytes.spell(tokens, spelling, t.extent)
		}
		switch {
		case known || m.unknown < 0:
		case afterUnknown && m.fuseUnknown:
			tokens[len(tokens)-1].end = t.end
		default:
			tokens = append(tokens, token{m.unknown, t.extent})
		}
		afterUnknown = !known
	}
	return tokens
}

// join merges tokens in place, and returns how many are left.
func (m *bpe) join(s *scratch, tokens []token) (count int) {
	s.symbols, s.queue = s.symbols[:0], s.queue[:0]
	offer := func(left, right int) {
		if left >= 0 && right < len(tokens) {
			if found, ok := m.merges[[2]int32{tokens[left].id, tokens[right].id}]; ok {
				s.queue.push(candidate{found, left, tokens[left].id, tokens[right].id})
			}
		}
	}
	for i := range tokens {
		s.symbols = append(s.symbols, symbol{i - 1, i + 1})
		offer(i, i+1)
	}
	for len(s.queue) > 0 {
		c := s.queue.pop()
		left, right := &s.symbols[c.at], s.symbols[c.at].next
		if tokens[c.at].id != c.left || right == len(tokens) || tokens[right].id != c.right { // one has merged since
			continue
		}
		tokens[c.at].id, tokens[c.at].end, tokens[right].id = c.id, tokens[right].end, -1
		if left.next = s.symbols[right].next; left.next < len(tokens) {
			s.symbols[left.next].previous = c.at
		}
		offer(left.previous, c.at)
		offer(c.at, left.next)
	}
	for i := 0; i < len(tokens); i = s.symbols[i].next {
		tokens[count] = tokens[i]
		count++
	}
	return count
}

// A candidate is a merge of the token at a place with the next.
type candidate struct {
	merge
	at          int
	left, right int32
}

func (c candidate) before(d candidate) bool {
	return c.rank < d.rank || c.rank == d.rank && c.at < d.at
}

// A queue is a binary heap. Package heap would allocate for each candidate.
type queue []candidate

func (q *queue) push(c candidate) {
	*q = append(*q, c)
	for h, i := *q, len(*q)-1; i > 0 && h[i].before(h[(i-1)/2]); i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
	}
}

func (q *queue) pop() candidate {
	h, first := (*q)[:len(*q)-1], (*q)[0]
	(*q)[0] = (*q)[len(h)]
	for i, child := 0, 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(h[i]) {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	*q = h
	return first
}
