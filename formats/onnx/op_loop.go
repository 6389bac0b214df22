package onnx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	register(map[string]operator{
		"Loop": {loop, "M cond v_initial*", "body"},
		"Scan": {scan, "inputs*", "body num_scan_inputs directions scan_input_axes scan_input_directions scan_output_axes scan_output_directions"},
	})
}

// A repetition is a Loop or a Scan.
type repetition struct {
	*call
	limit     tensor // of steps, an int64; the zero Tensor if there is none
	condition tensor // before the first step; the zero Tensor if only the limit ends the steps
	carried   []value
	over      []value    // of which each step is given one place on axis 0
	declared  []pb.Value // the rows that each step gives
	// step returns the next condition, the next carried values and the rows.
	step           func(i tensor, carried, elements []value) (tensor, []value, []value)
	growing        []int // the carried sequences that a step only adds an item to
	trustsRenaming bool  // a run checks that a carried size which a step only renames is the same
}

// run returns the last carried values, and then the stacks of the rows. If the steps change
// the shape of what they carry, it writes them out where it can, which keeps each shape a formula.
func (r repetition) run() (outputs []value) {
	r.hasControl = true
	writtenOut := func() { outputs = r.writeOut() }
	if r.writesOut && r.try(writtenOut) == nil {
		return outputs
	}
	first := r.try(func() { outputs = r.stackingItems(repetition.repeat) })
	if first == nil {
		return outputs
	}
	second := r.try(writtenOut)
	if second != nil && errors.As(first, new(resizing)) {
		first = r.try(func() { outputs = r.stackingItems(repetition.repeatResizing) })
	}
	if first != nil && second != nil && len(r.declared)+len(r.growing) > 0 {
		measuring := func(plain repetition) []value { return plain.repeatMeasuring(len(r.declared)) }
		first = r.try(func() { outputs = r.stackingItems(measuring) })
	}
	switch {
	case first == nil || second == nil:
	case errors.As(second, new(*UnboundError)):
		r.raise(&graph.Error{Site: second.Site, Err: fmt.Errorf("no one step can stand for all (%s), so they must be written out: %w", r.cause(first), second.Err)})
	default:
		r.raise(second)
	}
	return outputs
}

var errMayEnd = errors.New("a step may end the loop")

// repeat makes a loop whose steps keep the shapes of what they carry.
func (r repetition) repeat() (outputs []value) {
	if holds, _ := r.decided(r.condition); present(r.limit) && (!present(r.condition) || holds) {
		failure := r.try(func() { outputs = r.counted(r.sizeOf(r.limit.Maximum(0)), present(r.condition)) })
		if failure == nil {
			return outputs
		} else if !errors.Is(failure, errMayEnd) {
			r.raise(failure)
		}
	}
	draws := r.draws
	last, steps := r.while()
	if len(r.declared) == 0 {
		return last
	}
	r.draws = draws // the stacks are sized by one pass and filled by a second, which must take the same course
	return r.counted(steps.AsSize(), false)
}

// counted takes a known number of steps. With checksCondition, it refuses a body whose condition may be false.
func (r repetition) counted(count shape.Dim, checksCondition bool) []value {
	var rows []value
	if least, _ := count.Range(); checksCondition && least > shape.MaxElements { // exporters' way to say that there is no limit
		panic(refusal{errMayEnd})
	}
	l := ops.Loop{Carried: flattened(r.carried), Over: append([]tensor{r.arange(graph.Int64, count)}, flattened(r.over)...)}
	last, stacks := l.Run(func(carried, elements []tensor) (next, results []tensor) {
		r.guarded(func() {
			var condition tensor
			condition, next, rows = r.trace(elements[0], carried, elements[1:])
			if holds, _ := r.decided(condition); checksCondition && !holds {
				panic(refusal{errMayEnd})
			}
			for _, row := range rows {
				results = append(results, wide(tensorOf(row)))
			}
		})
		return next, results
	})
	r.check()
	return append(refilled(r.carried, last), refilled(rows, stacks)...)
}

// while takes steps until the condition or the limit ends them, and returns how many that was. It stacks nothing.
func (r repetition) while() (last []value, steps tensor) {
	flagged := func(condition, i tensor, carried []tensor) []tensor {
		if present(r.limit) {
			condition = condition.And(i.Less(r.limit))
		}
		return append([]tensor{condition, i}, carried...)
	}
	l := ops.Loop{Carried: flagged(r.condition, ops.Zeros(r.g, graph.Int64), flattened(r.carried)), While: true}
	all, _ := l.Run(func(carried, _ []tensor) (next, _ []tensor) {
		r.guarded(func() {
			condition, values, _ := r.trace(carried[1], carried[2:], nil)
			next = flagged(condition, carried[1].Add(1), values)
		})
		return next, nil
	})
	r.check()
	return refilled(r.carried, all[2:]), all[1]
}

// trace builds the one step that stands for all.
func (r repetition) trace(i tensor, carried, elements []tensor) (condition tensor, next []tensor, rows []value) {
	r.counters = append(slices.Clip(r.counters), i)
	condition, values, rows := r.step(i, refilled(r.carried, carried), refilled(r.over, elements))
	requireKinds(values, r.carried)
	next = flattened(values)
	var resized resizing
	for j, x := range carried {
		for axis, size := range x.Shape() {
			if got := next[j].Dim(axis); got != size && (!r.trustsRenaming || !isRenaming(size, got)) {
				resized = append(resized, tensorAxis{j, axis})
			}
		}
	}
	if resized != nil {
		panic(refusal{resized})
	}
	for j, x := range carried {
		next[j] = sizedAs(next[j], x.Shape(), "a step changes the size of what it carries")
	}
	return condition, next, rows
}

func requireKinds(next, carried []value) {
	require(slices.EqualFunc(next, carried, interchangeable), "a step changes the rank, the type or the number of what it carries")
}

// writeOut builds each step apart. Their number must be known.
func (r repetition) writeOut() []value {
	limit := maxSteps + 1
	if present(r.limit) {
		if limit = constant(r.known.all(r.limit)[0].dim()); !present(r.condition) {
			steps(shape.Const(limit))
		}
	}
	condition, carried, rows := r.condition, r.carried, make([][]value, len(r.declared))
	for i := 0; i < limit && (!present(r.condition) || r.holds(condition)); i++ {
		steps(shape.Const(i + 1))
		var results []value
		elements := each(r.over, func(v value) value { return v.with(v.At(0, i)) })
		condition, carried, results = r.step(ops.Full(r.g, graph.Int64, i), carried, elements)
		for j, result := range results {
			rows[j] = append(rows[j], result)
		}
	}
	outputs := slices.Clone(carried)
	for j, row := range rows {
		outputs = append(outputs, r.stacked(row, r.declared[j]))
	}
	return outputs
}

// steps returns the length of something that is to be written out step by step.
func steps(length shape.Dim) int {
	n := constant(length)
	if n > maxSteps {
		beyondLimit("%d steps are too many to write out: the limit is %d", n, maxSteps)
	}
	return n
}

// stacked joins what each step gave. With none, only the declaration says what shape they would have had.
func (c *call) stacked(rows []value, declared pb.Value) value {
	if len(rows) > 0 {
		return rows[0].with(ops.Stack(0, each(rows, func(v value) tensor { return wide(tensorOf(v)) })...))
	}
	sizes := each(declared.Sizes, func(s pb.Size) int { return max(s.Value, 0) })
	return value{Tensor: ops.Zeros(c.g, dtypeOf(declared.Type), 0, sizes)}
}

func loop(c *call) tensor {
	r, body, yes := repetition{call: c, carried: c.inputs[min(2, len(c.inputs)):]}, c.subgraph("body"), ops.Full(c.g, graph.Bool, true)
	n := 1 + len(r.carried)
	require(len(body.Outputs) >= n, "the body has %d outputs, and carries %d values", len(body.Outputs), len(r.carried))
	r.declared = body.Outputs[n:]
	for j, v := range r.carried {
		if v.isSequence && 2+j < len(body.Inputs) && onlyAppends(body, body.Inputs[2+j].Name, body.Outputs[1+j].Name) {
			r.growing = append(r.growing, j)
		}
	}
	if c.given(0) {
		r.limit = c.scalar(0).Cast(graph.Int64)
	} else {
		r.condition = yes
	}
	if c.given(1) {
		r.condition = c.scalar(1)
	}
	r.step = func(i tensor, carried, _ []value) (tensor, []value, []value) {
		results := c.runGraph("body", append([]value{{Tensor: i}, {Tensor: yes}}, carried...)...)
		return tensorOf(results[0]).Reshape(), results[1:n], results[n:]
	}
	return c.yields(r.run()...)
}

func scan(c *call) tensor {
	if c.opset >= 9 {
		require(!c.has("directions"), "the attribute directions ended with opset 8")
		return c.yields(c.scanOnce(c.inputs, "scan_input_directions")...)
	}
	if c.given(0) {
		unsupported("Scan with sequence_lens")
	}
	// In opset 8 every input and output has a batch axis.
	batch := repetition{call: c, limit: ops.Full(c.g, graph.Int64, c.in(1).Dim(0)), over: c.inputs[1:], declared: c.subgraph("body").Outputs}
	batch.step = func(_ tensor, _, sample []value) (tensor, []value, []value) {
		return tensor{}, nil, c.scanOnce(sample, "directions")
	}
	return c.yields(batch.run()...)
}

func (c *call) scanOnce(inputs []value, directions string) []value {
	body, n := c.subgraph("body"), len(inputs)-c.count("num_scan_inputs")
	require(n >= 0 && n <= len(body.Outputs), "num_scan_inputs does not fit %d inputs and %d outputs", len(inputs), len(body.Outputs))
	r := repetition{call: c, carried: inputs[:n], over: slices.Clone(inputs[n:]), declared: body.Outputs[n:]}
	setting := func(name string, i, n int) int {
		if !c.has(name) {
			return 0
		}
		require(len(c.ints(name)) == n, "%s %v needs %d values", name, c.ints(name), n)
		return c.ints(name)[i]
	}
	for i, v := range r.over {
		x := tensorOf(v).MoveAxis(setting("scan_input_axes", i, len(r.over)), 0)
		if setting(directions, i, len(r.over)) != 0 {
			x = x.Flip(0)
		}
		r.over[i] = v.with(x)
		x.Require(shape.Condition{A: x.Dim(0), B: r.over[0].Dim(0)}, "the inputs %v and %v differ in length", r.over[0].Tensor, x)
	}
	r.limit = c.sizeTensor(r.over[0].Dim(0))
	r.step = func(_ tensor, carried, elements []value) (tensor, []value, []value) {
		results := c.runGraph("body", slices.Concat(carried, elements)...)
		return tensor{}, results[:n], results[n:]
	}
	outputs := r.run()
	for j, v := range outputs[n:] {
		y := v.Tensor
		if setting("scan_output_directions", j, len(r.declared)) != 0 {
			y = y.Flip(0)
		}
		outputs[n+j] = v.with(y.MoveAxis(0, setting("scan_output_axes", j, len(r.declared))))
	}
	return outputs
}
