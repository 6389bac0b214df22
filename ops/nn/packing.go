package nn

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// A Packing describes sequences of different lengths that lie end to end in a tensor [tokens, ...].
// A layer that takes each token by itself then spends nothing on padding.
type Packing struct {
	lengths, starts ops.Tensor // [sequences]
	tokens, longest shape.Dim
}

// NewPacking takes the integer lengths [sequences], each from 1 to longest, whose sum is tokens. A run does not check that they are.
func NewPacking(lengths ops.Tensor, tokens, longest shape.Dim) Packing {
	if lengths.Rank() != 1 || !lengths.DType().IsInteger() {
		lengths = lengths.Errorf("the lengths are %v, and must be integers with one axis", lengths)
	}
	lengths = lengths.Cast(graph.Int32)
	return Packing{lengths, lengths.CumSum(0).Cast(graph.Int32).Sub(lengths), tokens, longest}
}

// Mask returns the bools [sequences, longest] that are true of tokens, and false of padding.
func (p Packing) Mask() ops.Tensor { return p.places().Less(p.lengths.Unsqueeze(1)) }

// Pad turns [tokens, ...] into [sequences, longest, ...]. The padding repeats each sequence's last token.
func (p Packing) Pad(x ops.Tensor) ops.Tensor {
	return x.Take(0, p.places().Minimum(p.lengths.Sub(1).Unsqueeze(1)).Add(p.starts.Unsqueeze(1)))
}

// Unpad undoes Pad.
func (p Packing) Unpad(x ops.Tensor) ops.Tensor {
	sequence := p.sequences()
	place := count(x, graph.Int32, p.tokens).Sub(p.starts.Take(0, sequence))
	rows := x.Contiguous().Flatten(0, 1) // stored under its own axes, by which its kernel shares out work
	return rows.Take(0, sequence.Mul(p.longest).Add(place))
}

// First returns each sequence's first token, as [sequences, ...].
func (p Packing) First(x ops.Tensor) ops.Tensor { return x.Take(0, p.starts) }

func (p Packing) places() ops.Tensor { return count(p.lengths, graph.Int32, p.longest) }

// sequences returns the sequence that each token belongs to.
func (p Packing) sequences() ops.Tensor {
	begins := ops.Zeros(p.starts.Graph(), graph.Int32, p.tokens).Scatter(0, p.starts, p.starts.FullLike(1))
	return begins.CumSum(0).Cast(graph.Int32).Sub(1)
}
