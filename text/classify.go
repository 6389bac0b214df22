package text

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/ops"
)

// A Classifier labels texts or pairs, as transformers' text-classification pipeline does.
type Classifier struct {
	*encoder
	names []string
}

// A Classification is a text's likeliest label, and the scores of all.
type Classification struct {
	Label     string
	Score     float32
	Scores    []float32 // in the order of Labels
	Truncated bool      // the text was longer than MaxTokens, and its end was not read
}

// OpenClassifier opens a model for sequence classification. Its scores are a softmax; or sigmoids,
// if it has one label or a text may have several; or for regression, its outputs as they are.
func OpenClassifier(ctx context.Context, model string, options ...Option) (*Classifier, error) {
	e, err := openEncoder(ctx, model, "ForSequenceClassification", options)
	if err != nil {
		return nil, err
	}
	err = e.compile(ctx, func(network backbone, in encoderInputs) ops.Tensor {
		switch logits := network.textLogits(in); {
		case logits.Err() != nil || e.config.Problem == "regression":
			return logits
		case e.config.Problem == "multi_label_classification" || logits.Dim(1).Is(1):
			return logits.Sigmoid()
		default:
			return logits.Softmax(1)
		}
	})
	if err != nil {
		return nil, err
	}
	return &Classifier{e, e.labels()}, nil
}

// Labels returns the model's labels.
func (c *Classifier) Labels() []string { return slices.Clone(c.names) }

// Classify returns a classification of each text, in order.
func (c *Classifier) Classify(ctx context.Context, texts []string) ([]Classification, error) {
	sequences, err := c.encodeTexts(ctx, texts, false)
	return mapSequences(sequences, c.classification), err
}

// ClassifyPairs is Classify for a model that compares two texts, such as a premise and a hypothesis.
func (c *Classifier) ClassifyPairs(ctx context.Context, pairs []Pair) ([]Classification, error) {
	sequences, err := c.encodePairs(ctx, pairs)
	return mapSequences(sequences, c.classification), err
}

func (c *Classifier) classification(_ int, s sequence) Classification {
	best := likeliest(s.result)
	return Classification{c.names[best], s.result[best], s.result, s.Truncated}
}

func likeliest(scores []float32) int { return max(slices.Index(scores, slices.Max(scores)), 0) }
