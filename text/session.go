package text

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/text/internal/decoder"
)

// A Session remembers the keys and values of the last text that it read or wrote. Each request gives its
// whole prompt or conversation, and only the part after what it shares with that text is computed.
// It is safe for concurrent use, but generates one text at a time: fork it for more.
type Session struct {
	generator *Generator
	cleanup   runtime.Cleanup
	busy      atomic.Bool

	mu       sync.Mutex
	sequence *decoder.Sequence
	closed   bool
}

// NewSession returns a session that has read nothing, and takes no memory until it does.
func (g *Generator) NewSession() *Session { return g.sessionOf(g.model.NewSequence()) }

func (g *Generator) sessionOf(sequence *decoder.Sequence) *Session {
	s := &Session{generator: g, sequence: sequence}
	s.cleanup = runtime.AddCleanup(s, func(sequence *decoder.Sequence) { sequence.Truncate(0) }, sequence)
	return s
}

// Fork returns a new session that has read what s has. The two share that memory.
func (s *Session) Fork() *Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.generator.sessionOf(s.sequence.Fork())
}

// Close gives the session's memory back to its Generator. One that is never closed does so when it is collected.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanup.Stop()
	s.sequence.Pause()
	s.sequence.Truncate(0)
	s.closed = true
}

// Len returns the number of tokens that the session has read. The last that it wrote is not yet among them.
func (s *Session) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sequence.Tokens())
}

// Prefill reads a request's prompt or messages, for later requests and forks that begin with them.
func (s *Session) Prefill(ctx context.Context, r Request) error {
	ids, err := s.generator.encode(r, false)
	if err != nil {
		return err
	}
	return s.exclusively(func() error {
		_, err := s.read(ctx, ids)
		return err
	})
}

// Logits returns the model's score for each token that might follow the given ones. The session's next call overwrites them.
func (s *Session) Logits(ctx context.Context, ids []int32) (logits []float32, err error) {
	err = s.exclusively(func() error {
		logits, err = s.read(ctx, ids)
		return err
	})
	return logits, err
}

// Generate yields each token as it is chosen. An error is yielded last. Leaving the loop ends the text.
func (s *Session) Generate(ctx context.Context, r Request) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		if err := s.exclusively(func() error { return s.generate(ctx, r, yield) }); err != nil {
			yield(Token{}, err)
		}
	}
}

func (s *Session) generate(ctx context.Context, r Request, yield func(Token, error) bool) error {
	defer s.sequence.Pause()
	if err := r.check(); err != nil {
		return err
	}
	model := s.generator.model
	ids, err := s.generator.encode(r, true)
	if err != nil {
		return err
	}
	sampler, decode, stop := newSampler(r.Sampling), model.Tokenizer.NewDecoder(), stopper{stops: r.Stop}
	if len(r.Messages) == 0 {
		decode.Add(ids[len(ids)-1]) // so that a space at the start of the continuation stays
	}
	logits, err := s.read(ctx, ids)
	for count := 1; err == nil; count++ {
		var token Token
		if token.ID, err = sampler.next(logits); err != nil {
			break
		}
		switch {
		case slices.Contains(model.Stops, token.ID):
			token.End = EndOfText
		case count == r.MaxTokens:
			token.End = TokenLimit
		case len(ids)+count > model.Context:
			token.End = ContextFull
		}
		if token.End != EndOfText {
			token.Text = decode.Add(token.ID)
		}
		if token.End != "" {
			token.Text += decode.Flush()
		}
		if stop.filter(&token); !yield(token, nil) || token.End != "" {
			break
		}
		logits, err = s.feed(ctx, len(ids)+count-1, token.ID)
	}
	return err
}

func (r Request) check() error {
	if r.MaxTokens < 0 {
		return fmt.Errorf("the limit of %d tokens is negative", r.MaxTokens)
	}
	if slices.Contains(r.Stop, "") {
		return errors.New("a stop string is empty")
	}
	return r.Sampling.check()
}

// exclusively keeps other calls from changing the sequence, without holding the lock while the user's loop runs.
func (s *Session) exclusively(do func() error) error {
	if s.busy.Swap(true) {
		return errors.New("the session is in use: fork it to work on two texts at once")
	}
	defer s.busy.Store(false)
	return do()
}

// read makes the sequence hold ids, and returns the logits after them. The last is always fed, since logits are not kept.
func (s *Session) read(ctx context.Context, ids []int32) ([]float32, error) {
	s.mu.Lock()
	held, kept := s.sequence.Tokens(), 0
	for kept < min(len(held), len(ids)-1) && held[kept] == ids[kept] {
		kept++
	}
	s.mu.Unlock()
	return s.feed(ctx, kept, ids[kept:]...)
}

// feed keeps the start of the sequence, and adds tokens to that.
func (s *Session) feed(ctx context.Context, kept int, ids ...int32) ([]float32, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fmt.Errorf("session: %w", weft.ErrClosed)
	}
	s.sequence.Truncate(kept)
	return s.sequence.Feed(ctx, ids...)
}
