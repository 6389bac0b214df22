// Package decoder runs language models that predict the next token: GPT-2 and the Llama family.
//
// One program serves every sequence, for prompts and for single tokens. Sequences that are fed at
// the same time share a run, and so a pass over the weights.
package decoder

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
	"github.com/weft-tensor/weft/text/tokenizer"
)

// maxRows is the most tokens in one run, which keeps the memory for a long prompt small.
const maxRows = 128

// Options say what to compile.
type Options struct {
	Bits    int // to quantise the matrices to, or 0
	Context int // a limit below the model's own, or 0
	Compile []weft.Option
}

// A Model is safe for concurrent use.
type Model struct {
	Tokenizer *tokenizer.Tokenizer
	Chat      Chat
	Stops     []int32 // the tokens that end a text
	Context   int     // the most tokens in a sequence

	queue
	cache      *cache
	program    *weft.Program
	vocabulary int // the number of logits

	// The queue's turn guards these.
	closed                      bool
	call                        *weft.Call
	bound                       sizes
	tokens, held, table, wanted []int32
	fresh                       [][]float32 // the new keys and values of each layer
	logits                      []float32
}

// sizes are the values of the program's symbols.
type sizes struct{ sequences, count, length, wanted, pages int }

// Open compiles the model in a GGUF file or a folder, or with that name on Hugging Face.
func Open(ctx context.Context, name string, o Options) (*Model, error) {
	c, err := open(ctx, name)
	if err != nil {
		return nil, err
	}
	if o.Context > 0 {
		c.context = min(c.context, o.Context)
	}
	g := graph.New()
	sequences, count := shape.Bounded("sequences", maxRows), shape.Bounded("count", maxRows)
	view, positions := viewCache(g, c.config, sequences, count)
	n := network{config: c.config, weights: newWeights(g, c.weights), cache: view, bits: o.Bits,
		wanted: ops.Input[int32](g, "wanted", shape.Bounded("wanted", maxRows))}
	logits := architectures[c.architecture](n, ops.Input[int32](g, "tokens", sequences, count), positions)
	logits.Output("logits")
	if unused := n.unused(); g.Err() == nil && len(unused) > 0 {
		return nil, fmt.Errorf("%s with %d layers has no use for %d of the weights, such as %q", c.architecture, c.layers, len(unused), unused[0])
	}
	program, err := weft.CompileContext(ctx, g, o.Compile...)
	if err != nil {
		return nil, err
	}
	m := &Model{Tokenizer: c.tokenizer, Chat: c.chat, Stops: c.stops, Context: c.context,
		queue: newQueue(), cache: newCache(c.config), program: program, fresh: make([][]float32, 2*c.layers)}
	m.vocabulary, _ = logits.Dim(-1).Int()
	return m, nil
}

// Close waits for a run in progress. Later ones fail with weft.ErrClosed.
func (m *Model) Close() error {
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	if m.call != nil {
		m.call.Close()
	}
	m.closed, m.call = true, nil
	m.cache.close()
	return m.program.Close()
}

// run feeds each request's tokens, of which all have as many, to its sequence. If it fails, no sequence has changed.
func (m *Model) run(ctx context.Context, batch []*request) error {
	if m.closed {
		return weft.ErrClosed
	}
	count := len(batch[0].tokens)
	if err := m.cache.reserve(len(batch) * (count/pageSize + 2)); err != nil { // each may copy a page, and start another
		return err
	}
	s := sizes{sequences: len(batch), count: count, pages: m.cache.capacity}
	for _, r := range batch {
		s.length, s.wanted = max(s.length, len(r.pages)), s.wanted+r.wanted
	}
	if err := m.bind(s); err != nil {
		return err
	}
	clear(m.table)
	wanted := m.wanted[:0]
	for i, r := range batch {
		copy(m.tokens[i*s.count:], r.tokens)
		copy(m.table[i*s.length:], r.pages)
		m.held[i] = int32(r.held)
		for row := s.count - r.wanted; row < s.count; row++ {
			wanted = append(wanted, int32(i*s.count+row))
		}
	}
	if err := m.call.Run(ctx); err != nil {
		return err
	}
	logits := m.logits
	for i, r := range batch {
		r.pages = m.cache.store(r.pages, r.held, m.fresh, i*s.count, s.count)
		size := r.wanted * m.vocabulary
		r.logits, logits = append(r.logits[:0], logits[:size]...), logits[size:]
	}
	return nil
}

func (m *Model) bind(s sizes) (err error) {
	if m.call != nil && s == m.bound {
		return nil
	}
	c := m.cache
	inputs := weft.Arrays{
		"tokens": resized(&m.tokens, s.sequences, s.count), "held": resized(&m.held, s.sequences, 1),
		"table": resized(&m.table, s.sequences, s.length), "wanted": resized(&m.wanted, s.wanted),
		"pages": graph.ArrayOf(c.floats, c.layers, 2, c.keyHeads, s.pages, pageSize, c.headSize),
	}
	outputs := weft.Arrays{"logits": resized(&m.logits, s.wanted, m.vocabulary)}
	for i := range m.fresh {
		outputs[freshName(i/2, i%2)] = resized(&m.fresh[i], s.sequences, s.count, c.keyHeads, c.headSize)
	}
	if m.call == nil {
		m.call, err = m.program.Bind(inputs, outputs)
	} else {
		err = m.call.Rebind(inputs, outputs)
	}
	if m.bound = s; err != nil {
		m.bound = sizes{}
	}
	return err
}

// resized makes a slice as long as an array of some sizes needs, and returns that array.
func resized[T int32 | float32](data *[]T, sizes ...int) graph.Array {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	*data = slices.Grow((*data)[:0], n)[:n]
	return graph.ArrayOf(*data, sizes...)
}
