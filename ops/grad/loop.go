package grad

import (
	"maps"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// The gradient of a loop is a loop that goes the other way. It carries the cotangents of what was carried, slices those of the stacks,
// and stacks those of the slices. The forward loop stacks what it needs of each step (residual.go), and the cotangents of the
// operands that every step sees are summed, after the loop where that is faster (deferred.go).

func (s sweep) loopBack(n *graph.Node) {
	g, c, results := n.Graph(), n.Attrs.Control, s.of(n).results
	wanted, _ := dependents(n, s.varying(n.Args))
	uses := each(results, account.use)
	if c.While && anySeeded(uses) {
		if n = withoutExit(n); n == nil {
			return
		}
	}
	p := settle(n, wanted, uses, sharedRegions(n.Args[:c.Carried], results))
	if g.Err() != nil {
		return
	}
	operandUses := slices.Concat(uses[:c.Carried], each(p.accounts[c.Carried:], account.use))
	flows := make([]flow, len(n.Args))
	if anySeeded(operandUses) {
		flows = reverse(n, p, results, uses, operandUses)
	}
	for i, x := range n.Args {
		if g.Err() == nil && s.of(x).varies {
			s.receive(x, operandUses[i], flows[i])
		}
	}
}

// settle differentiates a loop's body, and widens the uses of what is carried, until they reach a fixed point: each
// cotangent that a step gives then has a form that the next step was built to take.
func settle(n *graph.Node, wanted []bool, uses []use, shared map[int]int) *pullback {
	for g := n.Graph(); ; {
		p := pullBack(g, n.Bodies()[0], wanted, uses, shared)
		if g.Err() != nil {
			return p
		}
		before, paired := slices.Clone(uses), len(shared)
		for i := range n.Attrs.Control.Carried {
			uses[i] |= p.accounts[i].use()
		}
		maps.DeleteFunc(shared, func(i, j int) bool { return !p.accounts[i].isUsedAs(p.accounts[j]) })
		if slices.Equal(before, uses) && len(shared) == paired {
			return p
		}
	}
}

// sharedRegions maps each carried value to the first that starts out used in the same region. If steps keep it so, as with the two
// states of an LSTM, a choice of rows stays one bool a row.
func sharedRegions(carried []*graph.Node, results []account) map[int]int {
	shared := map[int]int{}
	for i, x := range carried {
		for j := i - 1; j >= 0; j-- {
			if carried[j].DType == x.DType && slices.Equal(carried[j].Shape, x.Shape) && results[i].isUsedAs(results[j]) {
				shared[i] = j
			}
		}
	}
	return shared
}

func (a account) isUsedAs(b account) bool {
	return isZero(a.total) == isZero(b.total) && (isZero(a.total) || a.used == b.used)
}

// withoutExit returns a loop that has the same results as one with a condition, and takes all its steps.
func withoutExit(n *graph.Node) *graph.Node {
	attrs, c := *n.Attrs, *n.Attrs.Control
	if attrs.Count == graph.Endless {
		attrs.Count = stepsOf(n)
	} else {
		c.Bodies = []*graph.Graph{guarded(n)}
	}
	attrs.Control, c.While = &c, false
	return n.Graph().Add(n.Site, graph.Loop, attrs, n.Args...)
}

// stepsOf runs a loop that has no count once more, to find how long its stacks must be.
func stepsOf(n *graph.Node) shape.Dim {
	g, c := n.Graph(), n.Attrs.Control
	counting := ops.Loop{Carried: append(wrap(n.Args[:c.Carried]), ops.Zeros(g, graph.Int64, n.Args[0].Shape)), While: true}
	last, _ := counting.Run(func(carried, _ []ops.Tensor) (next, _ []ops.Tensor) {
		next = wrap(g.Inline(c.Bodies[0], slices.Concat(unwrap(carried[:c.Carried]), n.Args[c.Carried:])))
		return append(next, carried[c.Carried].Add(1)), nil
	})
	return last[c.Carried].Max().Maximum(0).AsSize()
}

// guarded returns a loop's body, made to do nothing once the condition has ended.
func guarded(n *graph.Node) *graph.Graph {
	c := n.Attrs.Control
	body, s := c.Bodies[0], inputsOf(n.Graph(), c.Bodies[0])
	step := func() []ops.Tensor { return wrap(s.g.Inline(body, s.inputs)) }
	rest := func() []ops.Tensor {
		zeros := each(body.Outputs()[c.Carried:], func(o graph.Output) ops.Tensor { return ops.Zeros(s.g, o.Node.DType, o.Node.Shape) })
		return append(wrap(s.inputs[:c.Carried]), zeros...)
	}
	s.g.At(n.Site, func() { s.finish(ops.If(ops.Wrap(s.inputs[0]).Any(), step, rest)) })
	return s.g
}

// A reversal plans the backward loop. Its nodes are the pullback's, and its tensors are outside the loop.
type reversal struct {
	*pullback
	loop  *graph.Node
	kinds []kind // by ID

	invariant copier                     // gives what is the same in every step
	over      []*graph.Node              // what a step is given a slice of
	stacks    map[*graph.Node]ops.Tensor // the stacks of over, and once the loop is built those of stacked
	carried   []carry
	summed    []*graph.Node // what the loop adds up as it goes
	stacked   []*graph.Node // what it stacks

	sums   map[*graph.Node]thunk
	defers map[*graph.Node]bool
	totals []ops.Tensor // of summed, once the loop is built
}

// A carry is a tensor that the backward loop carries.
type carry struct {
	initial     ops.Tensor
	input, next *graph.Node
}

// reverse returns the flows of a loop's operands, from the accounts of its results.
func reverse(n *graph.Node, p *pullback, results []account, uses, operandUses []use) []flow {
	g, c := n.Graph(), n.Attrs.Control
	inner, outer := make([][]*graph.Node, len(n.Args)), make([]flow, len(n.Args))
	for i, u := range operandUses {
		inner[i] = unwrap(p.flow(i, u))
	}
	if g.Err() != nil {
		return outer
	}
	r := newReversal(n, p)
	for i, u := range uses {
		sizes := p.outputs[i].Shape
		if i < c.Carried {
			for k, initial := range results[i].flow(g, u, p.outputs[i].DType, sizes) {
				r.carried = append(r.carried, carry{initial, p.seeds[i][k].Node(), inner[i][k]})
			}
			continue
		}
		for k, stack := range results[i].flow(g, u|lastAxis<<len(sizes), p.outputs[i].DType, slices.Insert(slices.Clone(sizes), 0, n.Attrs.Count)) {
			r.slice(p.seeds[i][k].Node(), stack)
		}
	}
	r.store(r.residuals(slices.Concat(inner...)))
	pending := make([][]thunk, len(n.Args))
	for i := c.Carried; i < len(n.Args); i++ {
		if i < c.Carried+c.Sliced {
			pending[i] = each(inner[i], r.rows)
		} else {
			pending[i] = each(inner[i], r.sum)
		}
	}
	last := r.build()
	for i := 0; i < len(outer) && g.Err() == nil; i++ {
		if outer[i] = each(pending[i], thunk.get); i < c.Carried {
			outer[i], last = last[:len(inner[i])], last[len(inner[i]):]
		}
	}
	return outer
}

func newReversal(n *graph.Node, p *pullback) *reversal {
	c := n.Attrs.Control
	r := &reversal{pullback: p, loop: n, kinds: make([]kind, len(p.g.All())), invariant: newCopier(n.Graph(), nil, nil),
		stacks: map[*graph.Node]ops.Tensor{}, sums: map[*graph.Node]thunk{}, defers: map[*graph.Node]bool{}}
	for i, x := range p.inputs {
		switch {
		case i >= c.Carried+c.Sliced || i < c.Carried && p.outputs[i] == x:
			r.invariant.image[x] = n.Args[i]
		case i >= c.Carried:
			r.slice(x, ops.Wrap(n.Args[i]))
			fallthrough
		default:
			r.kinds[x.ID()] = perStep
		}
	}
	r.classify()
	return r
}

func (r *reversal) slice(n *graph.Node, stack ops.Tensor) {
	r.over, r.stacks[n] = append(r.over, n), stack
}

// build adds the backward loop, and returns the last values of carried.
func (r *reversal) build() []ops.Tensor {
	g := r.loop.Graph()
	loop := ops.Loop{
		Count:    r.loop.Attrs.Count,
		Backward: !r.loop.Attrs.Descending,
		Carried: slices.Concat(each(r.carried, func(c carry) ops.Tensor { return c.initial }),
			each(r.summed, func(n *graph.Node) ops.Tensor { return ops.Zeros(g, dtypes.Working(n.DType), n.Shape) })),
		Over: each(r.over, func(n *graph.Node) ops.Tensor { return r.stacks[n] }),
	}
	last, stacks := loop.Run(func(carried, slices []ops.Tensor) (next, results []ops.Tensor) {
		c := newCopier(g, r.over, slices)
		maps.Copy(c.image, r.invariant.image)
		c.bind(each(r.carried, func(c carry) ops.Tensor { return ops.Wrap(c.input) }), carried)
		next = c.copy(each(r.carried, func(c carry) *graph.Node { return c.next })...)
		for i, term := range c.copy(r.summed...) {
			total := carried[len(r.carried)+i]
			next = append(next, total.Add(term.Cast(total.DType())))
		}
		return next, c.copy(r.stacked...)
	})
	for i, n := range r.stacked {
		r.stacks[n] = stacks[i]
	}
	r.totals = last[len(r.carried):]
	return last[:len(r.carried)]
}
