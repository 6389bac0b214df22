package text

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/text/tokenizer"
)

// An Embedder turns texts into vectors, as sentence-transformers does with the same files.
type Embedder struct {
	*encoder
	settings embeddingConfig
}

// An Embedding stands for a text.
type Embedding struct {
	Vector    []float32
	Truncated bool // the text was longer than MaxTokens, and its end was not read
}

// OpenEmbedder opens an encoder with the pooling, dense layers, normalisation and prompts that its files give.
// If they give none, an embedding is the mean of the tokens' states.
func OpenEmbedder(ctx context.Context, model string, options ...Option) (*Embedder, error) {
	e, err := openEncoder(ctx, model, "", options)
	if err != nil {
		return nil, err
	}
	var p embeddingPipeline
	defer p.close()
	if err := p.read(ctx, e); err != nil {
		return nil, err
	}
	if err := e.compile(ctx, p.apply); err != nil {
		return nil, err
	}
	return &Embedder{e, p.embeddingConfig}, nil
}

// Dimensions returns the length of a vector.
func (e *Embedder) Dimensions() int { return e.width }

// Prompts returns the model's prompts by name, such as "query" and "document".
func (e *Embedder) Prompts() map[string]string { return maps.Clone(e.settings.Prompts) }

// Embed returns an embedding for each text, in order. Each follows the model's default prompt, if it has one.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([]Embedding, error) {
	return e.EmbedAfter(ctx, e.settings.Prompts[e.settings.DefaultPrompt], texts)
}

// EmbedAs is Embed with the one of the model's prompts that has this name.
func (e *Embedder) EmbedAs(ctx context.Context, name string, texts []string) ([]Embedding, error) {
	prompt, ok := e.settings.Prompts[name]
	if !ok {
		return nil, fmt.Errorf("%s has no prompt named %q; it has %q", e.repo, name, slices.Sorted(maps.Keys(e.settings.Prompts)))
	}
	return e.EmbedAfter(ctx, prompt, texts)
}

// EmbedAfter is Embed with a prompt of your own, such as "query: ", before each text.
func (e *Embedder) EmbedAfter(ctx context.Context, prompt string, texts []string) ([]Embedding, error) {
	tokenize := func(text string, spans bool) tokenizer.Encoding {
		if e.settings.LowerCase {
			text = strings.ToLower(text)
		}
		return e.tokenizer.Encode(text, tokenizer.Options{MaxTokens: e.maxTokens, Spans: spans})
	}
	leftOut := 0
	if prompt != "" && !e.settings.IncludePrompt {
		spans := tokenize(prompt, true).Spans
		if leftOut = len(spans); leftOut > 0 && spans[leftOut-1].Text < 0 { // that special token follows the text
			leftOut--
		}
	}
	sequences, err := e.encode(ctx, len(texts), func(i int) sequence {
		return sequence{Encoding: tokenize(prompt+texts[i], false), prompt: leftOut}
	})
	return mapSequences(sequences, func(_ int, s sequence) Embedding { return Embedding{s.result, s.Truncated} }), err
}
