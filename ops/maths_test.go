package ops_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// samples returns the special values, and numbers of every magnitude that a dtype holds.
func samples(dtype graph.DType, seed uint64) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	least, most := -149, 127
	values := []float64{0, 1, 2, 0.5, 89, 710, 1 - 0x1p-24, 1 + 0x1p-23, math.MaxFloat32, math.Inf(1), math.NaN()}
	if dtype == f64 {
		least, most, values = -1022, 1023, append(values, math.MaxFloat64)
	}
	for range 200 {
		values = append(values, random.Float64(), 50*random.Float64(), math.Ldexp(1+random.Float64(), least+random.IntN(most-least)))
	}
	for i, v := range values {
		values[i] = dtype.Float(v).Float64()
		values = append(values, -values[i])
	}
	return values
}

// ulps returns how far got is from want, in units of the last place. Signs of zero, infinities and NaN must match.
func ulps(dtype graph.DType, got, want float64) float64 {
	rounded := dtype.Float(want).Float64()
	switch {
	case math.IsNaN(got) && math.IsNaN(want), math.Float64bits(got) == math.Float64bits(rounded):
		return 0
	case math.IsNaN(got-want) || math.Signbit(got) != math.Signbit(want):
		return math.Inf(1)
	}
	_, exponent := math.Frexp(want)
	if dtype == f64 {
		return math.Abs(got-want) / math.Ldexp(1, max(exponent-53, -1074))
	}
	return math.Abs(got-want) / math.Ldexp(1, max(exponent-24, -149))
}

// halfExp is exp(|x|)/2 with sign's sign. The standard library's Sinh and Cosh overflow early.
func halfExp(x, sign float64) float64 {
	root := math.Exp(math.Abs(x) / 2)
	return math.Copysign(root/2*root, sign)
}

func TestComposedFunctionsMatchPackageMath(t *testing.T) {
	for name, f := range map[string]struct {
		op   func(ops.Tensor) ops.Tensor
		want func(float64) float64
	}{
		"atan": {ops.Tensor.Atan, math.Atan},
		// The standard library's Asin, Acos and Log2 cancel near 1.
		"asin": {ops.Tensor.Asin, func(x float64) float64 { return math.Atan2(x, math.Sqrt(math.FMA(-x, x, 1))) }},
		"acos": {ops.Tensor.Acos, func(x float64) float64 { return math.Atan2(math.Sqrt(math.FMA(-x, x, 1)), x) }},
		"log2": {ops.Tensor.Log2, func(x float64) float64 { return math.Log(x) / math.Ln2 }},
		"sinh": {ops.Tensor.Sinh, func(x float64) float64 {
			if math.Abs(x) > 700 {
				return halfExp(x, x)
			}
			return math.Sinh(x)
		}},
		"cosh": {ops.Tensor.Cosh, func(x float64) float64 {
			if math.Abs(x) > 700 {
				return halfExp(x, 1)
			}
			return math.Cosh(x)
		}},
		"tan":   {ops.Tensor.Tan, math.Tan},
		"asinh": {ops.Tensor.Asinh, math.Asinh},
		"acosh": {ops.Tensor.Acosh, math.Acosh},
		"atanh": {ops.Tensor.Atanh, math.Atanh},
		"log10": {ops.Tensor.Log10, math.Log10},
		"cbrt":  {ops.Tensor.Cbrt, math.Cbrt},
	} {
		for _, dtype := range []graph.DType{f32, f64} {
			xs := samples(dtype, 1)
			for i, got := range numbers(eval(t, f.op(vector(graph.New(), xs...).Cast(dtype)))) {
				assert.LessOrEqual(t, ulps(dtype, got, f.want(xs[i])), 4.0, "%s(%v) in %v is %v", name, xs[i], dtype, got)
			}
		}
	}
}

func TestComposedOperatorsMatchPackageMath(t *testing.T) {
	for name, f := range map[string]struct {
		op    func(ops.Tensor, any) ops.Tensor
		want  func(a, b float64) float64
		limit float64
	}{
		// The standard library's Atan2 loses y's sign when y/x underflows.
		"atan2": {ops.Tensor.Atan2, func(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }, 4},
		"hypot": {ops.Tensor.Hypot, math.Hypot, 3},
		"rem":   {ops.Tensor.Rem, math.Mod, 0},
	} {
		for _, dtype := range []graph.DType{f32, f64} {
			g, as, bs := graph.New(), pick(samples(dtype, 2)), pick(samples(dtype, 3))
			for i, got := range numbers(eval(t, f.op(vector(g, as...).Cast(dtype).Unsqueeze(1), vector(g, bs...).Cast(dtype)))) {
				a, b := as[i/len(bs)], bs[i%len(bs)]
				assert.LessOrEqual(t, ulps(dtype, got, f.want(a, b)), f.limit, "%s(%v, %v) in %v is %v", name, a, b, dtype, got)
			}
		}
	}
}

// pick keeps the special values and a few more, of each sign.
func pick(values []float64) []float64 {
	return append(values[:45:45], values[len(values)/2:][:20]...)
}
