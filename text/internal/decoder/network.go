package decoder

import (
	"fmt"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
)

// architectures turn int32 tokens and their positions, both [sequences, count], into logits.
var architectures = map[string]func(n network, tokens, positions ops.Tensor) ops.Tensor{
	"gpt2": gpt2, "llama": llama, "mistral": llama, "qwen2": llama, "qwen3": llama,
}

// A network gives an architecture its layers, with the weights whose names start with one prefix.
type network struct {
	config
	*weights
	prefix string
	cache  cacheView
	bits   int        // to quantise the matrices to, or 0
	wanted ops.Tensor // the rows that get logits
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
	// Without Contiguous the compiler might put the tokens innermost, and there is often only one.
	return n.matrix(n.prefix+name+".weight", n.vocabulary().bits).Rows(ids).Contiguous()
}

// linear adds a bias if the checkpoint has one.
func (n network) linear(name string, x ops.Tensor) ops.Tensor {
	y := n.matrix(n.prefix+name+".weight", n.bits).Linear(x)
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

func (n network) attend(layer int, q, k, v ops.Tensor) ops.Tensor {
	return nn.MergeHeads(n.cache.attend(layer, q, k, v))
}

// logits turns [sequences, count, width] into [wanted, vocabulary].
func (n network) logits(x ops.Tensor, embeddings string) ops.Tensor {
	x = x.Flatten(0, 1).Take(0, n.wanted)
	if n.tied {
		return n.vocabulary().linear(embeddings, x)
	}
	return n.vocabulary().linear("lm_head", x)
}
