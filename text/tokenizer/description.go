package tokenizer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A description is a tokenizer.json. The other formats are read into one.
type description struct {
	AddedTokens   []addedToken     `json:"added_tokens"`
	Normalizer    step             `json:"normalizer"`
	PreTokenizer  step             `json:"pre_tokenizer"`
	Model         modelDescription `json:"model"`
	PostProcessor step             `json:"post_processor"`
	Decoder       step             `json:"decoder"`
}

type modelDescription struct {
	Type         string     `json:"type"`
	Vocab        vocabulary `json:"vocab"`
	Merges       merges     `json:"merges"`
	Unknown      string     `json:"unk_token"`
	UnknownID    *int32     `json:"unk_id"`
	Prefix       string     `json:"continuing_subword_prefix"`
	Suffix       string     `json:"end_of_word_suffix"`
	LongestWord  int        `json:"max_input_chars_per_word"`
	Dropout      float64    `json:"dropout"`
	FuseUnknown  bool       `json:"fuse_unk"`
	ByteFallback bool       `json:"byte_fallback"`
	IgnoreMerges bool       `json:"ignore_merges"`
}

// inferType tells a model by its fields, since older files do not name it.
func (m *modelDescription) inferType() {
	switch {
	case m.Type != "":
	case m.Merges != nil:
		m.Type = "BPE"
	case m.Vocab.scores != nil:
		m.Type = "Unigram"
	case m.LongestWord > 0:
		m.Type = "WordPiece"
	default:
		m.Type = "WordLevel"
	}
}

type vocabulary struct {
	ids    map[string]int32
	scores []float64 // by id, for Unigram
}

func vocabularyOf(spellings []string) vocabulary {
	v := vocabulary{ids: make(map[string]int32, len(spellings))}
	for id, spelling := range spellings {
		v.ids[spelling] = int32(id)
	}
	return v
}

// UnmarshalJSON reads ids by their spellings, or a list of spellings with their scores.
func (v *vocabulary) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		return json.Unmarshal(text, &v.ids)
	}
	var entries [][2]json.RawMessage
	if err := json.Unmarshal(text, &entries); err != nil {
		return err
	}
	v.ids, v.scores = make(map[string]int32, len(entries)), make([]float64, len(entries))
	for id, entry := range entries {
		var spelling string
		score, err := parseScore(string(entry[1]))
		if cmp.Or(err, json.Unmarshal(entry[0], &spelling)) != nil {
			return fmt.Errorf("entry %d of the vocabulary is not a token and a score", id)
		}
		v.ids[spelling], v.scores[id] = int32(id), score
	}
	return nil
}

// parseScore rounds twice, as Python's tokenizers does: the digits, and then their quotient by a power
// of ten. The last bit decides between two orders of the same tokens, as in a long run of zeros.
func parseScore(number string) (float64, error) {
	whole, fraction, _ := strings.Cut(number, ".")
	digits, err := strconv.ParseInt(whole+fraction, 10, 64)
	if err != nil {
		return strconv.ParseFloat(number, 64)
	}
	return float64(digits) / math.Pow10(len(fraction)), nil
}

type merges [][2]string

// UnmarshalJSON reads pairs, or older files' strings with a space in the middle.
func (m *merges) UnmarshalJSON(text []byte) (err error) {
	if !strings.HasPrefix(strings.TrimLeft(string(text[1:min(len(text), 256)]), " \t\r\n"), `"`) {
		return json.Unmarshal(text, (*[][2]string)(m))
	}
	var lines []string
	err = json.Unmarshal(text, &lines)
	*m = mergesOf(lines)
	return err
}

func mergesOf(lines []string) merges {
	pairs := make(merges, 0, len(lines))
	for _, line := range lines {
		if left, right, _ := strings.Cut(line, " "); left != "#version:" {
			pairs = append(pairs, [2]string{left, right})
		}
	}
	return pairs
}

// A step is one part of the pipeline around the model. Its type decides which fields count.
type step struct {
	Type string `json:"type"`

	// A Sequence has one of these.
	Normalizers   []step `json:"normalizers"`
	PreTokenizers []step `json:"pretokenizers"`
	Processors    []step `json:"processors"`
	Decoders      []step `json:"decoders"`

	CleanText    *bool   `json:"clean_text"`
	ChineseChars *bool   `json:"handle_chinese_chars"`
	StripAccents *bool   `json:"strip_accents"`
	Lowercase    *bool   `json:"lowercase"`
	StripLeft    bool    `json:"strip_left"`
	StripRight   bool    `json:"strip_right"`
	Prepend      string  `json:"prepend"`
	CharsMap     []byte  `json:"precompiled_charsmap"`
	Pattern      pattern `json:"pattern"`
	Content      string  `json:"content"`

	Behavior         behavior `json:"behavior"`
	Invert           bool     `json:"invert"`
	IndividualDigits bool     `json:"individual_digits"`
	AddPrefixSpace   *bool    `json:"add_prefix_space"`
	UseRegex         *bool    `json:"use_regex"`
	Replacement      string   `json:"replacement"`
	PrependScheme    string   `json:"prepend_scheme"`
	Split            *bool    `json:"split"`

	Single        []templateItem                   `json:"single"`
	Pair          []templateItem                   `json:"pair"`
	SpecialTokens map[string]struct{ IDs []int32 } `json:"special_tokens"`
	CLS           [2]json.RawMessage               `json:"cls"` // a spelling and an id
	SEP           [2]json.RawMessage               `json:"sep"`
	TrimOffsets   *bool                            `json:"trim_offsets"`

	Prefix  string `json:"prefix"`
	Cleanup bool   `json:"cleanup"`
	Start   int    `json:"start"`
	Stop    int    `json:"stop"`
}

func flagOr(flag *bool, fallback bool) bool { return *cmp.Or(flag, &fallback) }

func sequence(steps ...step) step { return step{Type: "Sequence", Processors: steps} }

// flat returns the steps that s runs, in order.
func (s step) flat() (steps []step) {
	if s.Type != "Sequence" && s.Type != "" {
		return []step{s}
	}
	for _, part := range slices.Concat(s.Normalizers, s.PreTokenizers, s.Processors, s.Decoders) {
		steps = append(steps, part.flat()...)
	}
	return steps
}

// UnmarshalJSON refuses a step with no type, which would otherwise pass for none.
func (s *step) UnmarshalJSON(text []byte) error {
	type plain step
	if err := json.Unmarshal(text, (*plain)(s)); err != nil || s.Type != "" || string(text) == "null" {
		return err
	}
	return fmt.Errorf("a step with no type is not supported: %.60s", text)
}

// buildEach builds the steps of a sequence, and joins what they give.
func buildEach[T any](s step, build func(step) ([]T, error)) (all []T, err error) {
	for _, part := range s.flat() {
		built, err := build(part)
		if err != nil {
			return nil, err
		}
		all = append(all, built...)
	}
	return all, nil
}
