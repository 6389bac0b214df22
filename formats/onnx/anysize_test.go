package onnx_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/graph"
)

// A sketch is a random model being written. Its tensors have three axes, and its sizes are vectors of one int64.
type sketch struct {
	*rand.Rand
	parts [][]byte
	lines []string // for a failure's message
}

func oneOf[T any](s *sketch, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *sketch) add(description string, part func(name string) []byte) string {
	name := fmt.Sprint("v", len(s.lines))
	s.parts, s.lines = append(s.parts, part(name)), append(s.lines, name+" = "+description)
	return name
}

// op takes attributes as a name and a value in turn.
func (s *sketch) op(call string, attributes ...any) string {
	var fields [][]byte
	for i := 0; i < len(attributes); i += 2 {
		switch name := attributes[i].(string); value := attributes[i+1].(type) {
		case string:
			fields = append(fields, stringAttribute(name, value))
		case int:
			fields = append(fields, intAttribute(name, int64(value)))
		}
	}
	return s.add(fmt.Sprint(call, attributes), func(name string) []byte { return node(name+" = "+call, fields...) })
}

func (s *sketch) of(op string, inputs ...string) string {
	return s.op(op + " " + strings.Join(inputs, " "))
}

func (s *sketch) integer(n int64) string {
	return s.add(fmt.Sprint(n), func(name string) []byte { return int64s(name, n) })
}

func (s *sketch) between(low, high int) string { return s.integer(int64(low + s.IntN(high-low+1))) }

func (s *sketch) number(choices ...float32) string {
	x := oneOf(s, choices...)
	return s.add(fmt.Sprint(x), func(name string) []byte { return floats(name, x) })
}

func (s *sketch) join(axis int, pieces ...string) string {
	return s.op("Concat "+strings.Join(pieces, " "), "axis", axis)
}

func (s *sketch) dim(x string, axis int) string {
	return s.op("Shape "+x, "start", axis, "end", axis+1)
}

// size returns a formula of x's sizes, of either sign.
func (s *sketch) size(x string, depth int) string {
	if depth == 0 {
		if s.IntN(4) == 0 {
			return s.between(-7, 7)
		}
		return s.dim(oneOf(s, x, "x"), 1+s.IntN(2))
	}
	a := s.size(x, depth-1)
	switch s.IntN(8) {
	case 0:
		return s.of(oneOf(s, "Neg", "Neg", "Abs"), a)
	case 1:
		return s.of(oneOf(s, "Div", "Mod"), a, oneOf(s, s.between(1, 7), s.between(-3, -1), s.of("Add", s.dim(x, 2), s.integer(1))))
	case 2:
		return s.of("Where", s.of(oneOf(s, "Less", "Equal", "GreaterOrEqual"), a, s.size(x, 0)), s.size(x, 0), s.size(x, 0))
	case 3, 4:
		f := s.op("Cast "+a, "to", float)
		for range 1 + s.IntN(2) {
			f = s.of(oneOf(s, "Mul", "Div", "Div", "Add", "Sub"), f, s.number(7, 7, 3, 0.1, 0.7, 0.5, 1.5))
		}
		f = s.of(oneOf(s, "Identity", "Floor", "Ceil", "Round"), oneOf(s, f, s.of("Sqrt", s.of("Abs", f))))
		return s.op("Cast "+f, "to", int64Type)
	}
	return s.of(oneOf(s, "Add", "Sub", "Sub", "Min", "Max", "Mul"), a, oneOf(s, s.between(-3, 7), s.size(x, 0)))
}

// small returns a size from 0 to 4.
func (s *sketch) small(x string) string { return s.of("Mod", s.size(x, s.IntN(3)), s.integer(5)) }

func (s *sketch) step(x string) string {
	axis := 1 + s.IntN(2)
	along, end, one, zero := s.integer(int64(axis)), s.integer(math.MaxInt64), s.integer(1), s.integer(0)
	onAxis := func(value, others string) string {
		all := []string{others, others, others}
		all[axis] = value
		return s.join(0, all...)
	}
	bound := func() string { return s.size(x, s.IntN(3)) }
	switch s.IntN(17) {
	case 0:
		return s.of("Slice", x, oneOf(s, zero, bound()), oneOf(s, end, bound()), along, s.between(1, 2))
	case 1:
		return s.of("Slice", x, oneOf(s, s.integer(-1), bound()), oneOf(s, s.integer(math.MinInt64), bound()), along, s.between(-2, -1))
	case 2:
		at := bound()
		return s.join(axis, s.of("Slice", x, at, end, along), s.of("Slice", x, zero, at, along))
	case 3:
		return s.join(axis, x, s.of("Slice", x, s.of("Neg", s.small(x)), end, along))
	case 4:
		margins := s.join(0, s.of("Sub", s.small(x), one), s.small(x))
		return s.op("Pad "+x+" "+margins+" _ "+along, "mode", oneOf(s, "constant", "constant", "edge", "wrap"))
	case 5:
		return s.of("Sub", x, s.of("Slice", x, s.integer(-1), end, along))
	case 6:
		return s.of(oneOf(s, "Add", "Max"), x, "z")
	case 7:
		return s.of("Tile", x, onAxis(s.of("Mod", bound(), s.integer(3)), one))
	case 8:
		sizes := oneOf(s, "_ "+s.of("Add", s.small(x), one), s.number(0.8, 1.0/3, 0.5, 1.7, 2))
		mode := oneOf(s, "nearest", "linear", "cubic")
		return s.op("Resize "+x+" _ "+sizes, "axes", axis, "mode", mode, "antialias", s.IntN(2), "nearest_mode", oneOf(s, "floor", "round_prefer_ceil"),
			"coordinate_transformation_mode", oneOf(s, "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"))
	case 9:
		return s.op(oneOf(s, "MaxPool ", "AveragePool ", "LpPool ")+x,
			"auto_pad", oneOf(s, "SAME_UPPER", "SAME_LOWER"), "kernel_shape", 1+s.IntN(4), "strides", 1+s.IntN(3))
	case 10:
		limit := s.op("Cast "+bound(), "to", float)
		count := s.of("Shape", s.of("Range", s.number(0, 0.5), limit, s.number(1, 0.7, 3)))
		return s.of("Slice", x, zero, count, along)
	case 11:
		return s.of("Expand", s.op("ReduceMax "+x+" "+along), onAxis(s.small(x), one))
	case 12:
		weight := s.add("a filter", func(name string) []byte {
			return initializer(name, float, []int64{1, 1, 3}, message(9, floatBytes(1, -2, 0.5)))
		})
		return s.op(oneOf(s, "Conv ", "ConvTranspose ")+s.of("ReduceSum", x, one)+" "+weight, "auto_pad", oneOf(s, "SAME_UPPER", "SAME_LOWER"), "strides", 1+s.IntN(4))
	case 13:
		return s.op("CenterCropPad "+x+" "+s.small(x), "axes", axis)
	case 14:
		return s.op("Trilu "+x+" "+bound(), "upper", s.IntN(2))
	case 15:
		return s.of("MatMul", s.of("Add", x, "z"), s.of("Expand", s.of("Slice", "z", zero, one, s.integer(2)), s.join(0, one, s.dim(x, 2), one)))
	}
	return s.of("Reshape", x, s.join(0, s.dim(x, 0), s.dim(x, 2), s.dim(x, 1)))
}

func (s *sketch) array(sizes ...int) graph.Array {
	values := make([]float32, sizes[0]*sizes[1]*sizes[2])
	for i := range values {
		values[i] = s.Float32()
	}
	return graph.ArrayOf(values, sizes...)
}

// runFixed compiles a model for one set of sizes, and runs it.
func runFixed(t *testing.T, m *onnx.Model, inputs weft.Arrays) (weft.Arrays, error) {
	x, z := inputs["x"].Shape(), inputs["z"].Shape()
	g, err := m.Graph(onnx.Size("b", x[0]), onnx.Size("n", x[1]), onnx.Size("m", x[2]), onnx.Size("k", z[0]), onnx.Size("l", z[2]))
	if err != nil {
		return nil, err
	}
	program, err := weft.Compile(g)
	require.NoError(t, err)
	defer func() { assert.NoError(t, program.Close()) }()
	return program.Run(t.Context(), inputs)
}

// TestAnySizeIsAsOneSize compares a random model's one program for all sizes with its programs for single sizes.
// WEFT_MODELS sets how many models.
func TestAnySizeIsAsOneSize(t *testing.T) {
	models, err := strconv.Atoi(os.Getenv("WEFT_MODELS"))
	if err != nil {
		models = 30
	}
	const runs = 5
	compared := 0
	for seed := range models {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, y := &sketch{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}, "x"
			for range 1 + s.IntN(3) {
				y = s.step(y)
			}
			size := s.size(y, 3)
			defer func() {
				if t.Failed() {
					t.Log(strings.Join(s.lines, "\n"))
				}
			}()
			m := parse(t, 19, append(s.parts, input("x", float, "b", "n", "m"), input("z", float, "k", 1, "l"), output(y), output(size))...)
			anySize := sync.OnceValue(func() *weft.Program { return compile(t, m) }) // a model may be valid at no size
			for range runs {
				b, n, last := 1+s.IntN(2), oneOf(s, 1, 2, 7, 1+s.IntN(12)), oneOf(s, 1, 3, 31, 1+s.IntN(40))
				inputs := weft.Arrays{"x": s.array(b, n, last), "z": s.array(oneOf(s, 1, b, 2), 1, oneOf(s, 1, last))}
				want, err := runFixed(t, m, inputs)
				if err != nil {
					continue // the model is not valid at these sizes
				}
				got, err := anySize().Run(t.Context(), inputs)
				require.NoError(t, err)
				for name := range want {
					require.NoError(t, tolerance{Relative: 1e-4, Absolute: 1e-4}.compare(got[name], want[name]), "%s for x%v and z%v", name, inputs["x"].Shape(), inputs["z"].Shape())
				}
				compared++
			}
		})
	}
	assert.Greater(t, compared, models*runs/2, "most runs must be valid")
}
