package graph_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weft-tensor/weft/graph"
)

func counting[T uint8 | int16 | int32 | float32 | float64](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(i)
	}
	return values
}

func elements[T graph.Element](t require.TestingT, a graph.Array) []T {
	values, err := graph.Data[T](a)
	require.NoError(t, err)
	return values
}

func TestArrayRefersToItsSlice(t *testing.T) {
	data := counting[float32](6)
	a := graph.ArrayOf(data, 2, 3)
	clone := a.Clone()
	data[5] = -1
	assert.Equal(t, graph.Float32.Float(-1), a.At(1, 2))
	assert.Equal(t, graph.Float32.Float(5), clone.At(1, 2))
	assert.Same(t, &data[0], &elements[float32](t, a)[0])
	assert.Empty(t, graph.ArrayOf(data[:1]).Shape())
	assert.Equal(t, []int{6}, graph.ArrayOf(data).Shape())
	assert.PanicsWithValue(t, "index [0,3] is out of range for shape [2,3]", func() { a.At(0, 3) })
	_, err := graph.Data[int32](a)
	assert.EqualError(t, err, "the array holds float32, not int32")
}

func TestArrayMistakes(t *testing.T) {
	data := counting[float32](6)
	for want, a := range map[string]graph.Array{
		"a slice of 6 elements cannot have shape [2,2]": graph.ArrayOf(data, 2, 2),
		"has a negative size":                           graph.ArrayOf(data, -2, -3),
		"has more than":                                 graph.Zeros(graph.Int8, math.MaxInt/2, 4),
		"there is no dtype 99":                          graph.Zeros(99, 1),
		"int16[2] takes 4 bytes, not 3":                 graph.FromBytes(graph.Int16, make([]byte, 3), 2),
		"a bool is 0 or 1, not 2":                       graph.FromBytes(graph.Bool, []byte{1, 2}, 2),
		"needs 2 strides, not 1":                        graph.Strided(data, 0, []int{2, 3}, []int{1}),
		"addresses elements 0 to 6 of a slice of 6":     graph.Strided(data, 0, []int{2, 3}, []int{4, 1}),
		"addresses elements -1 to 1 of a slice of 6":    graph.Strided(data, 1, []int{3}, []int{-1}),
		"addresses elements 0 to":                       graph.Strided(data, 0, []int{5}, []int{math.MaxInt/2 + 1}),
		"addresses elements -":                          graph.Strided(data, 0, []int{3}, []int{math.MinInt}),
		"the zero Array":                                {},
	} {
		assert.ErrorContains(t, a.Err(), want)
		_, err := graph.Data[float32](a)
		assert.ErrorContains(t, err, want)
		g := graph.New()
		g.Add(graph.Here(), graph.Const, graph.Attrs{Array: &a})
		assert.ErrorContains(t, g.Err(), want)
	}
}

func TestStridedCopies(t *testing.T) {
	t.Run("uint8", rapid.MakeCheck(checkStrided[uint8]))
	t.Run("int16", rapid.MakeCheck(checkStrided[int16]))
	t.Run("float32", rapid.MakeCheck(checkStrided[float32]))
	t.Run("float64", rapid.MakeCheck(checkStrided[float64]))

	a := graph.Strided([]int32{1, 2, 3, 4, 5, 6, 7, 8}, 0, []int{1, 2, 4, 1}, []int{8, 1, 2, 2})
	assert.Equal(t, []int32{1, 3, 5, 7, 2, 4, 6, 8}, elements[int32](t, a))

	back := make([]int32, 300)
	transposed := graph.Strided(counting[int32](300), 0, []int{3, 100}, []int{1, 3}).Contiguous()
	require.NoError(t, graph.Strided(back, 0, []int{3, 100}, []int{1, 3}).CopyFrom(transposed))
	assert.Equal(t, counting[int32](300), back)
	assert.EqualError(t, a.CopyFrom(transposed), "cannot copy int32[3,100] into int32[1,2,4,1]")
}

func checkStrided[T uint8 | int16 | float32 | float64](t *rapid.T) {
	sizes := rapid.SliceOfN(rapid.IntRange(0, 4), 0, 4).Draw(t, "sizes")
	strides := rapid.SliceOfN(rapid.IntRange(-8, 8), len(sizes), len(sizes)).Draw(t, "strides")
	want := []T{100}
	for axis, size := range sizes {
		outer := want
		want = nil
		for _, start := range outer {
			for i := range size {
				want = append(want, start+T(i*strides[axis]))
			}
		}
	}
	a := graph.Strided(counting[T](200), 100, sizes, strides)
	require.Equal(t, want, append([]T(nil), elements[T](t, a)...))
	for i, x := range want {
		require.Equal(t, float64(x), a.Item(i).Float64())
	}
}

// The texts are NumPy's.
func TestArrayString(t *testing.T) {
	for want, a := range map[string]graph.Array{
		"[]":                        graph.Zeros(graph.Int8, 2, 0),
		"3.0":                       graph.ArrayOf([]float32{3}),
		"1e+20":                     graph.ArrayOf([]float64{1e20}),
		"[ True False]":             graph.ArrayOf([]bool{true, false}),
		"[ 0.5  -1.25   nan  -inf]": graph.ArrayOf([]float64{0.5, -1.25, math.NaN(), math.Inf(-1)}),
		"[0.33333334 1.        ]":   graph.ArrayOf([]float32{1.0 / 3, 1}),
		"[1.0e-05 2.5e+00]":         graph.ArrayOf([]float64{1e-5, 2.5}),
		"[0.1 2. ]":                 graph.ArrayOf([]graph.F16{graph.NewF16(0.1), graph.NewF16(2)}),
		"[[[0 1]]\n\n [[2 3]]]":     graph.ArrayOf(counting[uint8](4), 2, 1, 2),
		"[[   0    1    2 ...  997  998  999]\n [1000 1001 1002 ... 1997 1998 1999]]":       graph.ArrayOf(counting[int32](2000), 2, 1000),
		"[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]": graph.ArrayOf(counting[int32](26)),
	} {
		assert.Equal(t, want, a.String())
	}
}

func ExampleStrided() {
	data := []float32{1, 2, 3, 4, 5, 6}
	fmt.Println(graph.Strided(data, 2, []int{3, 2}, []int{-1, 3}))
	// Output:
	// [[3. 6.]
	//  [2. 5.]
	//  [1. 4.]]
}
