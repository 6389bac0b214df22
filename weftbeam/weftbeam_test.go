package weftbeam

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/hub"
	"github.com/weft-tensor/weft/text"
)

const (
	embedder   = "../text/testdata/encoders/bert-embedder"
	classifier = "../text/testdata/encoders/electra-classifier"
	records    = 100
	broken     = 37 // the record that fails
)

func TestMain(m *testing.M) {
	register.Function1x3(timedText)
	register.Function1x2(keyedRecord)
	register.Function3x0(keepEmbedding)
	register.Function2x0(keepRecord)
	register.Function2x0(keepFailure)
	ptest.Main(m) // on Prism
}

func textOf(i int) string {
	if i == broken {
		return "caf\xe9"
	}
	return strings.Repeat(string(rune('a'+i%26))+" ", i)
}

func inputsOf(i int) weft.Arrays {
	rows, length := 1+i%2, 3+i%3
	ids, ones := make([]int64, rows*length), make([]int64, rows*length)
	for j := range ids {
		ids[j], ones[j] = int64(i+7*j)%60, 1
	}
	if i == broken {
		ids[0] = 9999
	}
	mask := graph.ArrayOf(ones, rows, length)
	return weft.Arrays{"input_ids": graph.ArrayOf(ids, rows, length), "attention_mask": mask, "token_type_ids": mask}
}

func timedText(i int) (beam.EventTime, string, string) {
	return beam.EventTime(1000 * i), strconv.Itoa(i), textOf(i)
}

func keyedRecord(i int) (string, Record) { return strconv.Itoa(i), RecordOf(inputsOf(i)) }

// kept has all that came out under each key. Prism's workers are in this process.
var kept struct {
	sync.Mutex
	values   map[string][][]float32
	failures map[string][]string
}

func keep(key string, values []float32) {
	kept.Lock()
	defer kept.Unlock()
	kept.values[key] = append(kept.values[key], values)
}

func keepEmbedding(at beam.EventTime, key string, e text.Embedding) {
	keep(key, append([]float32{float32(at / 1000)}, e.Vector...))
}

func keepRecord(key string, r Record) {
	arrays, _ := r.Arrays() // a failure leaves no values, which the test sees
	logits, _ := graph.Data[float32](arrays["logits"])
	keep(key, logits)
}

func keepFailure(key, message string) {
	kept.Lock()
	defer kept.Unlock()
	kept.failures[key] = append(kept.failures[key], message)
}

// check runs a pipeline over the records' numbers, and sees that each comes out once.
func check(t *testing.T, build func(beam.Scope, beam.PCollection) (failures beam.PCollection), direct func(int) []float32, failure string) {
	kept.values, kept.failures = map[string][][]float32{}, map[string][]string{}
	numbers := make([]int, records)
	for i := range numbers {
		numbers[i] = i
	}
	p, s, collection := ptest.CreateList(numbers)
	beam.ParDo0(s, keepFailure, build(s, beam.Reshuffle(s, collection)))
	require.NoError(t, ptest.Run(p))
	require.Len(t, kept.failures, 1)
	require.Len(t, kept.failures[strconv.Itoa(broken)], 1)
	assert.Contains(t, kept.failures[strconv.Itoa(broken)][0], failure)
	require.Len(t, kept.values, records-1)
	for i := range records {
		if got := kept.values[strconv.Itoa(i)]; i != broken {
			require.Len(t, got, 1, "record %d", i)
			assert.InDeltaSlice(t, direct(i), got[0], 1e-5, "record %d", i)
		}
	}
}

func TestEachTextComesOutOnce(t *testing.T) {
	model, err := text.OpenEmbedder(t.Context(), embedder)
	require.NoError(t, err)
	for _, windows := range []*window.Fn{window.NewGlobalWindows(), window.NewFixedWindows(10 * time.Second)} {
		t.Run(fmt.Sprint(windows), func(t *testing.T) {
			check(t, func(s beam.Scope, numbers beam.PCollection) beam.PCollection {
				texts := beam.WindowInto(s, windows, beam.ParDo(s, timedText, numbers))
				embeddings, failures := Embed(s, Model{Name: embedder, BatchSize: 16}, texts)
				beam.ParDo0(s, keepEmbedding, beam.Reshuffle(s, embeddings))
				return failures
			}, func(i int) []float32 {
				direct, err := model.Embed(t.Context(), []string{textOf(i)})
				require.NoError(t, err)
				return append([]float32{float32(i)}, direct[0].Vector...)
			}, "not UTF-8")
		})
	}
	assert.Len(t, embedders.models, 1)
}

func TestEachRecordComesOutOnce(t *testing.T) {
	model, _, err := hub.ONNX(t.Context(), classifier)
	require.NoError(t, err)
	g, err := model.Graph()
	require.NoError(t, err)
	program, err := weft.Compile(g)
	require.NoError(t, err)
	check(t, func(s beam.Scope, numbers beam.PCollection) beam.PCollection {
		outputs, failures := Run(s, Model{Name: classifier, BatchSize: 32}, beam.Reshuffle(s, beam.ParDo(s, keyedRecord, numbers)))
		beam.ParDo0(s, keepRecord, beam.Reshuffle(s, outputs))
		return failures
	}, func(i int) []float32 {
		outputs, err := program.Run(t.Context(), inputsOf(i))
		require.NoError(t, err)
		logits, err := graph.Data[float32](outputs["logits"])
		require.NoError(t, err)
		return logits
	}, "9999")
}

func TestAModelThatCannotLoadFailsTheJob(t *testing.T) {
	p, s, numbers := ptest.CreateList([]int{1})
	Embed(s, Model{Name: "./no/such/folder"}, beam.ParDo(s, timedText, numbers))
	assert.ErrorContains(t, ptest.Run(p), "neither a folder nor a name")
}
