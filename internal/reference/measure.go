package reference

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// measure returns env with the symbol of a Measure, whose operand is x, and checks what g requires of it.
func (env Env) measure(g *graph.Graph, n *graph.Node, x *Tensor) (Env, error) {
	if x.Unknown() > 0 {
		return env, ErrUndecided
	}
	value := int64(x.At(0).Bits)
	if _, limit := n.Attrs.Count.Range(); value < 0 || value > int64(limit) {
		return env, fmt.Errorf("%d cannot be the size %v", value, n.Attrs.Count)
	}
	sizes := map[string]int{}
	maps.Copy(sizes, env.Sizes)
	env.Sizes, sizes[n.Symbol()] = sizes, int(value)
	return env, env.meets(g, func(measured []string) bool { return slices.Contains(measured, n.Symbol()) })
}

// meets checks each of g's requirements whose measured symbols all have values, and satisfy picks.
func (env Env) meets(g *graph.Graph, picks func(measured []string) bool) error {
	waits := func(symbol string) bool {
		_, known := env.Sizes[symbol]
		return !known
	}
	for _, r := range g.Requirements {
		if measured := shape.MeasuredIn(r.A, r.B); picks(measured) && !slices.ContainsFunc(measured, waits) && !r.Holds(env.symbol) {
			return fmt.Errorf("sizes %v do not satisfy %v", env.Sizes, r.Condition)
		}
	}
	return nil
}
