package decoder

import (
	"context"
	"fmt"
	"math"
	"slices"
)

// A Sequence is some tokens that a model has read. One goroutine may use it at a time.
type Sequence struct {
	model   *Model
	tokens  []int32
	request request
}

// NewSequence returns an empty sequence.
func (m *Model) NewSequence() *Sequence {
	return &Sequence{model: m, request: request{done: make(chan error, 1)}}
}

// Tokens returns what s holds, which the caller must not change.
func (s *Sequence) Tokens() []int32 { return s.tokens }

// Fork returns a copy of s that shares its pages. It only reads s.
func (s *Sequence) Fork() *Sequence {
	fork := s.model.NewSequence()
	fork.tokens, fork.request.pages = slices.Clone(s.tokens), s.model.cache.share(s.request.pages)
	return fork
}

// Truncate keeps the first n tokens, and frees the pages of the rest.
func (s *Sequence) Truncate(n int) {
	kept := (n + pageSize - 1) / pageSize
	s.model.cache.release(s.request.pages[kept:]...)
	s.tokens, s.request.pages = s.tokens[:n], s.request.pages[:kept]
}

// Pause tells the model not to wait for this sequence's next token.
func (s *Sequence) Pause() { s.model.arrive(&s.request, false) }

// Feed adds at least one token, and returns the logits for the next, which the next call overwrites.
// After an error, s may hold some of the tokens.
func (s *Sequence) Feed(ctx context.Context, tokens ...int32) ([]float32, error) {
	err := s.check(tokens)
	for len(tokens) > maxRows && err == nil {
		err, tokens = s.feed(ctx, tokens[:maxRows], 0), tokens[maxRows:]
	}
	if err == nil {
		err = s.feed(ctx, tokens, 1)
	}
	if err != nil {
		return nil, err
	}
	return s.request.logits, nil
}

// Loss adds all but the last of some tokens, and returns minus the log of the probability of all but the first.
func (s *Sequence) Loss(ctx context.Context, tokens []int32) (loss float64, err error) {
	fed, targets := tokens[:len(tokens)-1], tokens[1:]
	if err := s.model.checkIDs(tokens); err != nil {
		return 0, err
	}
	if err := s.check(fed); err != nil {
		return 0, err
	}
	for part := range slices.Chunk(fed, maxRows) {
		if err := s.feed(ctx, part, len(part)); err != nil {
			return 0, err
		}
		for logits := range slices.Chunk(s.request.logits, s.model.vocabulary) {
			peak, total := slices.Max(logits), 0.0
			for _, logit := range logits {
				total += math.Exp(float64(logit - peak))
			}
			loss, targets = loss+math.Log(total)-float64(logits[targets[0]]-peak), targets[1:]
		}
	}
	return loss, nil
}

func (s *Sequence) check(tokens []int32) error {
	if total := len(s.tokens) + len(tokens); len(tokens) == 0 || total > s.model.Context {
		return fmt.Errorf("cannot add %d tokens to %d: there must be some, and the model's context is %d", len(tokens), len(s.tokens), s.model.Context)
	}
	return s.model.checkIDs(tokens)
}

// checkIDs keeps one sequence's mistake from failing a run that others share.
func (m *Model) checkIDs(tokens []int32) error {
	for _, id := range tokens {
		if id < 0 || int(id) >= m.vocabulary {
			return fmt.Errorf("there is no token %d: the model has %d", id, m.vocabulary)
		}
	}
	return nil
}

func (s *Sequence) feed(ctx context.Context, tokens []int32, wanted int) error {
	held, all := len(s.tokens), append(s.tokens, tokens...) //nolint:gocritic // s takes them if the run succeeds
	s.request.tokens, s.request.held, s.request.wanted = all[held:], held, wanted
	err := s.model.submit(ctx, &s.request)
	if err == nil {
		s.tokens = all
	}
	return err
}
