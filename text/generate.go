package text

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"

	"github.com/weft-tensor/weft/text/internal/decoder"
	"github.com/weft-tensor/weft/text/tokenizer"
)

// A Generator continues texts and answers messages, with GPT-2 or a model of the Llama family.
// Calls and sessions that decode at the same time share each pass over its weights.
type Generator struct {
	model    *decoder.Model
	start    []int32 // what the tokenizer puts before a text
	template func() (*jinja.Template, error)
}

// A Request asks for a prompt to be continued, or for a conversation's next turn.
type Request struct {
	Prompt   string
	Messages []Message // in place of Prompt; the model's chat template lays them out
	// MaxTokens limits the new tokens. With 0, only the model's context does.
	MaxTokens int
	// Stop ends the text before the first of these strings.
	Stop []string
	Sampling
}

// A Token is one step of a generated text.
type Token struct {
	ID int32
	// Text is what the step adds. The start of a character or of a stop string waits for a later one, so it may be empty.
	Text string
	// End is set on the last token.
	End End
}

// An End says why a text ended.
type End string

// The ends of a text.
const (
	EndOfText   End = "end of text" // the model chose a token that ends a text or a turn
	StopString  End = "stop string"
	TokenLimit  End = "token limit"
	ContextFull End = "context full"
)

// OpenGenerator compiles a model: a folder, a name on Hugging Face, or a GGUF file here or there.
// The option MaxTokens shortens its context.
func OpenGenerator(ctx context.Context, model string, options ...Option) (*Generator, error) {
	s, err := configure(options)
	if err != nil {
		return nil, err
	}
	m, err := decoder.Open(ctx, model, decoder.Options{Bits: s.bits, Context: s.maxTokens, Compile: s.compile})
	if err != nil {
		return nil, err
	}
	sample := m.Tokenizer.Encode("a", tokenizer.Options{Spans: true})
	start := max(slices.IndexFunc(sample.Spans, func(s tokenizer.Span) bool { return s.Text == 0 }), 0)
	return &Generator{m, sample.IDs[:start:start], sync.OnceValues(func() (*jinja.Template, error) { return compileChat(m.Chat.Template) })}, nil
}

// Close frees the weights and the cache. Calls in progress then fail.
func (g *Generator) Close() error { return g.model.Close() }

// Tokenizer returns the model's tokenizer.
func (g *Generator) Tokenizer() *tokenizer.Tokenizer { return g.model.Tokenizer }

// MaxTokens returns the model's context: the most tokens that it can read.
func (g *Generator) MaxTokens() int { return g.model.Context }

// Generate is Session.Generate, in a session that lasts as long as the loop.
func (g *Generator) Generate(ctx context.Context, r Request) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		s := g.NewSession()
		defer s.Close()
		s.Generate(ctx, r)(yield)
	}
}

// Collect returns the whole of a generated text, or as much as came before an error.
func Collect(tokens iter.Seq2[Token, error]) (string, error) {
	var text strings.Builder
	for token, err := range tokens {
		if err != nil {
			return text.String(), err
		}
		text.WriteString(token.Text)
	}
	return text.String(), nil
}

// encode returns the tokens of a request's prompt. Messages are followed by the start of a reply if one is wanted.
func (g *Generator) encode(r Request, reply bool) (ids []int32, err error) {
	prompt, start := r.Prompt, g.start
	if len(r.Messages) > 0 {
		if r.Prompt != "" {
			return nil, errors.New("a request has a prompt or messages, and not both")
		}
		if prompt, err = g.render(r.Messages, reply); err != nil {
			return nil, err
		}
		start = nil // the template writes those tokens itself
	}
	if !utf8.ValidString(prompt) {
		return nil, errors.New("the prompt is not UTF-8 text")
	}
	e := g.model.Tokenizer.Encode(prompt, tokenizer.Options{Bare: true, MaxTokens: g.model.Context})
	switch ids = slices.Concat(start, e.IDs); {
	case len(ids) == 0:
		return nil, errors.New("the prompt is empty")
	case e.Truncated || len(ids) > g.model.Context:
		return nil, fmt.Errorf("the prompt is longer than the model's context of %d tokens", g.model.Context)
	}
	return ids, nil
}

// Perplexity scores every token of a text but the first, and says how many that is. The model starts afresh after each 1,024.
func (g *Generator) Perplexity(ctx context.Context, text string) (perplexity float64, scored int, err error) {
	ids := slices.Concat(g.start, g.model.Tokenizer.Encode(text, tokenizer.Options{Bare: true}).IDs)
	if len(ids) < 2 {
		return 0, 0, fmt.Errorf("perplexity needs a text of 2 tokens or more, and this one has %d", len(ids))
	}
	s, window, total := g.model.NewSequence(), min(1024, g.model.Context), 0.0
	for start := 0; start < len(ids)-1; start += window {
		loss, err := s.Loss(ctx, ids[start:min(start+window+1, len(ids))])
		if s.Truncate(0); err != nil {
			return 0, 0, err
		}
		total += loss
	}
	return math.Exp(total / float64(len(ids)-1)), len(ids) - 1, nil
}
