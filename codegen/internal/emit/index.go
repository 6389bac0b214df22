package emit

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A form is an index taken apart for the current stage's tile.
type form struct {
	terms    []term    // what varies with the loops, the same for every lane
	fixed    shape.Dim // what does not
	steps    [3]shape.Dim
	lanewise []term // picks that differ from lane to lane
	aligned  *form  // a simpler one, if any, for a tile that takes all its steps
}

// A term is a product of atoms that vary, times a size that does not.
type term struct {
	factors []shape.Atom
	scale   shape.Dim
}

func (e *emitter) formOf(index shape.Dim) *form {
	if f := e.forms[index]; f != nil {
		return f
	}
	f := &form{}
	e.forms[index] = f
	for _, d := range tile.Directions {
		f.steps[d] = e.tile.Stride(index, d)
	}
	if simpler, ok := atTileStart(e.tile, index); ok {
		f.aligned = e.formOf(simpler)
	}
	for coef, atoms := range index.Terms() {
		t := term{scale: shape.Const(coef)}
		for _, a := range atoms {
			if a.Vars() == 0 {
				t.scale = t.scale.Mul(a.Dim())
			} else {
				t.factors = append(t.factors, a)
			}
		}
		list := &f.terms
		if len(t.factors) == 0 {
			f.fixed = f.fixed.Add(t.scale)
			continue
		} else if a := t.factors[0]; isPick(a) && e.tile.Along(tile.Vectors, e.stage.Reach(a.Vars())) {
			list = &f.lanewise
		}
		if i := slices.IndexFunc(*list, func(u term) bool { return slices.Equal(u.factors, t.factors) }); i >= 0 {
			(*list)[i].scale = (*list)[i].scale.Add(t.scale)
		} else {
			*list = append(*list, t)
		}
	}
	return f
}

// laneStride returns how far an index moves from one lane to the next.
func (e *emitter) laneStride(index shape.Dim) shape.Dim { return e.formOf(index).steps[tile.Vectors] }

// atTileStart rids an index of its divisions by the tile's number of steps, as in a striped
// layout. The result is right where a whole tile starts, at a multiple of that number.
func atTileStart(t *tile.Tile, index shape.Dim) (shape.Dim, bool) {
	v, steps := t.Loop(tile.Steps), t.Count(tile.Steps)
	if _, linear := index.Stride(v); steps == 1 || linear {
		return index, false
	}
	which := shape.Var(kernel.FirstFree, v.Extent())
	starts := index.Replace(v, which.Times(steps))
	stride, linear := starts.Stride(which)
	each := stride.Div(shape.Const(steps))
	return starts.Replace(which, shape.Const(0)).Add(v.Mul(each)), linear && each.Times(steps) == stride
}

func isPick(a shape.Atom) bool {
	return a.Kind == shape.Variable && a.ID >= kernel.FirstPick && a.ID < kernel.FirstFree
}

func (e *emitter) pickLoad(a shape.Atom) *kernel.Expr {
	return e.stage.Picks[slices.IndexFunc(e.stage.Picks, func(p kernel.Pick) bool { return kernel.ID(p.Var) == a.ID })].Load
}

// computePicks gives their values to the picks that are formulas of the loop that has just been opened.
// A formula may have come to a constant, as the batch of a patch does if there is at most one image.
func (e *emitter) computePicks(v shape.Dim) {
	for _, p := range e.stage.Picks {
		if p.Load.Kind == kernel.Index && p.Load.Dim.Vars()&^v.Vars() == 0 {
			e.values[kernel.ID(p.Var)] = e.scalar(p.Load.Dim, position{})
		}
	}
}

// size returns an expression of symbols alone, which the runtime works out for each run.
func (e *emitter) size(d shape.Dim) ir.Value {
	if n, ok := d.Int(); ok {
		return e.Int(n)
	}
	if kernel.HasStep(d) {
		return e.stepped(d)
	}
	return e.sizeParam(d)
}

// stepped computes an expression of loops' step numbers in the kernel, so that the runtime has only those to write for each step.
func (e *emitter) stepped(d shape.Dim) ir.Value {
	total, still := e.Int(0), shape.Const(0)
	for coef, atoms := range d.Terms() {
		scale, product := shape.Const(coef), ir.None
		for _, a := range atoms {
			var factor ir.Value
			switch {
			case kernel.IsStep(a) && e.schedule.Repeat != nil && a.ID == kernel.ID(e.schedule.Repeat.Step):
				factor = e.step
			case kernel.IsStep(a):
				factor = e.sizeParam(a.Dim())
			case kernel.HasStep(a.Dim()):
				factor = e.combine(a.Kind, e.size(a.A), e.size(a.B))
			default:
				scale = scale.Mul(a.Dim())
				continue
			}
			product = e.join(ir.Mul, product, factor)
		}
		if product == ir.None {
			still = still.Add(scale)
		} else {
			total = e.Op(ir.Add, total, e.Op(ir.Mul, product, e.size(scale)))
		}
	}
	return e.Op(ir.Add, total, e.size(still))
}

func (e *emitter) sizeParam(d shape.Dim) ir.Value {
	at := slices.Index(e.out.Sizes, d)
	if at < 0 {
		at, e.out.Sizes = len(e.out.Sizes), append(e.out.Sizes, d)
	}
	return e.param(len(e.schedule.Buffers) + 1 + at)
}

func (e *emitter) param(i int) ir.Value {
	return e.Emit(ir.Instr{Op: ir.Param, Type: ir.Int, Imm: int64(i)})
}

// scalar returns an index at the first lane of a position.
func (e *emitter) scalar(index shape.Dim, at position) ir.Value {
	v, constant := e.sum(e.Int(0), 1, index, at)
	return e.Op(ir.Add, v, e.Int(constant))
}

// distanceTo returns how far an index moves from the start of the tile to a position.
func (e *emitter) distanceTo(at position, f *form) (distance shape.Dim) {
	for d, step := range f.steps {
		distance = distance.Add(step.Times(at[d] * e.tile.Pitch(tile.Direction(d))))
	}
	return distance
}

// sum returns base + scale*index at a position, as a value and a constant still
// to add. Terms of outer loops come first, so that their partial sums are hoisted.
func (e *emitter) sum(base ir.Value, scale int, index shape.Dim, at position) (ir.Value, int) {
	f := e.formOf(index)
	within := e.distanceTo(at, f)
	if f.aligned != nil && e.copies[tile.Steps] == e.tile.Count(tile.Steps) {
		f = f.aligned
	}
	fixed := f.fixed.Plus(within.ConstantTerm())
	constant := fixed.ConstantTerm()
	type product struct{ value, scale ir.Value }
	products := make([]product, len(f.terms))
	for i, t := range f.terms {
		products[i] = product{e.atom(t.factors[0], at), e.size(t.scale.Times(scale))}
		for _, a := range t.factors[1:] {
			products[i].value = e.Op(ir.Mul, products[i].value, e.atom(a, at))
		}
	}
	slices.SortStableFunc(products, func(a, b product) int { return cmp.Compare(e.Depth(a.value), e.Depth(b.value)) })
	last := product{e.Int(0), e.Int(0)}
	for _, p := range products {
		x, knownX := e.Constant(p.value)
		if y, knownY := e.Constant(p.scale); knownX && knownY {
			constant, fixed = constant+int(x*y)/scale, fixed.Plus(int(x*y)/scale)
			continue
		}
		base, last = e.Op(ir.Add, base, e.Op(ir.Mul, last.value, last.scale)), p
	}
	base = e.Op(ir.Add, base, e.size(fixed.Plus(-constant).Times(scale)))
	start := e.Stride(base, last.value, last.scale) // one pointer moves, however many rows lie at symbolic distances from it
	return e.Op(ir.Add, start, e.size(within.Plus(-within.ConstantTerm()).Times(scale))), constant * scale
}

// atom evaluates a at the start of the tile. Only picks look at the position, since steps cover the rest.
func (e *emitter) atom(a shape.Atom, at position) ir.Value {
	switch {
	case isPick(a) && e.pickLoad(a).Kind == kernel.Load:
		load := e.pickLoad(a)
		in := e.address(ir.LoadInt, e.refs[load], e.instanceOf(load, at).at)
		return e.Emit(e.guarded(in, load, at))
	case a.Kind == shape.Variable:
		return e.values[a.ID]
	}
	operand := func(index shape.Dim) ir.Value {
		return e.Op(ir.Sub, e.scalar(index, at), e.size(e.distanceTo(at, e.formOf(index))))
	}
	if a.Vars()&kernel.PickVars == 0 {
		at = position{}
	}
	return e.combine(a.Kind, operand(a.A), operand(a.B))
}

// combine evaluates an atom that has operands.
func (e *emitter) combine(kind shape.Kind, x, y ir.Value) ir.Value {
	switch kind {
	case shape.Quotient:
		return e.Op(ir.FloorDiv, x, y)
	case shape.Remainder:
		return e.Op(ir.Sub, x, e.Op(ir.Mul, e.Op(ir.FloorDiv, x, y), y))
	case shape.Least:
		return e.Op(ir.Min, x, y)
	}
	return e.Op(ir.Max, x, y)
}

func (e *emitter) roundDown(n ir.Value, unit int) ir.Value {
	return e.Op(ir.Mul, e.Op(ir.FloorDiv, n, e.Int(unit)), e.Int(unit))
}

// join combines v with all the values before it, which are None at first.
func (e *emitter) join(op ir.Op, all, v ir.Value) ir.Value {
	if all == ir.None {
		return v
	}
	return e.Op(op, all, v)
}

// laneType is the integer vector type that has exactly the stage's lanes.
func (e *emitter) laneType() ir.Type {
	switch {
	case e.tile.Narrow > 0:
		return ir.Integers(e.tile.Narrow)
	case e.tile.Lanes < e.ISA.Lanes:
		return ir.I64
	}
	return ir.I32
}

// laneOffsets returns how far an index is, in each lane, from its scalar value.
func (e *emitter) laneOffsets(index shape.Dim, at position) ir.Value {
	f, t := e.formOf(index), e.laneType()
	scaled := func(v ir.Value, scale shape.Dim) ir.Value {
		if scale.Is(1) {
			return v
		}
		return e.Op(ir.Mul, v, e.Typed(ir.Splat, t, e.size(scale)))
	}
	step, constant := f.steps[tile.Vectors].Int()
	offsets := e.Steps(t, step)
	if !constant {
		offsets = scaled(e.Steps(t, 1), f.steps[tile.Vectors])
	}
	for i, pick := range f.lanewise {
		v := scaled(e.Typed(ir.Convert, t, e.value(e.pickLoad(pick.factors[0]), at)), pick.scale)
		if i > 0 || !f.steps[tile.Vectors].Is(0) {
			v = e.Op(ir.Add, offsets, v)
		}
		offsets = v
	}
	return offsets
}

func (e *emitter) indexValue(x *kernel.Expr, at position) ir.Value {
	t, from, first := e.laneType(), graph.Int32, e.scalar(x.Dim, at)
	if t == ir.I64 {
		from = graph.Int64
	} else if x.DType.IsFloat() && !tile.FitsInt32(x.Dim) {
		// The lanes are close together, or the stage would be wide. Both halves convert exactly.
		const half = 1 << 23
		start := e.scalar(x.Dim, position{0, at[tile.Rows], at[tile.Steps]})
		high := e.Op(ir.FloorDiv, start, e.Int(half))
		low := e.Typed(ir.Splat, t, e.Op(ir.Sub, start, e.Op(ir.Mul, high, e.Int(half))))
		if step, _ := e.laneStride(x.Dim).Int(); step != 0 {
			low = e.Op(ir.Add, e.Op(ir.Add, low, e.Steps(t, step)), e.Bits(t, uint64(uint32(step*e.tile.Lanes*at[tile.Vectors]))))
		}
		float := func(n ir.Value) ir.Value { return e.Typed(ir.Convert, ir.F32, n) }
		return e.round(e.Op(ir.MulAdd, float(e.Typed(ir.Splat, t, high)), e.Float(ir.F32, half), float(low)), x.DType)
	}
	v := e.Typed(ir.Splat, t, first)
	if e.tile.Along(tile.Vectors, e.reach[x]) {
		v = e.Op(ir.Add, v, e.laneOffsets(x.Dim, at))
	}
	return e.round(e.cast(v, from, x.DType), x.DType)
}
