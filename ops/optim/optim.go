// Package optim trains states by gradient descent. An optimiser adds the backward pass and its
// updates to the graph of a loss, so one run of one program is a whole training step.
//
//	opt := optim.AdamW(1e-3, optim.ClipNorm(1))
//	opt.Minimize(loss, params.Trainable()...)
//	step, err := weft.Compile(g)
//
// The algorithms, their defaults and the names of their moments are PyTorch's.
// Mistakes, those in options included, are kept in the graph, as in package ops.
package optim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/grad"
	"github.com/weft-tensor/weft/ops/internal/compose"
)

// An Optimizer is an algorithm and its state: the learning rate, the number of steps taken, and the moments
// of each parameter. Any number of graphs may use one, and share that state. It is safe for concurrent use.
type Optimizer struct {
	settings
	begin       algorithm
	rate, steps *graph.State

	mu      sync.Mutex
	moments map[momentKey]*graph.State
}

type momentKey struct {
	parameter *graph.State
	name      string
}

// An algorithm does the work that all parameters share, on float64 scalars, and returns how to move one of them.
// The step counts from 1.
type algorithm func(s settings, rate, step ops.Tensor) func(parameter) ops.Tensor

// A parameter is one state's part in a step. Its tensors are float32 or float64.
type parameter struct {
	value, gradient ops.Tensor
	// moment replaces a running statistic, which starts at 0, by what next makes of it, and returns that.
	moment func(name string, next func(old ops.Tensor) ops.Tensor) ops.Tensor
}

// scalar rounds a shared number to p's dtype.
func (p parameter) scalar(t ops.Tensor) ops.Tensor { return t.Cast(p.value.DType()) }

func newOptimizer(defaults settings, begin algorithm, rate float64, options []Option) *Optimizer {
	o := &Optimizer{settings: defaults, begin: begin, moments: map[momentKey]*graph.State{}}
	o.name, o.epsilon = "optimizer", 1e-8
	for _, option := range options {
		option(&o.settings)
	}
	o.rate = graph.NewState(o.name+".rate", graph.Zeros(graph.Float64))
	o.steps = graph.NewState(o.name+".step", graph.Zeros(graph.Int64))
	if err := o.SetRate(rate); err != nil {
		o.refuse("%w", err)
	}
	return o
}

// SetRate changes the learning rate of the steps that follow. No program is compiled again.
func (o *Optimizer) SetRate(rate float64) error {
	if !(rate >= 0) || math.IsInf(rate, 0) {
		return &graph.Error{Err: fmt.Errorf("the learning rate is %v, and must be finite and at least 0", rate)}
	}
	return o.rate.Set(graph.ArrayOf([]float64{rate}))
}

// Rate returns the learning rate.
func (o *Optimizer) Rate() float64 { return o.rate.Get().Item(0).Float64() }

// Steps returns the number of steps taken, which a checkpoint restores.
func (o *Optimizer) Steps() int { return int(o.steps.Get().Item(0).Float64()) }

// Step returns Steps as an int64 scalar of g. Folded into a random key, it gives each step its own dropout.
func (o *Optimizer) Step(g *graph.Graph) ops.Tensor { return ops.Read(g, o.steps) }

// Minimize makes each run of the loss's graph take one step down its gradient. The run's outputs, the loss
// among them, are those from before the step. It is a mistake if a parameter has no gradient.
func (o *Optimizer) Minimize(loss ops.Tensor, parameters ...*graph.State) {
	values := make([]ops.Tensor, len(parameters))
	for i, state := range parameters {
		values[i] = ops.Read(loss.Graph(), state)
	}
	if len(parameters) == 0 {
		loss.Errorf("there are no parameters to train; a model has them once it is built from Params.Variables")
	}
	o.Apply(parameters, grad.Of(loss, values...))
}

// Apply is Minimize for gradients of your own making, one for each parameter, in its dtype and shape.
func (o *Optimizer) Apply(parameters []*graph.State, gradients []ops.Tensor) {
	if len(parameters)+len(gradients) == 0 || !o.accepts(parameters, gradients) {
		return
	}
	g := gradients[0].Graph()
	step := o.Step(g).Add(1).AssignTo(o.steps)
	move := o.begin(o.settings, ops.Read(g, o.rate), step.Cast(graph.Float64))
	parts, gradients := make([]part, len(gradients)), slices.Clone(gradients)
	for i, gradient := range gradients {
		parts[i], gradients[i] = o.partFor(gradient)
	}
	o.clip(gradients)
	for i, gradient := range gradients {
		state, moved := parameters[i], parts[i]
		p := parameter{value: compose.Wide(moved.read(state)), gradient: moved.spread(gradient)}
		p.moment = func(name string, next func(ops.Tensor) ops.Tensor) ops.Tensor {
			moment := o.moment(state, name, gradient.DType())
			return moved.assign(moment, next(moved.read(moment)))
		}
		moved.assign(state, move(p).Cast(state.DType()))
	}
}

// accepts records any mistake in the graph of the gradients.
func (o *Optimizer) accepts(parameters []*graph.State, gradients []ops.Tensor) bool {
	var t ops.Tensor
	if i := slices.IndexFunc(gradients, func(t ops.Tensor) bool { return t.Graph() != nil }); i >= 0 {
		t = gradients[i]
	}
	switch {
	case t.Graph() == nil:
		t.Graph().Fail(graph.Here(), errors.New("there is nothing to step by: the loss or the gradients are missing, or are the zero Tensor"))
		return false
	case t.Err() != nil:
		return false
	case o.err != nil:
		t.Errorf("%w", o.err)
	case len(parameters) != len(gradients):
		t.Errorf("%d parameters need as many gradients, not %d", len(parameters), len(gradients))
	}
	updated := map[*graph.State]bool{}
	for _, u := range t.Graph().Updates() {
		updated[u.State] = true
	}
	if updated[o.steps] {
		t.Errorf("the optimiser already takes a step in this graph")
	}
	for i := 0; i < len(parameters) && t.Err() == nil; i++ {
		state, value, gradient := parameters[i], ops.Read(t.Graph(), parameters[i]), t.Scalar(gradients[i])
		switch _, fixed := value.Shape().Ints(); {
		case t.Err() != nil:
		case !fixed || !value.DType().IsFloat():
			t.Errorf("state %q is %v, and only floats of a fixed shape can be trained", state.Name(), value)
		case gradient.DType() != value.DType() || !slices.Equal(gradient.Shape(), value.Shape()):
			t.Errorf("state %q is %v, but its gradient is %v", state.Name(), value, gradient)
		case updated[state]:
			t.Errorf("state %q would be updated twice", state.Name())
		}
		updated[state] = true
	}
	return t.Err() == nil
}

func (o *Optimizer) moment(of *graph.State, name string, dtype graph.DType) *graph.State {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := momentKey{of, name}
	if o.moments[key] == nil {
		o.moments[key] = graph.NewState(o.name+"."+of.Name()+"."+name, graph.Zeros(dtype, of.Capacity()...))
	}
	return o.moments[key]
}

// clip replaces each gradient by one within the limits that the options set. 16-bit floats become float32, in which moments do not underflow.
func (s settings) clip(gradients []ops.Tensor) {
	for i, g := range gradients {
		if gradients[i] = compose.Wide(g); s.maxValue > 0 {
			gradients[i] = gradients[i].Clamp(-s.maxValue, s.maxValue)
		}
	}
	if s.maxNorm == 0 {
		return
	}
	squares := ops.Zeros(gradients[0].Graph(), graph.Float64)
	for _, g := range gradients {
		squares = squares.Add(g.Square().Sum().Cast(graph.Float64))
	}
	scale := squares.Scalar(s.maxNorm).Div(squares.Sqrt().Add(1e-6)).Minimum(1)
	for i, g := range gradients {
		gradients[i] = g.Mul(scale.Cast(g.DType()))
	}
}
