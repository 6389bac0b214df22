package ops

import (
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// A Key is the whole state of a random generator. A draw is a pure function of its key and of
// each element's row-major index, so one key always gives the same numbers. Use a key once,
// for a draw or to make other keys. The generator is Threefry-2x32, which is not for secrets.
type Key struct{ high, low Tensor }

// NewKey returns the key for a seed.
func NewKey(g *graph.Graph, seed uint64) Key {
	return Key{Full(g, graph.Uint32, seed>>32), Full(g, graph.Uint32, uint32(seed))}
}

// FreshKey returns a key that differs from run to run, and from every other FreshKey of g. It comes from the input
// [graph.Seed], which a caller may give in order to repeat a run. The steps of a loop share it, so Fold in the step's number.
func FreshKey(g *graph.Graph) Key {
	seed, earlier := in(g), 0
	if seed.building() {
		seed.node, earlier = g.ReadSeed(g.Here())
	}
	return Key{seed.ShiftRight(32).Cast(graph.Uint32), seed.Cast(graph.Uint32)}.Fold(earlier)
}

// KeyOf returns the key that a uint32 tensor of shape [2] holds, such as an input or a state.
func KeyOf(t Tensor) Key {
	if t.DType() != graph.Uint32 || !mayEqual(t.dims(), shape.Of(2)) {
		t = t.Errorf("a key is uint32[2], not %v", t)
	}
	return Key{t.At(0, 0), t.At(0, 1)}
}

// Tensor returns k as KeyOf takes it, to be output or kept in a state.
func (k Key) Tensor() Tensor { return Stack(0, k.high, k.low) }

// Split returns two independent keys: k.Fold(0) and k.Fold(1).
func (k Key) Split() (Key, Key) { return k.Fold(0), k.Fold(1) }

// Fold returns an independent key for each value of n: a number that a uint32 holds, a
// shape.Dim, or a rank-0 integer tensor such as a step count, of which the low 32 bits count.
func (k Key) Fold(n any) Key {
	counter := k.low.Scalar(n)
	if counter.Rank() != 0 || !counter.DType().IsInteger() {
		counter = k.low.Errorf("a key folds in one integer, not %v", counter)
	}
	high, low := k.threefry(k.low.Scalar(0), counter.Cast(graph.Uint32))
	return Key{high, low}
}

// Bits returns uniformly random uint32s.
func (k Key) Bits(sizes ...any) Tensor {
	high, low := k.words(0, sizes)
	return high.Xor(low)
}

// Uniform returns floats drawn evenly from 0 up to, but never reaching, 1.
func (k Key) Uniform(dtype graph.DType, sizes ...any) Tensor {
	high, low := k.words(0, sizes)
	if dtype != graph.Float64 {
		high = high.Xor(low)
	}
	return fraction(dtype, high, low)
}

// Normal returns floats with mean 0 and variance 1, by the Box-Muller transform.
func (k Key) Normal(dtype graph.DType, sizes ...any) Tensor {
	high, low := k.words(0, sizes)
	u := fraction(dtypes.Working(dtype), high, low)
	if dtype == graph.Float64 {
		low, high = k.words(1, sizes)
	}
	v := fraction(dtypes.Working(dtype), low, high)
	radius := u.Scalar(1).Sub(u).Log().Mul(-2).Sqrt()
	return radius.Mul(v.Mul(2 * math.Pi).Cos()).Cast(dtype)
}

// Bernoulli returns bools that are true with probability p: a number, or a float tensor
// that broadcasts with the sizes. Each element is a draw of its own.
func (k Key) Bernoulli(p any, sizes ...any) Tensor {
	chance := k.low.operand(graph.Float32, p).floats()
	both, err := new(shape.Conditions).Broadcast(chance.dims(), chance.sizes(sizes))
	if err != nil {
		return chance.Errorf("%w", err)
	}
	return k.Uniform(chance.DType(), both).Less(chance)
}

// Integers returns int64s drawn evenly from 0 up to, but never reaching, n.
// Each takes 63 random bits, so its bias is below n/2⁶³.
func (k Key) Integers(n any, sizes ...any) Tensor {
	limit := k.low.size(n)
	high, low := k.words(0, sizes)
	bits := join(high, low).ShiftRight(1).Bitcast(graph.Int64)
	return bits.Require(atMost(one, limit), "there are no integers from 0 up to %v", limit).Rem(limit)
}

// words returns two random uint32s for each element. Each stream is independent of the others.
func (k Key) words(stream int, sizes []any) (high, low Tensor) {
	const counters = min(1<<32, math.MaxInt)
	s := k.low.sizes(sizes)
	if err := s.Check(); err != nil {
		k.low.Errorf("%w", err)
	}
	t := k.low.Require(atMost(s.Size(), shape.Const(counters)), "shape %v has more than the %d elements of one draw", s, counters)
	return k.threefry(t.Scalar(stream), t.iota(graph.Uint32, s.Size()).reshape(s))
}

// threefry enciphers a pair of words with the 20 rounds of Salmon and others' Threefry-2x32.
func (k Key) threefry(x, y Tensor) (Tensor, Tensor) {
	rotations := [2][4]int{{13, 15, 26, 6}, {17, 29, 16, 24}}
	schedule := [3]Tensor{k.high, k.low, k.high.Xor(k.low).Xor(0x1BD11BDA)}
	x, y = x.Add(schedule[0]), y.Add(schedule[1])
	for group := range 5 {
		for _, by := range rotations[group%2] {
			x = x.Add(y)
			y = y.ShiftLeft(by).Or(y.ShiftRight(32 - by)).Xor(x)
		}
		x, y = x.Add(schedule[(group+1)%3]), y.Add(schedule[(group+2)%3].Add(group+1))
	}
	return x, y
}

// fraction makes the leading random bits the mantissa of a float from 1 to 2, and subtracts 1.
// It takes no more bits than the dtype holds, or rounding could give 1. Only float64 needs low.
func fraction(dtype graph.DType, high, low Tensor) Tensor {
	switch dtype {
	case graph.Float64:
		return join(high, low).ShiftRight(12).Or(math.Float64bits(1)).Bitcast(dtype).Sub(1)
	case graph.Float16:
		high = high.And(uint32(0xFFC00000))
	case graph.BFloat16:
		high = high.And(uint32(0xFE000000))
	case graph.Float32:
	default:
		return high.Errorf("cannot draw %v: the dtype must be a float", dtype)
	}
	return high.ShiftRight(9).Or(math.Float32bits(1)).Bitcast(graph.Float32).Sub(1).Cast(dtype)
}

func join(high, low Tensor) Tensor {
	return high.Cast(graph.Uint64).ShiftLeft(32).Or(low.Cast(graph.Uint64))
}
