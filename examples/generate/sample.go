package main

import (
	"fmt"
	"math"

	"github.com/weft-tensor/weft/ops"
)

// sampling says how the next token is chosen. The zero value takes the likeliest.
type sampling struct {
	temperature float64
	topK        int     // keeps only so many of the likeliest tokens, unless it is 0
	topP        float64 // then keeps the fewest that have this share of their probability
}

func (s sampling) check() error {
	if !(s.temperature >= 0 && s.temperature < math.MaxFloat32 && s.topK >= 0 && s.topP > 0 && s.topP <= 1) {
		return fmt.Errorf("-temperature %g and -top-k %d must be finite and not negative, and -top-p %g above 0 and at most 1", s.temperature, s.topK, s.topP)
	}
	return nil
}

// choose returns the int64 id that a draw from [0, 1) picks. It is part of the model's graph.
func (s sampling) choose(logits, draw ops.Tensor) ops.Tensor {
	if float32(s.temperature) == 0 {
		return logits.ArgMax()
	}
	k, _ := logits.Dim(0).Int()
	if s.topK > 0 {
		k = min(k, s.topK)
	}
	best, ids := logits.TopK(0, k)
	totals := best.Sub(best.At(0, 0)).Div(s.temperature).Exp().CumSum(0)
	reaching := func(total ops.Tensor) ops.Tensor { return totals.GreaterEqual(total).ArgMax() }
	kept := totals.Take(0, reaching(totals.At(0, -1).Mul(s.topP)))
	return ids.Take(0, reaching(kept.Mul(draw)))
}
