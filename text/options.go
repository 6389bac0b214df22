package text

import (
	"fmt"

	"github.com/weft-tensor/weft"
)

// An Option adjusts how a model is opened.
type Option func(*settings)

type settings struct {
	compile   []weft.Option
	maxTokens int
	threads   int
	bits      int
}

// Compile passes options to the compiler, such as weft.Precision(weft.Int8).
func Compile(options ...weft.Option) Option {
	return func(s *settings) { s.compile = append(s.compile, options...) }
}

// Threads caps the threads that a model uses. With 0, the default, it may use all, in several runs at once.
func Threads(n int) Option { return func(s *settings) { s.threads = n } }

// MaxTokens replaces the limit on a text's length that the model's files give. Special tokens count.
func MaxTokens(n int) Option { return func(s *settings) { s.maxTokens = n } }

// Quantize rounds a Generator's matrices to 8 or 4 bits, and their inputs to 8. With 0 they stay as the files have them.
// The other models refuse it: give them Compile(weft.Precision(weft.Int8)).
func Quantize(bits int) Option { return func(s *settings) { s.bits = bits } }

func configure(options []Option) (s settings, err error) {
	for _, option := range options {
		option(&s)
	}
	switch {
	case s.threads < 0:
		return s, fmt.Errorf("the option Threads(%d) is negative", s.threads)
	case s.maxTokens < 0:
		return s, fmt.Errorf("the option MaxTokens(%d) is negative", s.maxTokens)
	case s.bits != 0 && s.bits != 4 && s.bits != 8:
		return s, fmt.Errorf("the option Quantize(%d) needs 8, 4 or 0 bits", s.bits)
	case s.threads > 0:
		s.compile = append(s.compile, weft.Threads(s.threads))
	}
	return s, nil
}
