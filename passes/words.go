package passes

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// words stand for a tensor of bytes, less a zero point, that is packed along one
// axis. That axis counts chunks, and each step holds one word of every chunk.
type words struct {
	steps     []*graph.Node // int32, with zeros past the last byte
	flipped   []*graph.Node // the steps with every sign bit flipped as it was packed; nil unless the packer stores them
	signed    bool
	zero      *graph.Node // int32, the same all along the axis; nil for 0
	small     bool        // they are signed, and within ±smallByte
	largeZero bool        // it may be past ±255
}

// isOffset reports whether the words were not stored by the packer, and are signed bytes but for
// their sign bits. A dot flips those in registers, since a flipped copy would be kept beside the words.
func (w words) isOffset() bool {
	if w.signed || w.zero == nil || w.flipped != nil {
		return false
	}
	zero, known := node.Uniform(w.zero)
	return known && zero.Bits == signBit
}

func (w words) mapped(change func(*graph.Node) *graph.Node) words {
	w.steps, w.flipped = slices.Clone(w.steps), slices.Clone(w.flipped)
	for _, steps := range [][]*graph.Node{w.steps, w.flipped} {
		for i, step := range steps {
			steps[i] = change(step)
		}
	}
	return w
}

// A wordPacker packs the factors of a product. It packs as close to their sources
// as it can, so that views stay views and bit fields are picked out of whole words.
// Its methods report false for what cannot be packed, or is better not.
type wordPacker struct {
	builder
	product *graph.Node
	known   origins
	dotKind machine.Dot
}

type packing func(x *graph.Node, axis int) (words, bool)

// bytewise applies a bitwise op to every byte and a number.
func (p wordPacker) bytewise(op graph.Op, w words, number uint8) words {
	w.small, w.flipped = false, nil
	return w.mapped(func(step *graph.Node) *graph.Node { return p.op(op, step, p.splat(number)) })
}

// flip moves every byte by 128, to the other signedness.
func (p wordPacker) flip(w words) words {
	if w.flipped == nil {
		w.flipped = p.bytewise(graph.Xor, w, signBit).steps
	}
	return words{steps: w.flipped, flipped: w.steps, signed: !w.signed}
}

// operand packs an operand of n, which must not be broadcast along n's axis.
func (p wordPacker) operand(n *graph.Node, which, axis int, pack packing) (words, bool) {
	x := n.Args[which]
	own := alignedAxis(x, n, axis)
	if own < 0 || x.Shape[own] != n.Shape[axis] {
		return words{}, false
	}
	return pack(x, own)
}

// factor packs wide integers that were cast from bytes.
func (p wordPacker) factor(x *graph.Node, axis int) (words, bool) {
	switch x.Op {
	case graph.Cast:
		if isByte(x.Args[0].DType) {
			return p.bytes(x.Args[0], axis)
		}
	case graph.Sub:
		zero := x.Args[1]
		own := alignedAxis(zero, x, axis)
		if w, ok := p.operand(x, 0, axis, p.factor); ok && w.zero == nil && (own < 0 || zero.Shape[own].Is(1)) {
			if value, known := node.Uniform(zero); !known || value.Bits != 0 {
				w.zero, w.largeZero = p.cast(zero, graph.Int32), !isSmall(zero)
			}
			return p.broadcast(w, x, axis), true
		}
	}
	return p.view(x, axis, p.factor)
}

func isByte(d graph.DType) bool { return d == graph.Int8 || d == graph.Uint8 }

func isSmall(x *graph.Node) bool {
	for x.Op == graph.Reshape || x.Op == graph.Expand {
		x = x.Args[0]
	}
	return x.Op == graph.Literal && math.Abs(x.Attrs.Scalar.Float64()) <= math.MaxUint8 || x.Op == graph.Cast && isByte(x.Args[0].DType)
}

// broadcast gives the steps the shape of x, apart from the axis.
func (p wordPacker) broadcast(w words, x *graph.Node, axis int) words {
	chunks, _ := chunksOf(x.Shape[axis])
	return w.mapped(func(step *graph.Node) *graph.Node { return p.spreadTo(step, x.Shape.With(axis, chunks)) })
}

// view packs the operand of a view that leaves the axis whole, and views that.
func (p wordPacker) view(x *graph.Node, axis int, pack packing) (words, bool) {
	source := sourceAxis(x, axis)
	if source < 0 {
		return words{}, false
	}
	w, ok := pack(x.Args[0], source)
	if !ok || x.Op == graph.Pad && w.zero != nil {
		return words{}, false
	}
	if x.Op == graph.Pad {
		w.flipped = nil
	}
	again := func(n *graph.Node) *graph.Node { return p.viewLike(x, n, axis) }
	if w.zero != nil && len(w.zero.Shape) > 0 {
		w.zero = again(p.spreadTo(w.zero, x.Args[0].Shape.With(source, shape.Const(1))))
	}
	return w.mapped(again), true
}

// bytes packs 8-bit integers.
func (p wordPacker) bytes(x *graph.Node, axis int) (w words, ok bool) {
	switch source, bits := unpacked(x, axis); {
	case source != nil && bits == 8:
		source = p.node(graph.Reshape, graph.Attrs{Shape: x.Shape.With(axis, source.Shape[axis])}, source)
		w, ok = p.steps(p.bitcast(source, graph.Int32), axis, x.Shape[axis]), true
	case source != nil: // it would be stored unpacked
	case sourceAxis(x, axis) >= 0 && (x.Op != graph.Pad || p.known[x.ID()].constant): // each step would store a pad of its own
		w, ok = p.view(x, axis, p.bytes)
	case x.Op == graph.Concat && x.Attrs.Axis == axis && isOneChunk(x):
		w, ok = p.joined(x)
	case picksField(x):
		w, ok = p.field(x, axis)
	case p.known[x.ID()].constant:
		w, ok = p.store(x, axis), true
	case 2*node.Elements(x) <= node.Elements(p.product): // packing is a pass of its own
		w, ok = p.storeInnermost(x, axis), true
	}
	w.signed = x.DType.IsSigned()
	w.small = w.signed && (w.small || x.Op == graph.Const && areSmall(*x.Attrs.Array))
	return w, ok
}

// smallByte is the most that a quantiser gives when it is asked for 7 bits. Two products of such a weight and any byte fit 16 bits.
const smallByte = 64

func areSmall(weights graph.Array) bool {
	bytes, done := weights.Borrow()
	defer done()
	return !slices.ContainsFunc(bytes, func(b byte) bool { return b+smallByte > 2*smallByte })
}

// unpacked returns the words whose fields x lists along an axis, lowest first,
// and the width of one. They have an axis of size 1 after that one.
func unpacked(x *graph.Node, axis int) (*graph.Node, int) {
	if x.Op != graph.Cast || x.Args[0].Op != graph.Reshape {
		return nil, 0
	}
	fields := x.Args[0].Args[0]
	if fields.Op != graph.And || fields.DType != graph.Uint32 || fields.Args[0].Op != graph.ShiftRight || len(fields.Shape) != len(x.Shape)+1 {
		return nil, 0
	}
	source, shifts := fields.Args[0].Args[0], fields.Args[0].Args[1]
	count, _ := fields.Shape[axis+1].Int()
	bits := 32 / max(count, 1)
	fits := bits*count == 32 && hasBits(fields.Args[1], 1<<bits-1) &&
		slices.Equal(source.Shape, slices.Insert(x.Shape.With(axis, fields.Shape[axis]), axis+1, shape.Const(1))) &&
		slices.Equal(shifts.Shape, ones(len(x.Shape)-axis).With(0, shape.Const(count)))
	if shifts.Op == graph.Reshape {
		shifts = shifts.Args[0]
	}
	if !fits || shifts.Op != graph.Mul || shifts.Args[0].Op != graph.Iota || !node.SameShape(shifts, shifts.Args[0]) || !hasBits(shifts.Args[1], uint64(bits)) {
		return nil, 0
	}
	return source, bits
}

// isOneChunk reports whether a concat is short and its parts are whole words.
func isOneChunk(x *graph.Node) bool {
	chunks, _ := chunksOf(x.Shape[x.Attrs.Axis])
	return chunks.Is(1) && !slices.ContainsFunc(x.Args, func(part *graph.Node) bool {
		length, static := part.Shape[x.Attrs.Axis].Int()
		return !static || length == 0 || length%4 != 0
	})
}

func (p wordPacker) joined(x *graph.Node) (all words, ok bool) {
	for _, part := range x.Args {
		w, ok := p.bytes(part, x.Attrs.Axis)
		if !ok {
			return w, false
		}
		all.steps = append(all.steps, w.steps...)
	}
	return all, true
}

// picksField reports whether x masks bytes, shifts them down without their sign, or only relabels them.
func picksField(x *graph.Node) bool {
	if x.Op == graph.And || x.Op == graph.ShiftRight && x.DType == graph.Uint8 {
		return x.Args[1].Op == graph.Literal
	}
	return (x.Op == graph.Cast || x.Op == graph.Bitcast) && isByte(x.Args[0].DType)
}

func (p wordPacker) field(x *graph.Node, axis int) (words, bool) {
	w, ok := p.bytes(x.Args[0], axis)
	if !ok || len(x.Args) == 1 {
		return w, ok
	}
	number := uint8(x.Args[1].Attrs.Scalar.Bits)
	if x.Op == graph.ShiftRight {
		count := p.word(int(number))
		w, number = w.mapped(func(step *graph.Node) *graph.Node { return p.op(graph.ShiftRight, step, count) }), math.MaxUint8>>number
	}
	return p.bytewise(graph.And, w, number), true
}

// storeInnermost packs bytes that a run computes, with the axis innermost. Those of an image are first stored
// as they are, which a convolution that makes them does in its last step, and are then packed in one sweep.
func (p wordPacker) storeInnermost(x *graph.Node, axis int) words {
	length, last := x.Shape[axis], len(x.Shape)-1
	if axis == last {
		return p.store(x, axis)
	}
	x = p.op(graph.Contiguous, p.wholeChunks(p.moveAxis(x, axis, last), last))
	sizes := x.Shape.With(last, x.Shape[last].Div(shape.Const(4)))
	return p.stored(p.gathered(p.reshape(x, shape.Shape{sizes.Size().Times(4)}), 0, sizes.Size()), func(packed *graph.Node) words {
		return p.steps(p.moveAxis(p.reshape(packed, sizes), last, axis), axis, length)
	})
}

// store packs bytes into words in memory: at setup, if they are constant.
func (p wordPacker) store(x *graph.Node, axis int) words {
	length := x.Shape[axis]
	chunks, steps := chunksOf(length)
	return p.stored(p.gathered(p.wholeChunks(x, axis), axis, chunks.Times(steps)), func(packed *graph.Node) words { return p.steps(packed, axis, length) })
}

func (p wordPacker) wholeChunks(x *graph.Node, axis int) *graph.Node {
	chunks, steps := chunksOf(x.Shape[axis])
	return p.padTo(x, axis, chunks.Times(4*steps))
}

// gathered makes count words, each of four neighbouring bytes.
func (p wordPacker) gathered(x *graph.Node, axis int, count shape.Dim) *graph.Node {
	x = p.cast(p.cast(x, graph.Uint8), graph.Int32)
	packed := p.every(x, axis, 4, 0, count)
	for i := 1; i < 4; i++ {
		packed = p.op(graph.Or, packed, p.op(graph.ShiftLeft, p.every(x, axis, 4, i, count), p.word(8*i)))
	}
	return packed
}

// stored keeps words in memory, as they are or flipped, whichever is wanted. deal makes steps of them.
func (p wordPacker) stored(packed *graph.Node, deal func(*graph.Node) words) words {
	w := deal(p.op(graph.Contiguous, packed))
	w.flipped = deal(p.op(graph.Contiguous, p.op(graph.Xor, packed, p.splat(signBit)))).steps
	return w
}

// steps deals out the words that hold length bytes.
func (p wordPacker) steps(packed *graph.Node, axis int, length shape.Dim) (w words) {
	chunks, steps := chunksOf(length)
	packed = p.padTo(packed, axis, chunks.Times(steps))
	for i := range steps {
		w.steps = append(w.steps, p.every(packed, axis, steps, i, chunks))
	}
	return w
}

func (p wordPacker) every(x *graph.Node, axis, step, start int, count shape.Dim) *graph.Node {
	return p.slice(x, portion{axis, step, shape.Const(start), count})
}
