package tokenizer

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A splitter is a pre-tokenizer: it appends the words of a piece, none of them empty.
type splitter func(words []piece, w *writer, p piece) []piece

// gpt2Words is how byte-level BPE splits text, unless it is told otherwise.
const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

func (s step) splitters() ([]splitter, error) {
	spaces := split(findEach(unicode.IsSpace), removed, false)
	switch s.Type {
	case "WhitespaceSplit":
		return []splitter{spaces}, nil
	case "BertPreTokenizer":
		return []splitter{spaces, split(findEach(classOf("punctuation").has), isolated, false)}, nil
	case "Whitespace":
		return []splitter{spaces, split(findRuns(classOf("word")), isolated, false)}, nil
	case "Digits":
		if s.IndividualDigits {
			return []splitter{split(findEach(classOf("numeric").has), isolated, false)}, nil
		}
		return []splitter{split(findRuns(classOf("numeric")), isolated, false)}, nil
	case "Punctuation":
		return s.splitAt(findEach(classOf("punctuation").has))
	case "Split":
		find, err := s.Pattern.finder()
		if err != nil {
			return nil, err
		}
		return s.splitAt(find)
	case "Metaspace":
		return s.metaspace()
	case "ByteLevel":
		return s.byteLevel()
	}
	return nil, fmt.Errorf("the pre-tokenizer %q is not supported", s.Type)
}

// A behavior says what becomes of the matches when a text is split at them.
type behavior string

const (
	removed      behavior = "Removed"
	isolated     behavior = "Isolated"
	withPrevious behavior = "MergedWithPrevious"
	withNext     behavior = "MergedWithNext"
	contiguous   behavior = "Contiguous"
)

func (s step) splitAt(find finder) ([]splitter, error) {
	switch b := cmp.Or(s.Behavior, isolated); b {
	case removed, isolated, withPrevious, withNext, contiguous:
		return []splitter{split(find, b, s.Invert)}, nil
	}
	return nil, fmt.Errorf("the behavior %q is not supported", s.Behavior)
}

// joins says whether two neighbouring stretches stay one word, given whether each is a match.
func (b behavior) joins(left, right bool) bool {
	switch b {
	case withPrevious:
		return !left && right
	case withNext:
		return left && !right
	}
	return b == contiguous && left == right
}

func split(find finder, b behavior, invert bool) splitter {
	return func(words []piece, w *writer, p piece) []piece {
		word, isMatch := extent{}, false // so far
		flush := func() {
			if word.end > word.start && (b != removed || !isMatch) {
				words = append(words, p.slice(word.start, word.end))
			}
			word.start = word.end
		}
		extend := func(end int, matches bool) {
			if !b.joins(isMatch, matches) {
				flush()
			}
			word.end, isMatch = end, matches
		}
		for _, match := range w.find(find, p) {
			if match.start > word.end {
				extend(match.start, invert)
			}
			extend(match.end, !invert)
		}
		if word.end < len(p.text) {
			extend(len(p.text), invert)
		}
		flush()
		return words
	}
}

// rewriting makes a step that changes each word, and splits none.
func rewriting(change normalizer) splitter {
	return func(words []piece, w *writer, p piece) []piece { return append(words, change(w, p)) }
}

// prependScheme says which pieces Metaspace puts a space before.
func (s step) prependScheme() string {
	if !flagOr(s.AddPrefixSpace, true) {
		return "never"
	}
	return cmp.Or(s.PrependScheme, "always")
}

func (s step) metaspace() ([]splitter, error) {
	scheme := s.prependScheme()
	if utf8.RuneCountInString(s.Replacement) != 1 || scheme != "always" && scheme != "first" && scheme != "never" {
		return nil, fmt.Errorf("a Metaspace with the replacement %q and the prepend_scheme %q is not supported", s.Replacement, scheme)
	}
	steps := []splitter{rewriting(replace(findString(" "), s.Replacement)), rewriting(func(w *writer, p piece) piece {
		if strings.HasPrefix(p.text, s.Replacement) || scheme == "never" || scheme == "first" && p.origin(0).start > 0 {
			return p
		}
		return w.prepend(s.Replacement, p)
	})}
	if flagOr(s.Split, true) {
		steps = append(steps, split(findString(s.Replacement), withNext, false))
	}
	return steps, nil
}

func (s step) byteLevel() (steps []splitter, err error) {
	if flagOr(s.AddPrefixSpace, true) {
		steps = append(steps, rewriting(func(w *writer, p piece) piece {
			if p.text[0] == ' ' {
				return p
			}
			return w.prepend(" ", p)
		}))
	}
	if flagOr(s.UseRegex, true) {
		find, err := findRegex(gpt2Words)
		if err != nil {
			return nil, err
		}
		steps = append(steps, split(find, isolated, false))
	}
	return append(steps, rewriting(func(w *writer, p piece) piece {
		for at := range len(p.text) {
			w.writeRune(byteLetters[p.text[at]], p.origin(at))
		}
		return w.finish()
	})), nil
}

// Byte-level BPE writes each byte as a visible character: its own in Latin-1 if it has one, or else the next from U+0100.
var byteLetters, letterBytes = func() (letters [256]rune, bytes map[rune]byte) {
	bytes = map[rune]byte{}
	spare := rune(len(letters))
	for b := range rune(len(letters)) {
		if letters[b] = b; b <= ' ' || b >= 0x7f && b <= 0xa0 || b == 0xad {
			letters[b], spare = spare, spare+1
		}
		bytes[letters[b]] = byte(b)
	}
	return letters, bytes
}()
