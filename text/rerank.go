package text

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft-tensor/weft/ops"
)

// A Reranker scores pairs of texts, as sentence-transformers' CrossEncoder does.
type Reranker struct{ *encoder }

// A Relevance says how well a pair's second text answers its first.
type Relevance struct {
	Index     int // of the pair or the passage, as it was given
	Score     float32
	Truncated bool // the pair was longer than MaxTokens, and its longer text was cut first
}

// OpenReranker opens a classifier with one output. A score is its sigmoid, unless the model's files name another activation.
func OpenReranker(ctx context.Context, model string, options ...Option) (*Reranker, error) {
	e, err := openEncoder(ctx, model, "ForSequenceClassification", options)
	if err != nil {
		return nil, err
	}
	var config struct { // each release has had its own place for it
		Newest string `json:"activation_fn"`
		Newer  struct {
			Name string `json:"activation_fn"`
		} `json:"sentence_transformers"`
		Oldest string `json:"sbert_ce_default_activation_function"`
	}
	for _, file := range []string{"config.json", "config_sentence_transformers.json"} {
		if err := e.optionalJSON(ctx, file, &config); err != nil {
			return nil, err
		}
	}
	err = e.compile(ctx, func(network backbone, in encoderInputs) ops.Tensor {
		logits := network.textLogits(in)
		if logits.Err() == nil && !logits.Dim(1).Is(1) {
			return logits.Errorf("a reranker gives one score, and this model has %v labels: open it as a classifier", logits.Dim(1))
		}
		return torchActivation(cmp.Or(config.Newest, config.Newer.Name, config.Oldest, "Sigmoid"), logits)
	})
	if err != nil {
		return nil, err
	}
	return &Reranker{e}, nil
}

// Score returns the relevance of each pair, in order.
func (r *Reranker) Score(ctx context.Context, pairs []Pair) ([]Relevance, error) {
	sequences, err := r.encodePairs(ctx, pairs)
	return mapSequences(sequences, func(i int, s sequence) Relevance { return Relevance{i, s.result[0], s.Truncated} }), err
}

// Rank returns the relevance of each passage to a query, the best first.
func (r *Reranker) Rank(ctx context.Context, query string, passages []string) ([]Relevance, error) {
	pairs := make([]Pair, len(passages))
	for i, passage := range passages {
		pairs[i] = Pair{query, passage}
	}
	ranking, err := r.Score(ctx, pairs)
	slices.SortStableFunc(ranking, func(a, b Relevance) int { return cmp.Compare(b.Score, a.Score) })
	return ranking, err
}
