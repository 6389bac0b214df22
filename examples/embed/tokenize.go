package main

import (
	"strings"
	"unicode"

	"github.com/gomlx/go-huggingface/tokenizers/hftokenizer"
	"golang.org/x/text/unicode/norm"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
)

// maxTokens is where sentence-transformers cuts a text for this model.
const maxTokens = 256

type tokenizer struct{ *hftokenizer.Tokenizer }

func loadTokenizer(path string) (tokenizer, error) {
	t, err := hftokenizer.NewFromFile(nil, path)
	return tokenizer{t}, err
}

// encode returns a text's ids, from [CLS] to [SEP].
func (t tokenizer) encode(text string) []int {
	ids := t.Encode(norm.NFC.String(strings.Map(clean, text))) // the library does not normalise ideographs
	if len(ids) > maxTokens {
		ids = append(ids[:maxTokens-1], ids[len(ids)-1])
	}
	return ids
}

// clean does the part of BERT's cleaning that the library leaves out. Without it, a
// byte order mark or a soft hyphen makes its whole word unknown.
func clean(r rune) rune {
	switch {
	case unicode.In(r, unicode.Cf, unicode.Co):
		return -1
	case unicode.In(r, unicode.Zl, unicode.Zp):
		return ' '
	}
	return r
}

// batch returns the model's inputs, with each text padded to the longest.
func (t tokenizer) batch(texts []string) weft.Arrays {
	rows, length := make([][]int, len(texts)), 0
	for i, text := range texts {
		rows[i] = t.encode(text)
		length = max(length, len(rows[i]))
	}
	ids, mask := make([]int64, len(rows)*length), make([]int64, len(rows)*length)
	for i, row := range rows {
		for j, id := range row {
			ids[i*length+j], mask[i*length+j] = int64(id), 1
		}
	}
	return weft.Arrays{
		"input_ids":      graph.ArrayOf(ids, len(rows), length),
		"attention_mask": graph.ArrayOf(mask, len(rows), length),
	}
}
