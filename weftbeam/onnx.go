package weftbeam

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/hub"
)

func init() {
	register.DoFn6x1[context.Context, beam.EventTime, string, Record, emitter[Record], emitter[string], error](&runFn{})
	register.Emitter3[beam.EventTime, string, Record]()
}

// Run turns KV<string, Record> with an ONNX model's inputs into KV<string, Record> with its outputs.
// The model's Name is as [hub.ONNX] takes it. Records share a run if the model's graph
// shows that the first axis of its inputs and outputs is a batch of independent rows.
func Run(s beam.Scope, model Model, records beam.PCollection) (outputs, failures beam.PCollection) {
	return beam.ParDo2(s.Scope("weftbeam.Run"), &runFn{Model: model.over(records)}, records)
}

var programs modelCache[program]

// A program is a compiled model.
type program struct {
	*weft.Program
	stacks bool // whether records may share a run
}

func compile(ctx context.Context, g *graph.Graph, options ...weft.Option) (program, error) {
	compiled, err := weft.CompileContext(ctx, g, options...)
	return program{compiled, err == nil && rowsAreIndependent(g)}, err
}

type runFn struct {
	Model Model
	batch batch[Record, Record]
}

func (f *runFn) Setup(ctx context.Context) error {
	compiled, err := programs.get(f.Model, func() (program, error) {
		model, _, err := hub.ONNX(ctx, f.Model.Name)
		if err != nil {
			return program{}, err
		}
		g, err := model.Graph()
		if err != nil {
			return program{}, err
		}
		return compile(ctx, g, f.Model.precision())
	})
	f.batch.compute = compiled.runAll
	return err
}

// StartBundle is as embedFn's.
func (f *runFn) StartBundle(emitter[Record], emitter[string]) { f.batch.clear() }

func (f *runFn) ProcessElement(ctx context.Context, at beam.EventTime, key string, value Record, emit emitter[Record], fail emitter[string]) error {
	if f.batch.add(at, key, value) < f.Model.BatchSize {
		return nil
	}
	return f.batch.flush(ctx, emit, fail)
}

func (f *runFn) FinishBundle(ctx context.Context, emit emitter[Record], fail emitter[string]) error {
	return f.batch.flush(ctx, emit, fail)
}

// runAll gives a run to each group of records that can be stacked.
func (p program) runAll(ctx context.Context, records []Record) ([]Record, error) {
	groups := map[string][]int{}
	for i, r := range records {
		if _, err := r.Arrays(); err != nil {
			return nil, err
		}
		form := fmt.Sprint(i)
		if p.stacks && r.rows() > 0 {
			form = r.form()
		}
		groups[form] = append(groups[form], i)
	}
	results := make([]Record, len(records))
	for _, group := range groups {
		inputs, err := stack(records, group).Arrays()
		if err != nil {
			return nil, err
		}
		outputs, err := p.Run(ctx, inputs)
		if err != nil {
			return nil, err
		}
		rest := RecordOf(outputs)
		for _, i := range group[:len(group)-1] {
			results[i] = rest.cut(records[i].rows())
		}
		results[group[len(group)-1]] = rest
	}
	return results, nil
}

// rows returns the first size of all the tensors, or 0 if they differ.
func (r Record) rows() (rows int) {
	for _, t := range r.Tensors {
		if len(t.Shape) == 0 || t.Shape[0] == 0 || rows > 0 && t.Shape[0] != rows {
			return 0
		}
		rows = t.Shape[0]
	}
	return rows
}

// form describes all but the rows.
func (r Record) form() (form string) {
	for _, name := range slices.Sorted(maps.Keys(r.Tensors)) {
		form += fmt.Sprintf("%q%d%v", name, r.Tensors[name].DType, r.Tensors[name].Shape[1:])
	}
	return form
}

func stack(records []Record, group []int) Record {
	stacked := Record{map[string]Tensor{}}
	for name, first := range records[group[0]].Tensors {
		t := Tensor{first.DType, slices.Clone(first.Shape), slices.Clip(first.Bytes)}
		for _, i := range group[1:] {
			t.Shape[0], t.Bytes = t.Shape[0]+records[i].rows(), append(t.Bytes, records[i].Tensors[name].Bytes...)
		}
		stacked.Tensors[name] = t
	}
	return stacked
}

// cut removes the first rows, and returns them.
func (r Record) cut(rows int) Record {
	first := Record{map[string]Tensor{}}
	for name, t := range r.Tensors {
		size := len(t.Bytes) / t.Shape[0] * rows
		first.Tensors[name] = Tensor{t.DType, append([]int{rows}, t.Shape[1:]...), t.Bytes[:size:size]}
		t.Shape[0], t.Bytes = t.Shape[0]-rows, t.Bytes[size:]
		r.Tensors[name] = t
	}
	return first
}
