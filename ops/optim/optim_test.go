package optim_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/ops/optim"
	"github.com/weft-tensor/weft/shape"
)

func compile(t *testing.T, g *graph.Graph, options ...weft.Option) *weft.Program {
	program, err := weft.Compile(g, options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, program.Close()) })
	return program
}

func run(t *testing.T, program *weft.Program, inputs weft.Arrays) weft.Arrays {
	outputs, err := program.Run(t.Context(), inputs)
	require.NoError(t, err)
	return outputs
}

func numbers(a graph.Array) (values []float64) {
	for i := range a.Len() {
		values = append(values, a.Item(i).Float64())
	}
	return values
}

func TestTrainingEvaluatingAndServingShareParameters(t *testing.T) {
	params, opt := nn.NewParams(graph.Float32, 1), optim.Adam(0.01, optim.ClipNorm(1))
	inputs := weft.Arrays{"x": graph.ArrayOf([]float32{1, 2, -3, 4, 0, 1, 2, 2}, 4, 2)}
	model := func(g *graph.Graph, m nn.Scope) T {
		h := m.In("fc").Linear(ops.Input[float32](g, "x", shape.Sym("n"), 2), 16)
		return m.Dropout(m.In("norm").BatchNorm(h, nn.Epsilon), 0.5).Output("y")
	}
	g, forEvaluating, forServing := graph.New(), graph.New(), graph.New()
	opt.Minimize(model(g, params.Variables(g).Training(ops.NewKey(g, 1).Fold(opt.Step(g)))).Square().Mean(), params.Trainable()...)
	model(forEvaluating, params.Variables(forEvaluating))
	train, evaluate := compile(t, g), compile(t, forEvaluating)
	y := func(p *weft.Program) []float64 { return numbers(run(t, p, inputs)["y"]) }
	dropped := func() (mask []bool) {
		for _, value := range y(train) {
			mask = append(mask, value == 0)
		}
		return mask
	}

	untrained := y(evaluate)
	assert.NotEqual(t, dropped(), dropped())
	trained := y(evaluate)
	assert.NotEqual(t, untrained, trained)
	assert.NotContains(t, trained, 0.0)
	assert.Equal(t, trained, y(evaluate))

	model(forServing, params.Constants(forServing))
	serve := compile(t, forServing)
	y(train)
	assert.Empty(t, serve.States())
	assert.InDeltaSlice(t, trained, y(serve), 1e-5)

	call, err := train.Bind(inputs, nil)
	require.NoError(t, err)
	defer call.Close()
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(10, func() { err = call.Run(ctx) }))
	assert.NoError(t, err)
}

func TestHalfPrecisionParametersHaveFloat32Moments(t *testing.T) {
	g, w, opt := graph.New(), graph.NewState("w", graph.ArrayOf([]graph.F16{graph.NewF16(1)})), optim.Adam(0.25)
	opt.Minimize(ops.Read(g, w).Mul(1e-3), w) // float16 cannot hold a thousandth of this gradient's square
	run(t, compile(t, g), nil)
	assert.Equal(t, []float64{0.75}, numbers(w.Get()))
}

func TestAFailedRunTakesNoStep(t *testing.T) {
	g, w, opt := graph.New(), graph.NewState("w", graph.Zeros(graph.Float32, 3)), optim.Adam(0.1)
	opt.Minimize(nn.CrossEntropy(ops.Read(g, w), ops.Input[int32](g, "label")), w)
	_, err := compile(t, g).Run(t.Context(), weft.Arrays{"label": graph.ArrayOf([]int32{3})})
	assert.ErrorContains(t, err, "index 3 is out of range for size 3")
	assert.Equal(t, []float64{0, 0, 0}, numbers(w.Get()))
	assert.Zero(t, opt.Steps())
}

func TestMistakes(t *testing.T) {
	w, other := graph.NewState("w", graph.Zeros(graph.Float32, 2)), graph.NewState("other", graph.Zeros(graph.Float32))
	with := func(opt *optim.Optimizer) func(T) { return func(loss T) { opt.Minimize(loss, w) } }
	for want, build := range map[string]func(loss T){
		"the learning rate is NaN":                      with(optim.SGD(math.NaN())),
		"Adam has no option Momentum":                   with(optim.Adam(1, optim.Momentum(0.9))),
		"the second beta is 1,":                         with(optim.Adam(1, optim.Betas(0.9, 1))),
		"the limit of the norm is 0":                    with(optim.SGD(1, optim.ClipNorm(0))),
		"there are no parameters":                       func(loss T) { optim.SGD(1).Minimize(loss) },
		"the state is nil":                              func(loss T) { optim.SGD(1).Minimize(loss, nil) },
		`no gradient with respect to state "other"`:     func(loss T) { optim.SGD(1).Minimize(loss, w, other) },
		`state "w" would be updated twice`:              func(loss T) { optim.SGD(1).Minimize(loss, w, w) },
		"already takes a step":                          func(loss T) { opt := optim.SGD(1); with(opt)(loss); with(opt)(loss) },
		"2 parameters need as many gradients, not 1":    func(loss T) { optim.SGD(1).Apply([]*graph.State{w, other}, []T{loss}) },
		"is float32[2], but its gradient is float32[]":  func(loss T) { optim.SGD(1).Apply([]*graph.State{w}, []T{loss}) },
		"of one number, not of float32[3]":              func(loss T) { optim.SGD(1).Minimize(loss.Expand(3), w) },
		"the target is float32[3,1], but an input of f": func(loss T) { nn.SquaredError(loss.Expand(3), loss.Expand(3, 1)) },
	} {
		g := graph.New()
		build(ops.Read(g, w).Sum())
		assert.ErrorContains(t, g.Err(), want)
		assert.ErrorContains(t, g.Err(), "optim_test.go:")
	}
	assert.ErrorContains(t, optim.SGD(1).SetRate(-1), "the learning rate is -1")
	assert.NotPanics(t, func() { optim.SGD(1).Minimize(T{}, w) })
}

func TestNamesKeepTwoOptimisersApart(t *testing.T) {
	g := graph.New()
	for _, name := range []string{"a", "b"} {
		w := graph.NewState("w"+name, graph.Zeros(graph.Float32))
		optim.SGD(0.1, optim.Momentum(0.9), optim.Name(name)).Minimize(ops.Read(g, w).Square(), w)
	}
	require.NoError(t, g.Err())
	var names []string
	for _, u := range g.Updates() {
		names = append(names, u.State.Name())
	}
	assert.ElementsMatch(t, []string{"wa", "a.step", "a.wa.momentum_buffer", "wb", "b.step", "b.wb.momentum_buffer"}, names)
}
