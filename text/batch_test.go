package text

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/weft-tensor/weft/text/tokenizer"
)

func sequencesOf(lengths ...int) (sequences []sequence) {
	for _, n := range lengths {
		sequences = append(sequences, sequence{Encoding: tokenizer.Encoding{IDs: make([]int32, n)}})
	}
	return sequences
}

func (b batch) lengths() (lengths []int) {
	for _, s := range b.sequences {
		lengths = append(lengths, len(s.IDs))
	}
	return lengths
}

func TestBatchesWasteLittle(t *testing.T) {
	for p, want := range map[costModel][][]int{
		{width: 384}:               {{2000}, {500, 499}, {40, 12, 9}},
		{width: 384, padded: true}: {{2000}, {500, 499}, {40}, {12, 9}},
	} {
		var got [][]int
		for _, b := range p.cut(sequencesOf(9, 499, 40, 2000, 12, 500)) {
			got = append(got, b.lengths())
		}
		assert.Equal(t, want, got)
	}
}

// A gatedBatcher's runs each wait for a signal. One that has a sequence of 13 tokens fails.
type gatedBatcher struct {
	batcher
	gate chan struct{}
	runs [][]int
}

var errUnlucky = errors.New("unlucky")

func newGatedBatcher() *gatedBatcher {
	g := &gatedBatcher{gate: make(chan struct{})}
	g.batcher = batcher{costModel: costModel{width: 384}, runners: 1, run: func(ctx context.Context, b batch) error {
		g.runs = append(g.runs, b.lengths())
		select {
		case <-g.gate:
		case <-ctx.Done():
			return ctx.Err()
		}
		if slices.Contains(b.lengths(), 13) {
			return errUnlucky
		}
		return nil
	}}
	return g
}

// call returns once the caller is waiting.
func (g *gatedBatcher) call(ctx context.Context, lengths ...int) <-chan error {
	done := make(chan error, 1)
	go func() { done <- g.compute(ctx, sequencesOf(lengths...)) }()
	synctest.Wait()
	return done
}

func TestCallersShareARunButNotTheirFates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, ctx := newGatedBatcher(), t.Context()
		early, leaveEarly := context.WithCancel(ctx)
		late, leaveLate := context.WithCancel(ctx)
		first, gone, leaving, staying := g.call(ctx, 5), g.call(early, 6), g.call(late, 7), g.call(ctx, 8, 9)
		leaveEarly()
		g.gate <- struct{}{}
		synctest.Wait()
		leaveLate()
		assert.ErrorIs(t, <-gone, context.Canceled)
		assert.ErrorIs(t, <-leaving, context.Canceled)
		lucky, unlucky := g.call(ctx, 12), g.call(ctx, 13)
		close(g.gate)
		assert.NoError(t, errors.Join(<-first, <-staying, <-lucky))
		assert.ErrorIs(t, <-unlucky, errUnlucky)
		assert.Equal(t, [][]int{{5}, {7, 9, 8}, {12, 13}, {12}, {13}}, g.runs)
	})
}

func TestARunEndsWhenNobodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails if a goroutine is left
		ctx, cancel := context.WithCancel(t.Context())
		done := newGatedBatcher().call(ctx, 5)
		cancel()
		assert.ErrorIs(t, <-done, context.Canceled)
	})
}

func TestALargeCallKeepsNobodyWaitingLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGatedBatcher()
		large, small := g.call(t.Context(), slices.Repeat([]int{1000}, 50)...), g.call(t.Context(), 5)
		close(g.gate)
		assert.NoError(t, errors.Join(<-large, <-small))
		assert.Equal(t, []int{5}, g.runs[2])
	})
}
