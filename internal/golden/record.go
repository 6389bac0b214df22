package golden

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
)

// A record is one case in one dtype. Recorder.case in golden.py says what the fields mean.
type record struct {
	Name, DType         string
	Inputs, Outputs     []int // places among the file's arrays
	Symbols, Parameters []string
	ULPs, Absolute      float64
	Scaled, Signed      bool

	inputs, outputs []graph.Array
}

// load returns a file's records by name.
func load(t *testing.T, path string) map[string][]record {
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	text, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	var file struct {
		Cases  []record
		Arrays []struct {
			DType string
			Shape []int
			Bytes []byte
		}
	}
	require.NoError(t, json.NewDecoder(text).Decode(&file))

	dtypes := map[string]graph.DType{}
	for d := graph.Bool; d.IsValid(); d++ {
		dtypes[d.String()] = d
	}
	arrays := func(places []int) (arrays []graph.Array) {
		for _, place := range places {
			stored := file.Arrays[place]
			array := graph.Zeros(dtypes[stored.DType], stored.Shape...) // aligned, as the decoder's bytes may not be
			require.Equal(t, len(stored.Bytes), copy(array.Bytes(), stored.Bytes))
			arrays = append(arrays, array)
		}
		return arrays
	}
	records := map[string][]record{}
	for _, r := range file.Cases {
		r.inputs, r.outputs = arrays(r.Inputs), arrays(r.Outputs)
		records[r.Name] = append(records[r.Name], r)
	}
	return records
}

func (r record) compare(got, want graph.Array) error {
	if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) {
		return fmt.Errorf("got %v%v, want %v%v", got.DType(), got.Shape(), want.DType(), want.Shape())
	}
	scale := 0.0
	for i := 0; r.Scaled && i < want.Len(); i++ {
		if size := math.Abs(want.Item(i).Float64()); size <= math.MaxFloat64 {
			scale = max(scale, size)
		}
	}
	var wrong []string
	for i := range want.Len() {
		if !r.matches(got.Item(i), want.Item(i), scale) {
			wrong = append(wrong, fmt.Sprintf("[%d] is %v, not %v;", i, got.Item(i), want.Item(i)))
		}
	}
	if len(wrong) > 0 {
		return fmt.Errorf("%d of %d elements differ: %v", len(wrong), want.Len(), wrong[:min(len(wrong), 6)])
	}
	return nil
}

var formats = map[graph.DType]struct{ mantissa, leastExponent int }{
	graph.Float16: {10, -14}, graph.BFloat16: {7, -126}, graph.Float32: {23, -126}, graph.Float64: {52, -1022},
}

func (r record) matches(gotScalar, wantScalar graph.Scalar, scale float64) bool {
	got, want, dtype := gotScalar.Float64(), wantScalar.Float64(), wantScalar.DType
	switch {
	case !dtype.IsFloat(), got == want && r.Signed:
		return gotScalar == wantScalar
	case math.IsNaN(want):
		return math.IsNaN(got)
	case r.ULPs == 0 || math.IsInf(want, 0):
		return got == want
	}
	format, ulps := formats[dtype], r.ULPs
	if dtype.Size() == 2 { // computed in float32, and rounded once
		ulps = min(ulps, 1)
	}
	exponent := math.Ilogb(max(math.Abs(want), scale))
	if exponent < format.leastExponent && dtype != graph.Float16 { // accuracy is promised only for normal results
		return math.Abs(got) <= r.Absolute+math.Ldexp(1, format.leastExponent)
	}
	return math.Abs(got-want) <= r.Absolute+math.Ldexp(ulps, max(exponent, format.leastExponent)-format.mantissa)
}
