package nn

import (
	"cmp"
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// HeadOptions describe the attention of a layer.
type HeadOptions struct {
	Heads    int
	KeyHeads int            // which divides Heads; Heads by default
	Mask     ops.Tensor     // as in AttentionOptions
	Causal   bool           // likewise
	Dropout  float64        // of the attention weights, in training
	Rotary   *RotaryOptions // turns queries and keys by their positions
	Cache    *Cache         // keeps the keys and values, and the positions go on from its length
}

func (o HeadOptions) keyHeads() int { return cmp.Or(o.KeyHeads, o.Heads) }

// keyWidth returns the width of all the key heads together, for queries as wide as x.
func (o HeadOptions) keyWidth(x ops.Tensor) shape.Dim {
	return perGroup(x, x.Dim(-1), o.Heads).Times(o.keyHeads())
}

// attend is all of an attention layer between its projections.
func (s Scope) attend(q, k, v ops.Tensor, o HeadOptions) ops.Tensor {
	q, k, v = SplitHeads(q, o.Heads), SplitHeads(k, o.keyHeads()), SplitHeads(v, o.keyHeads())
	if o.Rotary != nil {
		q, k = o.rotated(q), o.rotated(k)
	}
	if o.Cache != nil {
		k, v = o.Cache.Append(k, v)
	}
	key, rate := s.dropout(o.Dropout)
	return MergeHeads(Attention(q, k, v, AttentionOptions{Mask: o.Mask, Causal: o.Causal, Dropout: rate, Key: key}))
}

func (o HeadOptions) rotated(x ops.Tensor) ops.Tensor {
	if o.Cache != nil {
		return Rotary(x, o.Cache.Positions(x.Graph(), x.Dim(-2)), *o.Rotary)
	}
	return Rotary(x, count(x, graph.Int32, x.Dim(-2)), *o.Rotary)
}

// MultiHeadAttention is the layer in which x attends to memory, which for self-attention is x again.
// It has "in_proj_weight", which stacks the projections of queries, keys and values, "in_proj_bias" and
// "out_proj". If the two widths differ, "q_proj_weight", "k_proj_weight" and "v_proj_weight" replace the first.
func (s Scope) MultiHeadAttention(x, memory ops.Tensor, o HeadOptions) ops.Tensor {
	defer s.layer()()
	width, keyWidth := x.Dim(-1), o.keyWidth(x)
	widths, inputs := shape.Shape{width, keyWidth, keyWidth}, []ops.Tensor{x, memory, memory}
	stacked := width.Add(keyWidth.Times(2))
	finish := func(qkv []ops.Tensor) ops.Tensor {
		return s.in("out_proj").linear(s.attend(qkv[0], qkv[1], qkv[2], o), width, Fill(0))
	}
	bias := s.bias(x, "in_proj_bias", Fill(0), stacked)
	if memory == x { // one product, and so one for each gradient
		return finish(Linear(x, s.xavier(x, "in_proj_weight", stacked), bias).Split(-1, widths))
	}

	weights, biases := make([]ops.Tensor, 3), make([]ops.Tensor, 3)
	if memory.Dim(-1) == width {
		weights = s.xavier(x, "in_proj_weight", stacked).Split(0, widths)
	} else {
		for i, name := range []string{"q_proj_weight", "k_proj_weight", "v_proj_weight"} {
			weights[i] = s.xavier(inputs[i], name, widths[i])
		}
	}
	if given(bias) {
		biases = bias.Split(0, widths)
	}
	for i, input := range inputs {
		inputs[i] = Linear(input, weights[i], biases[i])
	}
	return finish(inputs)
}

// xavier returns a weight for x with Glorot and Bengio's initialisation.
func (s Scope) xavier(x ops.Tensor, name string, out shape.Dim) ops.Tensor {
	fans, _ := out.Add(x.Dim(-1)).Int()
	return s.param(x, name, Uniform(math.Sqrt(6/float64(fans))), out, x.Dim(-1))
}

// BlockOptions describe a transformer block.
type BlockOptions struct {
	Attention  HeadOptions                 // of x to itself
	Hidden     int                         // the width inside the feed-forward half; four times x's by default
	Activation func(ops.Tensor) ops.Tensor // ReLU by default, and SiLU in a GatedLayer
	Dropout    float64                     // after the activation and at the end of each branch, in training
	NormFirst  bool                        // normalise before each branch, and not after its sum; a GatedLayer always does
	Epsilon    float64                     // Epsilon by default
	MemoryMask ops.Tensor                  // the mask of a DecoderLayer's attention to memory
}

func (o BlockOptions) hidden(x ops.Tensor) shape.Dim {
	return cmp.Or(shape.Const(o.Hidden), x.Dim(-1).Times(4))
}

func (o BlockOptions) activate(x ops.Tensor, fallback func(ops.Tensor) ops.Tensor) ops.Tensor {
	if o.Activation == nil {
		return fallback(x)
	}
	return o.Activation(x)
}

// EncoderLayer is PyTorch's TransformerEncoderLayer: "self_attn" with "norm1", then "linear1"
// and "linear2" with "norm2". With causal attention and NormFirst it is a block of GPT's.
func (s Scope) EncoderLayer(x ops.Tensor, o BlockOptions) ops.Tensor {
	defer s.layer()()
	return s.feedForward(s.selfAttention(x, o), "norm2", o)
}

// DecoderLayer is PyTorch's TransformerDecoderLayer. It is EncoderLayer with
// attention to memory, "multihead_attn", between the halves, and so with a "norm3".
func (s Scope) DecoderLayer(x, memory ops.Tensor, o BlockOptions) ops.Tensor {
	defer s.layer()()
	cross := HeadOptions{Heads: o.Attention.Heads, KeyHeads: o.Attention.KeyHeads, Dropout: o.Attention.Dropout, Mask: o.MemoryMask}
	x = s.residual(s.selfAttention(x, o), s.in("norm2").LayerNorm, o, func(x ops.Tensor) ops.Tensor {
		return s.in("multihead_attn").MultiHeadAttention(x, memory, cross)
	})
	return s.feedForward(x, "norm3", o)
}

// GatedLayer is a block of Llama's, under the names that its checkpoints use: "input_layernorm" and
// "self_attn" with "q_proj", "k_proj", "v_proj" and "o_proj", then "post_attention_layernorm" and "mlp"
// with "gate_proj", "up_proj" and "down_proj". Llama itself needs NoBias, Causal and Rotary.
func (s Scope) GatedLayer(x ops.Tensor, o BlockOptions) ops.Tensor {
	defer s.layer()()
	o.NormFirst = true
	width, keyWidth, hidden := x.Dim(-1), o.Attention.keyWidth(x), o.hidden(x)
	x = s.residual(x, s.in("input_layernorm").RMSNorm, o, func(x ops.Tensor) ops.Tensor {
		m := s.in("self_attn")
		q, k, v := m.project("q_proj", x, width), m.project("k_proj", x, keyWidth), m.project("v_proj", x, keyWidth)
		return m.project("o_proj", m.attend(q, k, v, o.Attention), width)
	})
	return s.residual(x, s.in("post_attention_layernorm").RMSNorm, o, func(x ops.Tensor) ops.Tensor {
		m := s.in("mlp")
		h := o.activate(m.project("gate_proj", x, hidden), SiLU).Mul(m.project("up_proj", x, hidden))
		return m.project("down_proj", m.Dropout(h, o.Dropout), width)
	})
}

func (s Scope) project(name string, x ops.Tensor, out shape.Dim) ops.Tensor {
	return s.in(name).linear(x, out, fanIn(x.Dim(-1)))
}

func (s Scope) selfAttention(x ops.Tensor, o BlockOptions) ops.Tensor {
	return s.residual(x, s.in("norm1").LayerNorm, o, func(x ops.Tensor) ops.Tensor {
		return s.in("self_attn").MultiHeadAttention(x, x, o.Attention)
	})
}

func (s Scope) feedForward(x ops.Tensor, norm string, o BlockOptions) ops.Tensor {
	return s.residual(x, s.in(norm).LayerNorm, o, func(x ops.Tensor) ops.Tensor {
		h := o.activate(s.project("linear1", x, o.hidden(x)), ReLU)
		return s.project("linear2", s.Dropout(h, o.Dropout), x.Dim(-1))
	})
}

// residual adds a branch to x, with the norm before the one or after the sum.
func (s Scope) residual(x ops.Tensor, norm func(ops.Tensor, float64) ops.Tensor, o BlockOptions, branch func(ops.Tensor) ops.Tensor) ops.Tensor {
	epsilon := cmp.Or(o.Epsilon, Epsilon)
	if o.NormFirst {
		return x.Add(s.Dropout(branch(norm(x, epsilon)), o.Dropout))
	}
	return norm(x.Add(s.Dropout(branch(x), o.Dropout)), epsilon)
}
