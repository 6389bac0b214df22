package tokenizer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/weft-tensor/weft/hub"
)

// Load reads a model's tokenizer.json, or else BERT's vocab.txt with the settings in tokenizer_config.json.
func Load(ctx context.Context, repo *hub.Repo) (*Tokenizer, error) {
	file := "tokenizer.json"
	text, err := repo.ReadFile(ctx, file)
	parse := Parse
	if errors.Is(err, fs.ErrNotExist) {
		if words, noWords := repo.ReadFile(ctx, "vocab.txt"); !errors.Is(noWords, fs.ErrNotExist) {
			file, text, err = "vocab.txt", words, noWords
			parse = func(text []byte) (*Tokenizer, error) { return loadBERT(ctx, repo, string(text)) }
		}
	}
	if err != nil {
		return nil, err
	}
	t, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s of %s: %w", file, repo, err)
	}
	return t, nil
}

// bertSettings are what transformers saves beside a vocab.txt.
type bertSettings struct {
	Class        string               `json:"tokenizer_class"`
	Basic        *bool                `json:"do_basic_tokenize"`
	NeverSplit   []string             `json:"never_split"`
	Lowercase    *bool                `json:"do_lower_case"`
	StripAccents *bool                `json:"strip_accents"`
	ChineseChars *bool                `json:"tokenize_chinese_chars"`
	Added        map[int32]addedToken `json:"added_tokens_decoder"`
	Unknown      tokenName            `json:"unk_token"`
	CLS          tokenName            `json:"cls_token"`
	SEP          tokenName            `json:"sep_token"`
	Pad          tokenName            `json:"pad_token"`
	Mask         tokenName            `json:"mask_token"`
	Others       []tokenName          `json:"additional_special_tokens"`
}

// A tokenName is a special token's spelling, which is saved as a string or as an added token.
type tokenName string

func (n *tokenName) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return json.Unmarshal(text, (*string)(n))
	}
	return json.Unmarshal(text, &struct{ Content *string }{(*string)(n)})
}

var bertClasses = []string{"Bert", "DistilBert", "Electra", "MobileBert", "SqueezeBert", "ConvBert"}

func loadBERT(ctx context.Context, repo *hub.Repo, words string) (*Tokenizer, error) {
	s := bertSettings{Class: "Bert", Unknown: "[UNK]", CLS: "[CLS]", SEP: "[SEP]", Pad: "[PAD]", Mask: "[MASK]"}
	var extra map[string]int32
	for _, err := range []error{repo.JSON(ctx, "special_tokens_map.json", &s), repo.JSON(ctx, "tokenizer_config.json", &s), repo.JSON(ctx, "added_tokens.json", &extra)} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if class, _, _ := strings.Cut(s.Class, "Tokenizer"); !slices.Contains(bertClasses, class) {
		return nil, fmt.Errorf("the tokenizer_class %s is not supported without a tokenizer.json", s.Class)
	}
	if !flagOr(s.Basic, true) || len(s.NeverSplit) > 0 {
		return nil, errors.New("never_split, and turning off do_basic_tokenize, are not supported")
	}
	var spellings []string
	for line := range strings.Lines(words) {
		spellings = append(spellings, strings.TrimRightFunc(line, unicode.IsSpace))
	}
	d := bert(vocabularyOf(spellings), string(s.Unknown))
	d.Normalizer.Lowercase, d.Normalizer.StripAccents, d.Normalizer.ChineseChars = s.Lowercase, s.StripAccents, s.ChineseChars
	d.AddedTokens = s.addedTokens(d.Model.Vocab, extra)
	t, err := d.build()
	if err != nil {
		return nil, err
	}
	cls, hasCLS := t.ID(string(s.CLS))
	sep, hasSEP := t.ID(string(s.SEP))
	if !hasCLS || !hasSEP {
		return nil, fmt.Errorf("the vocabulary lacks %s or %s", s.CLS, s.SEP)
	}
	t.surround([]int32{cls}, []int32{sep})
	return t, nil
}

// addedTokens gathers them from the three places that may list them. The fullest description counts.
func (s bertSettings) addedTokens(v vocabulary, extra map[string]int32) []addedToken {
	tokens := map[string]addedToken{}
	for spelling, id := range extra {
		tokens[spelling] = addedToken{ID: id, Content: spelling, Normalized: true}
	}
	for _, special := range append(s.Others, s.Unknown, s.CLS, s.SEP, s.Pad, s.Mask) {
		spelling := string(special)
		if id, ok := v.ids[spelling]; ok || extra[spelling] > 0 {
			tokens[spelling] = addedToken{ID: cmp.Or(id, extra[spelling]), Content: spelling, Special: true}
		}
	}
	for id, token := range s.Added {
		token.ID = id
		tokens[token.Content] = token
	}
	return slices.SortedFunc(maps.Values(tokens), func(a, b addedToken) int { return cmp.Compare(a.ID, b.ID) })
}

// bert describes BERT's tokenizer, but for its special tokens.
func bert(v vocabulary, unknown string) description {
	return description{
		Normalizer:   step{Type: "BertNormalizer"},
		PreTokenizer: step{Type: "BertPreTokenizer"},
		Model:        modelDescription{Type: "WordPiece", Vocab: v, Unknown: unknown, Prefix: "##"},
		Decoder:      step{Type: "WordPiece", Prefix: "##", Cleanup: true},
	}
}
