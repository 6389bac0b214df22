package kernel

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A Convolution is a stage seen as a sum of products of weights and of a signal over which windows slide.
type Convolution struct {
	Signal, Weights *Expr
	Windows         []Window // one or two

	Rows    []shape.Dim // the parallel loops that move only the signal, the windows' places among them
	Groups  []shape.Dim // those that move both factors
	Columns shape.Dim   // the one that moves only the weights
	Terms   []shape.Dim // the reduction's loops that are no window's; the last is the longest, and runs over the channels
}

// A Window is two loops that move the signal only by way of Place + Dilation*Tap. A flipped one has a negative Dilation.
type Window struct {
	Place, Tap shape.Dim
	Taps       int
	Dilation   int
}

// Channels returns the longest loop of the reduction that is no window's.
func (c *Convolution) Channels() shape.Dim { return c.Terms[len(c.Terms)-1] }

// Convolution returns s as a convolution of float32s whose windows have from 3 to mostTaps taps, or nil if it is none.
// A longer window's taps count among the terms.
func (s *Stage) Convolution(mostTaps int) *Convolution {
	if len(s.Over) < 2 || len(s.Picks)+len(s.Needed) > 0 {
		return nil
	}
	sum := s.Reduction()
	if _, static := Extents(s.Over).Ints(); !static || !sum.SumsProducts() || sum.DType != graph.Float32 {
		return nil
	}
	factors := sum.Args[0].Args
	return cmp.Or(s.convolutionOf(factors[0], factors[1], mostTaps), s.convolutionOf(factors[1], factors[0], mostTaps))
}

func (s *Stage) convolutionOf(signal, weights *Expr, mostTaps int) *Convolution {
	indices := append(signal.indices(), s.When...)
	moved, weighted := indices.Vars(), weights.indices().Vars()
	c := &Convolution{Signal: signal, Weights: weights, Rows: Among(s.Loops, ^weighted), Groups: Among(s.Loops, moved&weighted)}
	columns := Among(s.Loops, weighted&^moved)
	if _, static := Extents(Among(s.Loops, weighted)).Ints(); !static || len(columns) != 1 || shape.Index(s.Over).Vars()&^(moved&weighted) != 0 {
		return nil
	}
	c.Columns = columns[0]
	for _, tap := range s.Over {
		if w, ok := c.findWindow(tap, indices); ok && w.Taps >= 3 && w.Taps <= mostTaps && len(c.Windows) < 2 {
			c.Windows = append(c.Windows, w)
		} else {
			c.Terms = append(c.Terms, tap)
		}
	}
	slices.SortStableFunc(c.Terms, func(v, w shape.Dim) int { return cmp.Compare(Trips(v), Trips(w)) })
	if len(c.Windows) == 0 || len(c.Terms) == 0 || weights.HasGuards() { // a guarded weight has no value where the sum leaves a term out
		return nil
	}
	return c
}

// findWindow looks for a row, not yet a window's, that a tap shifts in every one of the indices.
func (c *Convolution) findWindow(tap shape.Dim, indices shape.Index) (Window, bool) {
	moved := indices[slices.IndexFunc(indices, func(d shape.Dim) bool { return d.Vars()&tap.Vars() != 0 })]
	for _, place := range Among(c.Rows, moved.Vars()) {
		stride, _ := moved.Stride(place)
		step, _ := moved.Stride(tap)
		steps, static := shape.Shape{stride, step}.Ints()
		if !static || steps[0] == 0 || steps[1] == 0 || slices.ContainsFunc(c.Windows, func(w Window) bool { return w.Place == place }) {
			continue
		}
		w := Window{Place: place, Tap: tap, Taps: Estimate(tap.Extent()), Dilation: steps[1] / steps[0]}
		if !slices.ContainsFunc(indices, func(d shape.Dim) bool {
			along, linear := d.Stride(place)
			across, alsoLinear := d.Stride(tap)
			return !linear || !alsoLinear || across != along.Times(w.Dilation)
		}) {
			return w, true
		}
	}
	return Window{}, false
}

// indices returns every index expression in e and under it.
func (e *Expr) indices() (all shape.Index) {
	for _, x := range e.Walk() {
		all = append(append(append(all, x.Index...), x.Guards...), x.Dim)
	}
	return all
}

// A Winograd says how a stage that is a Convolution takes fewer multiplications. The zero Winograd is the direct sum.
type Winograd struct {
	Outputs  int // of a tile, along each window's places
	MostTaps int // with which Stage.Convolution finds the windows
}
