package shape_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/shape"
)

func TestTapeAgreesWithInts(t *testing.T) {
	for seed := range uint64(200) {
		w, places := newWorld(seed), map[int]formula{}
		var tape shape.Tape
		for range 5 {
			f := w.formula(w.IntN(4))
			places[tape.Add(f.Dim)] = f
		}
		var results []int
		for _, p := range w.points {
			if results = tape.Eval(results, p.value); w.defined(p) {
				for place, f := range places {
					require.Equal(t, f.at(p), results[place], "%s at %+v", f.text, p)
				}
			}
		}
	}
}

func TestTapeSaturates(t *testing.T) {
	var tape shape.Tape
	n := shape.Sym("n")
	place := tape.Add(n.Mul(n).Times(4).Plus(-1))
	require.Equal(t, shape.Unbounded, tape.Eval(nil, func(shape.Atom) int { return shape.Unbounded / 8 })[place])
}
