package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A template says where the texts go among the special tokens.
type template []slot

type slot struct {
	text       int // 0 or 1, or -1 for the token id
	id, typeID int32
}

type templateItem struct {
	SpecialToken, Sequence *struct {
		ID     string `json:"id"`
		TypeID int32  `json:"type_id"`
	}
}

// A processor is the last step, which adds the special tokens.
type processor struct {
	single, pair template
	trims        []bool // for each step that takes the spaces out of spans, whether it spares one that was added first
}

func newProcessor(steps step) (p processor, err error) {
	p.single, p.pair = template{{}}, template{{}, {text: 1, typeID: 1}}
	templates := 0
	for _, s := range steps.flat() {
		if (s.Type == "ByteLevel" || s.Type == "RobertaProcessing") && flagOr(s.TrimOffsets, true) {
			p.trims = append(p.trims, flagOr(s.AddPrefixSpace, true))
		}
		switch s.Type {
		case "ByteLevel":
			continue
		case "TemplateProcessing":
			var badPair error
			p.single, err = s.template(s.Single, 1)
			p.pair, badPair = s.template(s.Pair, 2)
			err = cmp.Or(err, badPair)
		case "BertProcessing", "RobertaProcessing":
			var cls, sep int32
			err = cmp.Or(json.Unmarshal(s.CLS[1], &cls), json.Unmarshal(s.SEP[1], &sep))
			if p.surround([]int32{cls}, []int32{sep}); s.Type == "RobertaProcessing" {
				p.pair = template{{-1, cls, 0}, {}, {-1, sep, 0}, {-1, sep, 0}, {text: 1}, {-1, sep, 0}}
			}
		default:
			return p, fmt.Errorf("the post-processor %q is not supported", s.Type)
		}
		if templates++; templates > 1 {
			err = errors.New("a second template is not supported")
		}
		if err != nil {
			return p, fmt.Errorf("the post-processor %s: %w", s.Type, err)
		}
	}
	return p, nil
}

// surround starts with some tokens, and ends each text with others, as BERT does.
func (p *processor) surround(start, end []int32) {
	specials := func(t template, ids []int32, typeID int32) template {
		for _, id := range ids {
			t = append(t, slot{-1, id, typeID})
		}
		return t
	}
	first := func() template { return specials(append(specials(nil, start, 0), slot{}), end, 0) }
	p.single, p.pair = first(), specials(append(first(), slot{text: 1, typeID: 1}), end, 1)
}

func (s step) template(items []templateItem, texts int) (t template, err error) {
	for _, item := range items {
		switch {
		case item.Sequence != nil && item.Sequence.ID == "A":
			t = append(t, slot{typeID: item.Sequence.TypeID})
		case item.Sequence != nil && item.Sequence.ID == "B" && texts == 2:
			t = append(t, slot{text: 1, typeID: item.Sequence.TypeID})
		case item.SpecialToken != nil && s.SpecialTokens[item.SpecialToken.ID].IDs != nil:
			for _, id := range s.SpecialTokens[item.SpecialToken.ID].IDs {
				t = append(t, slot{-1, id, item.SpecialToken.TypeID})
			}
		default:
			return nil, errors.New("an item is neither one of the texts nor a listed special token")
		}
	}
	return t, nil
}

func (t template) specials() (count int) {
	for _, s := range t {
		if s.text < 0 {
			count++
		}
	}
	return count
}

// trim moves a span of a text past as many characters as its token's spelling has spaces at each end.
func (p *processor) trim(s Span, text, spelling string, first bool) Span {
	isSpace := func(r rune) bool { return r == byteLetters[' '] || unicode.IsSpace(r) }
	for _, spareFirst := range p.trims {
		leading := utf8.RuneCountInString(spelling[:len(spelling)-len(strings.TrimLeftFunc(spelling, isSpace))])
		if spareFirst && leading == 1 && (first || s.Start == 0) {
			leading = 0
		}
		for range leading {
			_, size := utf8.DecodeRuneInString(text[s.Start:s.End])
			s.Start += size
		}
		for range utf8.RuneCountInString(spelling[len(strings.TrimRightFunc(spelling, isSpace)):]) {
			_, size := utf8.DecodeLastRuneInString(text[s.Start:s.End])
			s.End -= size
		}
	}
	return s
}
