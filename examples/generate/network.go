package main

import (
	"fmt"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
)

// architectures turn int32 tokens [1, n] at positions [n] into logits.
var architectures = map[string]func(n network, tokens, positions ops.Tensor) ops.Tensor{
	"gpt2": gpt2, "llama": llama, "mistral": llama, "qwen2": llama, "qwen3": llama,
}

// A network gives an architecture its layers, with the weights whose names start with one prefix.
type network struct {
	config
	*weights
	prefix        string
	caches        []*nn.Cache
	bits          int  // to quantise the matrices to, or 0
	everyPosition bool // gets logits, and not only the last
}

func (n network) in(list string, index int) network {
	n.prefix += fmt.Sprintf("%s.%d.", list, index)
	return n
}

// vocabulary is for the matrices with a row for each token. They keep 8 bits: with 4, GPT-2's perplexity is near 1000.
func (n network) vocabulary() network {
	if n.bits != 0 {
		n.bits = 8
	}
	return n
}

func (n network) embed(name string, ids ops.Tensor) ops.Tensor {
	return n.matrix(n.prefix+name+".weight", n.vocabulary().bits).Rows(ids)
}

// linear adds a bias if the checkpoint has one.
func (n network) linear(name string, x ops.Tensor) ops.Tensor {
	y := n.multiply(n.prefix+name+".weight", n.bits, x)
	if bias := n.prefix + name + ".bias"; n.has(bias) {
		y = y.Add(n.floats(bias))
	}
	return y
}

func (n network) rmsNorm(name string, x ops.Tensor) ops.Tensor {
	return nn.RMSNorm(x, n.floats(n.prefix+name+".weight"), n.epsilon)
}

func (n network) layerNorm(name string, x ops.Tensor) ops.Tensor {
	return nn.LayerNorm(x, n.floats(n.prefix+name+".weight"), n.floats(n.prefix+name+".bias"), n.epsilon)
}

// attend adds the new keys and values to a layer's cache, and lets each query see those up to its own.
func (n network) attend(layer int, q, k, v ops.Tensor) ops.Tensor {
	k, v = n.caches[layer].Append(k, v)
	options := nn.AttentionOptions{Causal: true}
	if queries, keys := q.Dim(-2), k.Dim(-2); n.window > 0 {
		options.Mask = ops.Tri(n.g, queries, keys, keys.Sub(queries).Plus(-n.window)).Not()
	}
	return nn.MergeHeads(nn.Attention(q, k, v, options))
}

// logits turns [1, n, width] into [vocabulary] for the last position, or [n, vocabulary] for every one.
func (n network) logits(x ops.Tensor, embeddings string) ops.Tensor {
	if x = x.Squeeze(0); !n.everyPosition {
		x = x.At(0, -1)
	}
	if n.tied {
		return n.vocabulary().linear(embeddings, x)
	}
	return n.vocabulary().linear("lm_head", x)
}
