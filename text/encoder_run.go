package text

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/text/tokenizer"
)

// A sequence is one text or pair on its way through the model.
type sequence struct {
	tokenizer.Encoding
	prompt int // the first tokens, which pooling leaves out
	result []float32
}

// A Pair is two texts that a model reads together, such as a query and a passage.
type Pair struct{ First, Second string }

func (e *encoder) encodeTexts(ctx context.Context, texts []string, spans bool) ([]sequence, error) {
	return e.encode(ctx, len(texts), func(i int) sequence {
		return sequence{Encoding: e.tokenizer.Encode(texts[i], tokenizer.Options{MaxTokens: e.maxTokens, Spans: spans})}
	})
}

func (e *encoder) encodePairs(ctx context.Context, pairs []Pair) ([]sequence, error) {
	return e.encode(ctx, len(pairs), func(i int) sequence {
		return sequence{Encoding: e.tokenizer.EncodePair(pairs[i].First, pairs[i].Second, tokenizer.Options{MaxTokens: e.maxTokens})}
	})
}

// encode tokenises n sequences, and returns them in order with their results.
func (e *encoder) encode(ctx context.Context, n int, tokenize func(int) sequence) ([]sequence, error) {
	const share = 64
	sequences := make([]sequence, n)
	err := inParallel(ctx, (n+share-1)/share, e.threads, func(_ context.Context, part int) error {
		for i := part * share; i < min(n, (part+1)*share); i++ {
			if sequences[i] = tokenize(i); len(sequences[i].IDs) == 0 {
				return fmt.Errorf("text %d has no tokens, and %s adds none of its own", i, e.repo)
			}
		}
		return nil
	})
	if err == nil {
		err = e.batcher.compute(ctx, sequences)
	}
	if err != nil {
		return nil, err
	}
	return sequences, nil
}

// mapSequences makes an answer of each sequence. It returns nil for none, as after an error.
func mapSequences[T any](sequences []sequence, answer func(int, sequence) T) []T {
	answers := slices.Grow([]T(nil), len(sequences))
	for i, s := range sequences {
		answers = append(answers, answer(i, s))
	}
	return answers
}

// run gives sequences their results, in one run of the program.
func (e *encoder) run(ctx context.Context, b batch) error {
	ids, types := make([]int32, 0, b.tokens), make([]int32, 0, b.tokens)
	lengths, prompts := make([]int32, len(b.sequences)), make([]int32, len(b.sequences))
	for i, s := range b.sequences {
		ids, types = append(ids, s.IDs...), append(types, s.TypeIDs...)
		lengths[i], prompts[i] = int32(len(s.IDs)), int32(s.prompt)
	}
	vector := func(v []int32) graph.Array { return graph.ArrayOf(v, len(v)) }
	inputs := weft.Arrays{"ids": vector(ids), "types": vector(types), "lengths": vector(lengths), "prompts": vector(prompts)}
	outputs, err := e.program.Run(ctx, inputs, weft.Size("longest", b.longest))
	if err != nil {
		return err
	}
	results, err := graph.Data[float32](outputs["results"])
	if err != nil {
		return err
	}
	for _, s := range b.sequences {
		size := e.width
		if e.perToken {
			size *= len(s.IDs)
		}
		s.result, results = slices.Clone(results[:size]), results[size:] // a result that is kept must not keep its whole run's
	}
	return nil
}
