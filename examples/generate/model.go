package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// batch is the most tokens in one run, which keeps the memory for a long prompt small.
const batch = 128

// options say what to compile.
type options struct {
	sampling
	seed          uint64
	bits          int  // to quantise the matrices to, or 0
	threads       int  // or 0 for all
	capacity      int  // of the cache, in positions
	everyPosition bool // give the log-probabilities after each token, in place of the logits after the last
}

// A model is one program, which serves both the prompt and each new token, and the cache of one text.
type model struct {
	program  *weft.Program
	call     *weft.Call
	caches   []*nn.Cache
	streamed int // the bytes of weights that a run reads
	random   *rand.Rand

	// The call is bound to these.
	tokens []int32
	draw   [1]float32
	next   [1]int64
}

func compile(c *checkpoint, o options) (*model, error) {
	g := graph.New()
	caches := nn.NewCaches("past", c.layers, graph.Float32, 1, c.keyHeads, o.capacity, c.headSize)
	n := network{config: c.config, weights: newWeights(g, c.weights), caches: caches, bits: o.bits, everyPosition: o.everyPosition}
	if n.window >= o.capacity {
		n.window = 0
	}
	count, longest := shape.Bounded("n", batch), min(batch, o.capacity)
	logits := architectures[c.architecture](n, ops.Input[int32](g, "tokens", 1, count), n.caches[0].Positions(g, count))
	draw := ops.Input[float32](g, "draw")
	if o.everyPosition {
		logits.LogSoftmax(-1).Output("logits")
		logits = logits.At(0, -1)
	} else {
		logits.Output("logits")
	}
	// An overflow anywhere in the model ends as a NaN here.
	ops.Where(logits.Max().IsFinite(), o.choose(logits, draw), -1).Output("next")

	if unused := n.unused(); g.Err() == nil && len(unused) > 0 {
		return nil, fmt.Errorf("%s with %d layers has no use for %d of the weights, such as %q", c.architecture, c.layers, len(unused), unused[0])
	}
	m := &model{caches: n.caches, streamed: n.streamed, random: rand.New(rand.NewPCG(o.seed, 0)), tokens: make([]int32, longest)}
	program, err := weft.Compile(g, weft.Threads(o.threads), weft.FreeOSMemory())
	if err != nil {
		return nil, err
	}
	m.program = program
	debug.FreeOSMemory()                                    // the garbage of loading, before runs fill the cache
	if m.call, err = program.Bind(m.arrays()); err != nil { // for a whole batch, so that no smaller run allocates
		return nil, errors.Join(err, program.Close())
	}
	return m, nil
}

func (m *model) arrays() (inputs, outputs weft.Arrays) {
	return weft.Arrays{"tokens": graph.ArrayOf(m.tokens, 1, len(m.tokens)), "draw": graph.ArrayOf(m.draw[:])},
		weft.Arrays{"next": graph.ArrayOf(m.next[:])}
}

// feed adds tokens to the text, and returns the one that is chosen to follow them.
func (m *model) feed(ctx context.Context, tokens ...int32) (int32, error) {
	m.draw[0] = m.random.Float32()
	for len(tokens) > 0 {
		if n := min(len(tokens), batch); n != len(m.tokens) {
			m.tokens = m.tokens[:n]
			if err := m.call.Rebind(m.arrays()); err != nil {
				return 0, err
			}
		}
		tokens = tokens[copy(m.tokens, tokens):]
		if err := m.call.Run(ctx); err != nil {
			return 0, err
		}
	}
	if m.next[0] < 0 {
		return 0, errors.New("the logits are not finite: the weights may be damaged")
	}
	return int32(m.next[0]), nil
}

// logits returns those of the last run.
func (m *model) logits() graph.Array { return m.call.Outputs()["logits"] }

// reset starts a new text.
func (m *model) reset() {
	for _, cache := range m.caches {
		cache.Reset()
	}
}

func (m *model) close() error {
	m.call.Close()
	return m.program.Close()
}
