package tokenizer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// A Vocabulary is a tokenizer as a GGUF file holds it, under keys that begin with tokenizer.ggml.
type Vocabulary struct {
	Model  string // "gpt2" for byte-level BPE, or "llama" for SentencePiece
	Pre    string // names how byte-level text is split into words
	Tokens []string
	Types  []int32
	Merges []string  // for byte-level BPE
	Scores []float32 // for SentencePiece
	Start  []int32   // what every text begins with
	Spaced bool      // whether SentencePiece adds a leading space
}

// The types of token.
const (
	normal = 1 + iota
	unknown
	control
	userDefined
)

// words is how Llama 3 and Qwen split text, up to the number of digits in a word.
const words = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,%d}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`

// FromVocabulary makes the tokenizer that a GGUF file's vocabulary was taken from.
func FromVocabulary(v Vocabulary) (_ *Tokenizer, err error) {
	if len(v.Types) != len(v.Tokens) || v.Model == "llama" && len(v.Scores) != len(v.Tokens) {
		return nil, fmt.Errorf("there are %d tokens, but %d types and %d scores", len(v.Tokens), len(v.Types), len(v.Scores))
	}
	var d description
	d.Model.Type, d.Model.Vocab = "BPE", make(map[string]int32, len(v.Tokens))
	for id, token := range v.Tokens {
		d.Model.Vocab[token] = int32(id)
		if kind := v.Types[id]; kind == unknown || kind == control || kind == userDefined {
			d.AddedTokens = append(d.AddedTokens, addedToken{ID: int32(id), Content: token})
		}
	}
	switch v.Model {
	case "gpt2":
		v.Spaced, err = false, d.splitWords(v.Pre)
	case "llama":
		d.Decoder = step{Type: "Sequence", Decoders: []step{{Type: "Replace", Pattern: pattern{String: space}}}}
		v.Merges = v.mergesByScore(d.Model.Vocab)
	default:
		err = fmt.Errorf("the tokenizer %q is not supported: use gpt2 or llama", v.Model)
	}
	if err != nil {
		return nil, err
	}
	if d.Model.Merges, err = json.Marshal(v.Merges); err != nil {
		return nil, err
	}
	return build(d, v.Start, v.Spaced)
}

func (d *description) splitWords(name string) error {
	var steps []step
	switch name {
	case "gpt-2":
		steps = []step{{Type: "ByteLevel"}}
	case "smollm":
		steps = []step{split(`\p{N}`), {Type: "ByteLevel"}}
	case "llama-bpe", "llama3", "llama-v3":
		steps, d.Model.IgnoreMerges = []step{split(fmt.Sprintf(words, 3))}, true
	case "qwen2", "deepseek-r1-qwen":
		steps, d.Normalizer = []step{split(fmt.Sprintf(words, 1))}, step{Type: "NFC"}
	default:
		return fmt.Errorf("the pre-tokenizer %q is not supported: use gpt-2, smollm, llama-bpe or qwen2", name)
	}
	d.PreTokenizer = step{Type: "Sequence", PreTokenizers: steps}
	return nil
}

// mergesByScore lists each way of joining two tokens into a third. SentencePiece makes the best-scored token first.
func (v Vocabulary) mergesByScore(ids map[string]int32) (merges []string) {
	var order []int
	for id, kind := range v.Types {
		if kind == normal {
			order = append(order, id)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(v.Scores[b], v.Scores[a]) })
	for _, id := range order {
		token := v.Tokens[id]
		for cut := range token {
			_, left := ids[token[:cut]]
			if _, right := ids[token[cut:]]; left && right {
				merges = append(merges, token[:cut]+" "+token[cut:])
			}
		}
	}
	return merges
}
