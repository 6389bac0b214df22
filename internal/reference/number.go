package reference

import (
	"math"

	"github.com/weft-tensor/weft/graph"
)

// A number is a float that a correct compiler misses by at most its bound.
type number struct{ x, bound float64 }

// margin covers the rounding in the arithmetic on bounds.
const margin = 1 + 0x1p-30

func (c cell) float() number { return number{math.Float64frombits(c.bits), c.bound} }

func (n number) cell() cell {
	if n.bound != 0 && !finite(n.x+n.bound) {
		n = n.lost()
	}
	return cell{math.Float64bits(n.x), n.bound}
}

func (n number) lost() number { return number{n.x, math.Inf(1)} }

func (n number) low() float64  { return n.x - n.reach() }
func (n number) high() float64 { return n.x + n.reach() }

// reach is the bound, widened so that adding it to x cannot round it away.
func (n number) reach() float64 {
	if n.bound == 0 {
		return 0
	}
	return n.bound*margin + math.Abs(n.x)*0x1p-52
}

// overlaps reports whether the bounds leave the order of n and m open.
func (n number) overlaps(m number) bool {
	return n.bound+m.bound > 0 && math.Abs(n.x-m.x) <= (n.bound+m.bound)*margin
}

// between returns x with the bound that reaches both ends.
func between(x, one, other float64) number {
	if one == x && other == x || math.IsNaN(x) && math.IsNaN(one) && math.IsNaN(other) {
		return number{x: x}
	}
	if n := (number{x, max(math.Abs(one-x), math.Abs(other-x))}); finite(n.bound) {
		return n
	}
	return number{x: x}.lost()
}

func finite(x float64) bool { return x-x == 0 }

// A format is a float dtype, and the precision in which it is computed.
type format struct {
	dtype           graph.DType
	epsilon         float64 // the distance from 1 to the next number
	normal, largest float64 // the ends of the normal range
}

func formatOf(dtype graph.DType) format {
	if dtype == graph.Float64 {
		return format{dtype, 0x1p-52, 0x1p-1022, math.MaxFloat64}
	}
	return format{dtype, 0x1p-23, 0x1p-126, math.MaxFloat32}
}

// ulp is at least one unit in the last place of x.
func (f format) ulp(x float64) float64 { return max(math.Abs(x), f.normal) * f.epsilon }

func (f format) nearest(x float64) float64 { return math.Float64frombits(f.dtype.Float(x).Bits) }

// round rounds to the dtype. Rounding keeps order, so the ends of a bound round to its new ends.
func (f format) round(n number) number {
	if n.bound == 0 {
		return number{x: f.nearest(n.x)}
	}
	if !finite(n.x + n.bound) {
		return number{x: f.nearest(n.x)}.lost()
	}
	return between(f.nearest(n.x), f.nearest(n.low()), f.nearest(n.high()))
}

// roundOrNot covers a result whose rounding a fused or a reordered reader skips.
func (f format) roundOrNot(n number) number {
	r := f.round(n)
	if finite(n.x) {
		r.bound = max(r.bound, (n.bound+math.Abs(n.x-r.x))*margin)
	}
	return r
}

// approximate rounds a result that is computed to within some ulps, or is anywhere below the normal range.
func (f format) approximate(n number, ulps float64) number {
	if finite(n.x) {
		n.bound += ulps * f.ulp(math.Abs(n.x)+n.bound)
		if math.Abs(n.x)-n.bound < f.normal {
			n.bound += f.normal
		}
	}
	return f.round(n)
}
