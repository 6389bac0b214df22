package emit

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/schedule"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A pixel is a few narrow integers that lie together in a word or two. A vector's pixels move as
// whole words, once for all their channels, and one byte shuffle takes a channel out or puts it in.

// blockLanes is the lanes within which ir.PickBytes moves bytes.
const blockLanes = 4

// liesInPixels reports whether each lane is a narrow integer at a known place in a pixel of its own, which is the given bytes from the one before.
func (e *emitter) liesInPixels(r *tile.Ref, at position, bytes int) bool {
	f, size := e.formOf(r.Offset), r.Buffer.DType.Size()
	inPixels := func(elements shape.Dim) bool { return elements.Times(size).Mod(shape.Const(max(bytes, -bytes))).Is(0) }
	symbolic := func(d shape.Dim) shape.Dim { return d.Plus(-d.ConstantTerm()) }
	return r.Buffer.DType.IsInteger() && f.steps[tile.Vectors].Times(size).Is(bytes) && r.Buffer.Place != kernel.Scratch && inPixels(r.Buffer.Shape.Size()) &&
		inPixels(symbolic(f.fixed)) && inPixels(symbolic(f.steps[tile.Rows])) && inPixels(symbolic(f.steps[tile.Steps])) &&
		!slices.ContainsFunc(f.terms, func(t term) bool {
			_, constant := e.Constant(e.atom(t.factors[0], at))
			_, fixed := t.scale.Int()
			return !inPixels(t.scale) && (!constant || !fixed || len(t.factors) > 1)
		})
}

// loadFromWords reads one channel of pixels that are a word each.
func (e *emitter) loadFromWords(r *tile.Ref, at position) ir.Value {
	e.out.Traits |= schedule.Words
	in := e.address(ir.Load, r, at)
	place := in.Imm & 3
	in.Storage, in.Args[1], in.Imm = ir.Bits32, e.countAt(ir.I32, at), in.Imm-place
	return e.round(e.WithBits(ir.ShrU, e.Emit(in), uint64(8*place)), r.Buffer.DType)
}

// loadFromPixels returns None unless a whole vector's lanes are one channel of pixels of bytes.
func (e *emitter) loadFromPixels(r *tile.Ref, at position) ir.Value {
	stride, _ := e.laneStride(r.Offset).Int()
	pixel, lanes := max(stride, -stride), e.tile.Lanes
	if r.Size() > 1 || pixel < 2 || e.lanesAt(at) != ir.None || len(r.Guards()) > 0 || !e.liesInPixels(r, at, stride) {
		return ir.None
	}
	e.out.Traits |= schedule.Words
	in := e.address(ir.Load, r, at)
	channel, before := (int(in.Imm)%pixel+pixel)%pixel, max(-stride*(lanes-1), 0)
	place := func(lane int) int { return before + lane*stride } // of its pixel, among the bytes that are read
	load := func(first, words int) ir.Value {
		piece := in
		piece.Storage, piece.Args[1], piece.Imm = ir.Bits32, e.count(ir.I32, words), in.Imm+int64(4*first-before-channel)
		return e.Emit(piece)
	}
	var v ir.Value
	var within func(lane int) int // the place of a lane's byte in its block
	if words := lanes * pixel / 4; words <= lanes {
		// Each block takes its four pixels, whatever the channel.
		start := func(lane int) int { return min(place(lane&^(blockLanes-1)), place(lane|(blockLanes-1))) }
		v = e.Shuffle(load(0, words), load(0, words), func(lane int) int { return start(lane)/4 + lane%blockLanes })
		within = func(lane int) int { return place(lane) - start(lane) + channel }
	} else {
		// Each lane takes the word that its byte is in.
		v = e.Shuffle(load(0, lanes), load(lanes, words-lanes), func(lane int) int { return (place(lane) + channel) / 4 })
		within = func(lane int) int { return lane%blockLanes*4 + (place(lane)+channel)%4 }
	}
	v = e.PickBytes(v, func(lane, b int) int {
		if b > 0 {
			return ir.NoByte
		}
		return within(lane)
	})
	if d := r.Buffer.DType; d.IsSigned() {
		return e.round(v, d)
	}
	return v
}

// storePixels stores a whole vector of pixels, given each channel.
func (e *emitter) storePixels(in ir.Instr, channels []ir.Value) {
	size := in.Storage.Size()
	pixel, blocks := len(channels)*size, ir.None
	for c, v := range channels {
		v = e.PickBytes(v, func(lane, b int) int {
			at := lane%blockLanes*4 + b
			if at >= blockLanes*pixel || at%pixel/size != c {
				return ir.NoByte
			}
			return at/pixel*4 + at%size
		})
		blocks = e.join(ir.Or, blocks, v)
	}
	words := e.Shuffle(blocks, blocks, func(word int) int { return (word/pixel*blockLanes + word%pixel) % e.tile.Lanes })
	in.Storage, in.Args[1], in.Args[2] = ir.Bits32, e.count(ir.I32, e.tile.Lanes*pixel/4), words
	e.Emit(in)
}
