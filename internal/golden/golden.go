// Package golden checks ops against values that NumPy and PyTorch computed, which the
// scripts in testdata/golden record. The reference evaluator cannot see a wrong composition; these values can.
package golden

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// A Case computes from the recorded operands what the script's case of the same name did.
// A layer's parameters come as arrays, by name.
type Case func(x []ops.Tensor, parameters map[string]graph.Array) []ops.Tensor

// Cases are named after the function that each checks, with any variant after a slash.
type Cases map[string]Case

// Many is a case with any number of operands and results.
func Many(f func(x []ops.Tensor) []ops.Tensor) Case {
	return func(x []ops.Tensor, _ map[string]graph.Array) []ops.Tensor { return f(x) }
}

// Of is a case with any number of operands and one result.
func Of(f func(x ...ops.Tensor) ops.Tensor) Case {
	return Many(func(x []ops.Tensor) []ops.Tensor { return []ops.Tensor{f(x...)} })
}

// Unary is a case with one operand and one result.
func Unary(f func(ops.Tensor) ops.Tensor) Case {
	return Of(func(x ...ops.Tensor) ops.Tensor { return f(x[0]) })
}

// Run checks every record in a file on the reference evaluator, where a failure
// is the composition's, and on every target. It tries symbolic sizes where the record has them.
func Run(t *testing.T, path string, cases Cases) {
	records := load(t, path)
	require.ElementsMatch(t, slices.Collect(maps.Keys(records)), slices.Collect(maps.Keys(cases)), "the script's cases and the table's differ")
	engines := map[string]engine{"reference": onReference}
	for _, target := range weft.Targets() {
		engines[target] = onTarget(target)
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		for _, engine := range slices.Sorted(maps.Keys(engines)) {
			t.Run(engine+"/"+name, func(t *testing.T) {
				t.Parallel()
				for _, r := range records[name] {
					if engine == "reference" && r.DType == "float64" && r.ULPs > 1 {
						continue // it calls package math, which is less accurate than the targets must be
					}
					assert.NoError(t, r.check(t, cases[name], engines[engine], nil), r.DType)
					if len(r.Symbols) > 0 {
						assert.NoError(t, r.check(t, cases[name], engines[engine], r.Symbols), "%s with symbols %q", r.DType, r.Symbols)
					}
				}
			})
		}
	}
}

// A trial is a graph, and what to run it on.
type trial struct {
	g      *graph.Graph
	inputs weft.Arrays
	sizes  map[string]int
}

// An engine returns a trial's outputs.
type engine func(*testing.T, trial) (weft.Arrays, error)

func (r record) check(t *testing.T, build Case, run engine, symbols []string) error {
	tr := trial{graph.New(), weft.Arrays{}, map[string]int{}}
	operands, parameters := r.inputs[:len(r.inputs)-len(r.Parameters)], map[string]graph.Array{}
	for i, name := range r.Parameters {
		parameters[name] = r.inputs[len(operands)+i]
	}
	x, symbols := make([]ops.Tensor, len(operands)), append(slices.Clip(symbols), make([]string, len(operands))...)
	for i, array := range operands {
		x[i] = tr.input(fmt.Sprint("x", i), array, symbols[i])
	}
	results := build(x, parameters)
	for i, y := range results {
		if err := y.Output(strconv.Itoa(i)).Err(); err != nil {
			return err
		}
	}
	if len(results) != len(r.outputs) {
		return fmt.Errorf("there are %d results, not %d", len(results), len(r.outputs))
	}
	got, err := run(t, tr)
	for i := 0; err == nil && i < len(results); i++ {
		err = r.compare(got[strconv.Itoa(i)], r.outputs[i])
	}
	return err
}

// input adds an input whose axes are symbolic wherever symbols has a letter.
func (tr trial) input(name string, array graph.Array, symbols string) ops.Tensor {
	sizes := shape.Of(array.Shape()...)
	for axis, letter := range symbols {
		if letter != '.' {
			sizes[axis], tr.sizes[string(letter)] = shape.Sym(string(letter)), array.Shape()[axis]
		}
	}
	tr.inputs[name] = array
	return ops.InputOf(tr.g, name, array.DType(), sizes)
}

func onTarget(target string) engine {
	return func(t *testing.T, tr trial) (weft.Arrays, error) {
		program, err := weft.Compile(tr.g, weft.Target(target))
		if err != nil {
			return nil, err
		}
		defer func() { assert.NoError(t, program.Close()) }()
		return program.Run(t.Context(), tr.inputs)
	}
}

func onReference(_ *testing.T, tr trial) (weft.Arrays, error) {
	env := reference.Env{Sizes: tr.sizes, Inputs: map[string]*reference.Tensor{}}
	for name, array := range tr.inputs {
		env.Inputs[name] = reference.FromArray(array)
	}
	values, err := reference.Eval(tr.g, env)
	if err != nil {
		return nil, err
	}
	outputs := weft.Arrays{}
	for _, output := range tr.g.Outputs() {
		outputs[output.Name] = values.Of(output.Node).Array()
	}
	return outputs, nil
}
