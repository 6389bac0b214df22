// Package tokenizer turns text into a model's token ids and back, as Hugging Face's tokenizers does.
//
// It has WordPiece, BPE and Unigram, and reads them from a tokenizer.json, BERT's vocab.txt or a GGUF file.
// A tokenizer with a step that it does not implement is refused, with that step's name.
package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// maxID is far above any real vocabulary. A table is as long as the largest id.
const maxID = 1 << 22

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	steps []splitter // from a text to its words
	model model
	processor
	decoding

	ids          map[string]int32 // of the model's tokens
	addedIDs     map[string]int32
	tokens       []string
	added        map[int32]addedToken
	longestAdded int
	workspaces   sync.Pool
	needsOrigins bool // a step asks whether a piece began the text
}

// Parse reads the contents of a tokenizer.json.
func Parse(text []byte) (*Tokenizer, error) {
	var d description
	if err := json.Unmarshal(text, &d); err != nil {
		return nil, err
	}
	return d.build()
}

func (d *description) build() (*Tokenizer, error) {
	if len(d.Model.Vocab.ids) == 0 {
		return nil, errors.New("the tokenizer has no vocabulary")
	}
	d.Model.inferType()
	t := &Tokenizer{ids: d.Model.Vocab.ids, addedIDs: map[string]int32{}, added: map[int32]addedToken{}}
	normalizers, badNormalizer := buildEach(d.Normalizer, step.normalizers)
	splitters, badSplitter := buildEach(d.PreTokenizer, step.splitters)
	var badModel, badProcessor, badDecoder error
	t.model, badModel = d.Model.build()
	t.processor, badProcessor = newProcessor(d.PostProcessor)
	t.decoding, badDecoder = newDecoding(d.Decoder)
	if err := cmp.Or(badModel, badNormalizer, badSplitter, badProcessor, badDecoder); err != nil {
		return nil, err
	}
	normalize := func(w *writer, p piece) piece {
		for _, change := range normalizers {
			p = change(w, p)
		}
		return p
	}
	raw, normalized := t.addTokens(d.AddedTokens, normalize)
	t.steps = append([]splitter{raw, rewriting(normalize), normalized}, splitters...)
	t.needsOrigins = slices.ContainsFunc(d.PreTokenizer.flat(), func(s step) bool { return s.PrependScheme == "first" })
	if err := cmp.Or(t.listTokens(t.ids), t.listTokens(t.addedIDs)); err != nil {
		return nil, err
	}
	return t, nil
}

// addTokens records the added tokens, and returns the steps that find them, before normalising and after.
func (t *Tokenizer) addTokens(tokens []addedToken, normalize normalizer) (before, after splitter) {
	raw, normalized := newTrie(0), newTrie(0)
	for i := range tokens {
		token := &tokens[i]
		if id, ok := t.ids[token.Content]; ok {
			token.ID = id
		}
		among := raw
		if token.sought = token.Content; token.Normalized {
			among, token.sought = normalized, normalize(&writer{}, piece{text: token.Content}).text
		}
		among.add(token.sought, int32(i))
		t.addedIDs[token.Content], t.added[token.ID] = token.ID, *token
		t.longestAdded = max(t.longestAdded, len(token.Content))
	}
	return extracting(raw, tokens), extracting(normalized, tokens)
}

// listTokens enters a vocabulary in the table from ids to spellings.
func (t *Tokenizer) listTokens(ids map[string]int32) error {
	for token, id := range ids {
		if id < 0 || id > maxID {
			return fmt.Errorf("token %q has the id %d, which is not from 0 to %d", token, id, maxID)
		}
		t.tokens = append(t.tokens, make([]string, max(int(id)+1-len(t.tokens), 0))...)
		t.tokens[id] = token
	}
	return nil
}

// Size returns one more than the largest id.
func (t *Tokenizer) Size() int { return len(t.tokens) }

// ID returns the id of a token, as the vocabulary spells it.
func (t *Tokenizer) ID(token string) (id int32, ok bool) {
	if id, ok = t.addedIDs[token]; !ok {
		id, ok = t.ids[token]
	}
	return id, ok
}

// Token returns the vocabulary's spelling of an id, such as "##ing" or "Ġthe", or "" if it has none.
func (t *Tokenizer) Token(id int32) string {
	if id < 0 || int(id) >= len(t.tokens) {
		return ""
	}
	return t.tokens[id]
}

// IsSpecial says whether an id is a token that marks something, such as [SEP], and is no part of a text.
func (t *Tokenizer) IsSpecial(id int32) bool { return t.added[id].Special }
