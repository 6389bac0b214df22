package text

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/text/tokenizer"
)

// A Recognizer finds named entities, as transformers' token-classification pipeline does with the strategy "first":
// a word has the label of its first token, and neighbouring words with one label are one entity.
type Recognizer struct {
	*encoder
	tags []string
}

// An Entity is a part of a text that names something.
type Entity struct {
	Label      string  // such as "PER", without the B- or I- of its tags
	Text       string  // text[Start:End]
	Start, End int     // in bytes
	Score      float32 // the mean probability of its words' tags
}

// A Recognition is the entities of one text, in order.
type Recognition struct {
	Entities  []Entity
	Truncated bool // the text was longer than MaxTokens, and its end was not read
}

// OpenRecognizer opens a model for token classification. Its tags may follow IO, BIO, BIOES or BILOU.
func OpenRecognizer(ctx context.Context, model string, options ...Option) (*Recognizer, error) {
	e, err := openEncoder(ctx, model, "ForTokenClassification", options)
	if err != nil {
		return nil, err
	}
	err = e.compile(ctx, func(network backbone, in encoderInputs) ops.Tensor { return network.tokenLogits(in).Softmax(1) })
	if err != nil {
		return nil, err
	}
	return &Recognizer{e, e.labels()}, nil
}

// Recognize returns the entities of each text, in order.
func (r *Recognizer) Recognize(ctx context.Context, texts []string) ([]Recognition, error) {
	sequences, err := r.encodeTexts(ctx, texts, true)
	return mapSequences(sequences, func(i int, s sequence) Recognition {
		return Recognition{entities(texts[i], words(texts[i], s.Spans), r.tags, s.result), s.Truncated}
	}), err
}

// A word is some bytes of a text, and the first of their tokens.
type word struct{ start, end, token int }

// words returns the tokenizer's words, cut again at punctuation and the like, since some tokenizers split only at spaces.
func words(text string, spans []tokenizer.Span) (found []word) {
	for token, span := range spans {
		if span.Text < 0 {
			continue
		}
		start := span.End - len(strings.TrimLeftFunc(text[span.Start:span.End], unicode.IsSpace))
		if start == span.End {
			continue
		}
		if n := len(found) - 1; n >= 0 && spans[found[n].token].Word == span.Word && (start < found[n].end || !isBoundary(text[:found[n].end], text[start:])) {
			found[n].end = max(found[n].end, span.End)
		} else {
			found = append(found, word{start, span.End, token})
		}
	}
	return found
}

// isBoundary says whether punctuation, or a script that is written without spaces, lies where two texts meet.
func isBoundary(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	alone := func(r rune) bool { return unicode.In(r, unicode.Punct, unicode.Han, unicode.Hiragana, unicode.Thai) }
	return alone(last) || alone(first)
}

// entities groups words by their likeliest tags. The probabilities are [tokens, tags].
func entities(text string, words []word, tags []string, probabilities []float32) (found []Entity) {
	open := 0 // the words of the last entity, while another may join it
	for _, w := range words {
		scores := probabilities[w.token*len(tags):][:len(tags)]
		best := likeliest(scores)
		place, label, ok := strings.Cut(tags[best], "-")
		if !ok || len(place) != 1 || !strings.Contains("BIESLU", place) {
			place, label = "I", tags[best]
		}
		if label == "O" {
			open = 0
			continue
		}
		if open == 0 || found[len(found)-1].Label != label || strings.Contains("BSU", place) {
			found, open = append(found, Entity{Label: label, Start: w.start}), 0
		}
		open++
		e := &found[len(found)-1]
		e.End, e.Text, e.Score = w.end, text[e.Start:w.end], e.Score+(scores[best]-e.Score)/float32(open)
		if strings.Contains("ESLU", place) {
			open = 0
		}
	}
	return found
}
