package tokenizer

import (
	"iter"
	"unicode/utf8"
)

// A trie finds the keys that a text starts with.
type trie struct {
	edges map[edge]node
	ascii [utf8.RuneSelf]node // a faster copy of the root's edges, where most searches end
}

type edge struct {
	from   int32 // the root is 0
	letter rune
}

type node struct {
	number int32
	value  int32 // or -1 if no key ends here
}

func newTrie(keys int) *trie { return &trie{edges: make(map[edge]node, keys)} }

func (t *trie) add(key string, value int32) {
	var from int32
	for at, r := range key {
		next, ok := t.edges[edge{from, r}]
		if !ok {
			next = node{int32(len(t.edges) + 1), -1}
		}
		if at+utf8.RuneLen(r) == len(key) {
			next.value, ok = value, false
		}
		if !ok {
			t.edges[edge{from, r}] = next
		}
		if from == 0 && r < utf8.RuneSelf {
			t.ascii[r] = next
		}
		from = next.number
	}
}

// prefixes yields the length and the value of each key that text starts with, the shortest first.
func (t *trie) prefixes(text string) iter.Seq2[int, int32] {
	return func(yield func(int, int32) bool) {
		var n node
		for at, r := range text {
			if at == 0 && r < utf8.RuneSelf {
				n = t.ascii[r]
			} else {
				n = t.edges[edge{n.number, r}]
			}
			if n.number == 0 || n.value >= 0 && !yield(at+utf8.RuneLen(r), n.value) {
				return
			}
		}
	}
}

// longest returns the length and the value of the longest key that text starts with. The length is 0 if there is none.
func (t *trie) longest(text string) (length int, value int32) {
	for length, value = range t.prefixes(text) { //nolint:revive // the last one is wanted
	}
	return length, value
}
