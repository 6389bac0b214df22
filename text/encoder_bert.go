package text

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/weft-tensor/weft/formats/safetensors"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/hub"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
)

// An encoderFamily says how an architecture differs from BERT.
type encoderFamily struct {
	prefix   string   // of the encoder's weights, in a checkpoint that has a head
	renames  []string // the family's words, each followed by BERT's
	afterPad bool     // positions count from the padding token's id
	relative bool     // attention has a bias for relative positions
	// A text's logits come from its first token, through two layers.
	pooler, classifier string
	between            func(ops.Tensor) ops.Tensor
}

var robertaFamily = encoderFamily{prefix: "roberta.", afterPad: true, pooler: "classifier.dense", between: ops.Tensor.Tanh, classifier: "classifier.out_proj"}

var encoderFamilies = map[string]encoderFamily{
	"bert":        {prefix: "bert.", pooler: "pooler.dense", between: ops.Tensor.Tanh, classifier: "classifier"},
	"roberta":     robertaFamily,
	"xlm-roberta": robertaFamily,
	"camembert":   robertaFamily,
	"distilbert": {prefix: "distilbert.", pooler: "pre_classifier", between: nn.ReLU, classifier: "classifier", renames: []string{
		"transformer.", "encoder.", "q_lin", "self.query", "k_lin", "self.key", "v_lin", "self.value", "out_lin", "output.dense",
		"sa_layer_norm", "attention.output.LayerNorm", "ffn.lin1", "intermediate.dense", "ffn.lin2", "output.dense", "output_layer_norm", "output.LayerNorm",
	}},
	"mpnet": {prefix: "mpnet.", afterPad: true, relative: true, pooler: "classifier.dense", between: ops.Tensor.Tanh, classifier: "classifier.out_proj", renames: []string{
		"attn.q", "self.query", "attn.k", "self.key", "attn.v", "self.value", "attn.o", "output.dense", "attention.LayerNorm", "attention.output.LayerNorm",
	}},
}

var encoderActivations = map[string]func(ops.Tensor) ops.Tensor{
	"gelu": nn.GELU, "gelu_new": nn.GELUTanh, "gelu_fast": nn.GELUTanh, "gelu_pytorch_tanh": nn.GELUTanh,
	"relu": nn.ReLU, "silu": nn.SiLU, "swish": nn.SiLU,
}

// bertConfig has what the weights' shapes do not say. DistilBERT has its own words for some of it.
type bertConfig struct {
	Layers           int             `json:"num_hidden_layers"`
	Heads            int             `json:"num_attention_heads"`
	Activation       string          `json:"hidden_act"`
	DistilLayers     int             `json:"n_layers"`
	DistilHeads      int             `json:"n_heads"`
	DistilActivation string          `json:"activation"`
	Epsilon          float64         `json:"layer_norm_eps"`
	Position         string          `json:"position_embedding_type"`
	Decoder          bool            `json:"is_decoder"`
	OwnCode          json.RawMessage `json:"auto_map"`
}

// A bertModel is a checkpoint of one of the families, with its weights under BERT's names.
type bertModel struct {
	family  encoderFamily
	options nn.BERTOptions
	file    *safetensors.File
	weights map[string]graph.Array
}

// openBERT fails with errors.ErrUnsupported if the model is of none of the families.
func openBERT(ctx context.Context, repo *hub.Repo, config encoderConfig) (m *bertModel, err error) {
	unsupported := func(setting, value string) error {
		return fmt.Errorf("%s has the %s %q, so reading its safetensors is an %w", repo, setting, value, errors.ErrUnsupported)
	}
	family, known := encoderFamilies[config.ModelType]
	if config.ModelType == "" {
		return nil, fmt.Errorf("%s has no config.json with a model_type: %w", repo, fs.ErrNotExist)
	} else if !known {
		return nil, unsupported("model_type", config.ModelType)
	}
	var c bertConfig
	if err := repo.JSON(ctx, "config.json", &c); err != nil {
		return nil, err
	}
	activation := cmp.Or(c.Activation, c.DistilActivation, "gelu")
	switch {
	case encoderActivations[activation] == nil:
		return nil, unsupported("activation", activation)
	case cmp.Or(c.Position, "absolute") != "absolute":
		return nil, unsupported("position_embedding_type", c.Position)
	case c.Decoder:
		return nil, unsupported("setting", "is_decoder")
	case c.OwnCode != nil:
		return nil, unsupported("setting", "auto_map")
	}

	m = &bertModel{family: family, weights: map[string]graph.Array{}}
	if m.file, err = repo.Safetensors(ctx); err != nil {
		return nil, err
	}
	renamer := strings.NewReplacer(append([]string{".gamma", ".weight", ".beta", ".bias"}, family.renames...)...)
	for name, array := range m.file.Arrays {
		m.weights[renamer.Replace(strings.TrimPrefix(name, family.prefix))] = array
	}
	const usual = 12 // layers and heads, which a config need not give
	m.options = nn.BERTOptions{
		Vocabulary: m.rows("embeddings.word_embeddings"), Positions: m.rows("embeddings.position_embeddings"),
		Types: m.rows("embeddings.token_type_embeddings"), Width: m.rows("embeddings.LayerNorm"), Hidden: m.rows("encoder.layer.0.intermediate.dense"),
		Layers: cmp.Or(c.Layers, c.DistilLayers, usual), Heads: cmp.Or(c.Heads, c.DistilHeads, usual),
		Activation: encoderActivations[activation], Epsilon: c.Epsilon,
		AfterPad: family.afterPad, PadID: config.padID(), RelativeBias: family.relative,
	}
	return m, nil
}

// rows returns the first size of a layer's weight, or 0 if there is none.
func (m *bertModel) rows(layer string) int {
	if sizes := m.weights[layer+".weight"].Shape(); len(sizes) > 0 {
		return sizes[0]
	}
	return 0
}

func (m *bertModel) scope(x ops.Tensor) nn.Scope { return nn.ParamsOf(m.weights).Constants(x.Graph()) }

func (m *bertModel) linear(layer string, x ops.Tensor) ops.Tensor {
	return m.scope(x).In(layer).Linear(x, m.rows(layer))
}

func (m *bertModel) encode(in encoderInputs, firstOnly bool) ops.Tensor {
	o := m.options
	if o.FirstOnly = firstOnly; o.Types == 1 { // such a model never gets the tokenizer's types
		in.types = in.types.FullLike(0)
	}
	return m.scope(in.ids).BERT(in.ids, in.types, in.Packing, o)
}

func (m *bertModel) states(in encoderInputs) ops.Tensor      { return m.encode(in, false) }
func (m *bertModel) firstStates(in encoderInputs) ops.Tensor { return m.encode(in, true) }

func (m *bertModel) textLogits(in encoderInputs) ops.Tensor {
	return m.linear(m.family.classifier, m.family.between(m.linear(m.family.pooler, m.firstStates(in))))
}

func (m *bertModel) tokenLogits(in encoderInputs) ops.Tensor {
	return m.linear("classifier", m.states(in))
}

func (m *bertModel) costModel() costModel { return costModel{width: m.options.Width} }
