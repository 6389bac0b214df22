package tokenizer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/formats/gguf"
	"github.com/weft-tensor/weft/text/internal/metadata"
)

// GGUF's types of token.
const (
	normal = 1 + iota
	unknown
	control
	userDefined
)

// space is how SentencePiece writes a space.
const space = "▁"

// A ggufVocabulary is a tokenizer as a GGUF file holds it.
type ggufVocabulary struct {
	*metadata.Reader
	tokens []string
	types  []int32
	scores []float32
}

// FromGGUF makes the tokenizer that a GGUF file's vocabulary was taken from.
func FromGGUF(m gguf.Metadata) (*Tokenizer, error) {
	r := &metadata.Reader{Metadata: m, Prefix: "tokenizer.ggml."}
	v := ggufVocabulary{r, metadata.Get[[]string](r, "tokens", nil), metadata.Get[[]int32](r, "token_type", nil), metadata.Get[[]float32](r, "scores", nil)}
	kind, pre := metadata.Get(r, "model", ""), metadata.Get(r, "pre", "")
	if len(v.types) != len(v.tokens) || (kind == "llama" || kind == "t5") && len(v.scores) != len(v.tokens) {
		return nil, cmp.Or(r.Err, fmt.Errorf("there are %d tokens, but %d types and %d scores", len(v.tokens), len(v.types), len(v.scores)))
	}
	var d description
	var err error
	switch kind {
	case "gpt2":
		d, err = v.byteLevel(pre)
	case "llama":
		d = v.sentencePiece()
	case "t5":
		d = v.unigram()
	case "bert":
		d = v.wordPiece()
	default:
		err = fmt.Errorf("the tokenizer %q is not supported: use gpt2, llama, t5 or bert", kind)
	}
	for id, kind := range v.types {
		if kind == unknown || kind == control || kind == userDefined {
			d.AddedTokens = append(d.AddedTokens, addedToken{ID: int32(id), Content: v.tokens[id], Special: kind != userDefined})
		}
	}
	var start, end []int32
	if kind == "bert" {
		start, end = []int32{v.id("cls_token_id", v.id("bos_token_id", 101))}, []int32{v.id("seperator_token_id", 102)} //nolint:misspell // as GGUF has it
	} else {
		if metadata.Get(r, "add_bos_token", kind == "llama" || strings.HasPrefix(pre, "llama")) {
			start = []int32{v.id("bos_token_id", 1)}
		}
		if metadata.Get(r, "add_eos_token", kind == "t5") {
			end = []int32{v.id("eos_token_id", 1)}
		}
	}
	if err := cmp.Or(r.Err, err); err != nil {
		return nil, err
	}
	t, err := d.build()
	if err != nil {
		return nil, err
	}
	t.surround(start, end)
	return t, nil
}

func (v ggufVocabulary) id(key string, fallback int32) int32 { return int32(v.Int(key, int(fallback))) }

// unknown returns the spelling of the unknown token, if there is one.
func (v ggufVocabulary) unknown() string {
	if id := v.Int("unknown_token_id", slices.Index(v.types, unknown)); id >= 0 && id < len(v.tokens) {
		return v.tokens[id]
	}
	return ""
}

// llamaWords is how Llama 3 and Qwen split text, up to the number of digits in a word.
const llamaWords = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,%d}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`

func (v ggufVocabulary) byteLevel(pre string) (d description, err error) {
	d.Model = modelDescription{Type: "BPE", Vocab: vocabularyOf(v.tokens), Merges: mergesOf(metadata.Get[[]string](v.Reader, "merges", nil))}
	d.Decoder = step{Type: "ByteLevel"}
	bytes := step{Type: "ByteLevel", AddPrefixSpace: new(false)}
	words := func(digits int) step {
		bytes.UseRegex = new(false)
		return sequence(step{Type: "Split", Pattern: pattern{Regex: fmt.Sprintf(llamaWords, digits)}}, bytes)
	}
	switch pre {
	case "gpt-2":
		d.PreTokenizer = bytes
	case "smollm":
		d.PreTokenizer = sequence(step{Type: "Digits", IndividualDigits: true}, bytes)
	case "llama-bpe", "llama3", "llama-v3":
		d.PreTokenizer, d.Model.IgnoreMerges = words(3), true
	case "qwen2", "deepseek-r1-qwen":
		d.PreTokenizer, d.Normalizer = words(1), step{Type: "NFC"}
	default:
		err = fmt.Errorf("the pre-tokenizer %q is not supported: use gpt-2, smollm, llama-bpe or qwen2", pre)
	}
	return d, err
}

func (v ggufVocabulary) sentencePiece() (d description) {
	d.Model = modelDescription{Type: "BPE", Vocab: vocabularyOf(v.tokens), Unknown: v.unknown(), FuseUnknown: true, ByteFallback: true}
	d.Model.Merges = v.mergesByScore(d.Model.Vocab.ids)
	d.Normalizer = step{Type: "Replace", Pattern: pattern{String: " "}, Content: space}
	d.Decoder = sequence(step{Type: "Replace", Pattern: pattern{String: space}, Content: " "}, step{Type: "ByteFallback"}, step{Type: "Fuse"})
	if metadata.Get(v.Reader, "add_space_prefix", true) {
		d.Normalizer = sequence(step{Type: "Prepend", Prepend: space}, d.Normalizer)
		d.Decoder = sequence(d.Decoder, step{Type: "Strip", Content: " ", Start: 1})
	}
	return d
}

// mergesByScore lists each way of joining two tokens into a third. SentencePiece makes the best-scored token first.
func (v ggufVocabulary) mergesByScore(ids map[string]int32) (pairs merges) {
	var order []int
	for id, kind := range v.types {
		if kind == normal {
			order = append(order, id)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(v.scores[b], v.scores[a]) })
	for _, id := range order {
		token := v.tokens[id]
		for cut := range token {
			_, left := ids[token[:cut]]
			if _, right := ids[token[cut:]]; left && right {
				pairs = append(pairs, [2]string{token[:cut], token[cut:]})
			}
		}
	}
	return pairs
}

func (v ggufVocabulary) unigram() (d description) {
	d.Model = modelDescription{Type: "Unigram", Vocab: vocabularyOf(v.tokens), UnknownID: new(v.id("unknown_token_id", 2))}
	for _, score := range v.scores {
		d.Model.Vocab.scores = append(d.Model.Vocab.scores, float64(score))
	}
	d.Normalizer = step{Type: "Precompiled", CharsMap: metadata.Get[[]uint8](v.Reader, "precompiled_charsmap", nil)}
	d.Decoder = step{Type: "Metaspace", Replacement: space, AddPrefixSpace: new(metadata.Get(v.Reader, "add_space_prefix", true))}
	if d.PreTokenizer = d.Decoder; metadata.Get(v.Reader, "remove_extra_whitespaces", false) {
		d.PreTokenizer = sequence(step{Type: "WhitespaceSplit"}, d.Decoder)
	}
	return d
}

// wordPiece undoes GGUF's spelling, which marks the tokens that start a word and not those that continue one.
// The format does not say whether the model is cased, but then its vocabulary has capitals.
func (v ggufVocabulary) wordPiece() description {
	cased := false
	spellings := make([]string, len(v.tokens))
	for id, token := range v.tokens {
		start, starts := strings.CutPrefix(token, space)
		if spellings[id] = start; !starts && v.types[id] == normal && (!strings.HasPrefix(token, "[") || !strings.HasSuffix(token, "]")) {
			spellings[id] = "##" + token
		}
		cased = cased || token == space+"A"
	}
	d := bert(vocabularyOf(spellings), cmp.Or(v.unknown(), "[UNK]"))
	d.Normalizer.Lowercase = new(!cased)
	return d
}
