package text

import (
	"slices"

	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// An onnxModel is an ONNX file with the inputs and outputs that Hugging Face's exporters give it.
type onnxModel struct {
	*onnx.Model
	padID int
}

// output runs the model on padded texts, and returns the first of the named outputs that it has.
func (m onnxModel) output(in encoderInputs, rank int, names ...string) ops.Tensor {
	g, mask := in.ids.Graph(), in.Mask()
	known := map[string]ops.Tensor{
		"input_ids":      ops.Choose(mask, in.Pad(in.ids), m.padID),
		"token_type_ids": in.Pad(in.types),
		"attention_mask": mask,
		"position_ids":   ops.Arange(g, graph.Int32, in.longest).Expand(in.texts, in.longest),
	}
	inputs := map[string]ops.Tensor{}
	for _, port := range m.Inputs() {
		input, ok := known[port.Name]
		if !ok {
			return mask.Errorf("the ONNX file needs an input %q, which is no part of a tokenised text", port.Name)
		}
		inputs[port.Name] = input.Cast(port.DType)
	}
	ports := m.Outputs()
	i := slices.IndexFunc(ports, func(p onnx.Port) bool { return slices.Contains(names, p.Name) })
	if i < 0 {
		return mask.Errorf("the ONNX file has no output %q", names[0])
	}
	outputs, err := m.Apply(g, inputs, onnx.Outputs(ports[i].Name))
	if err != nil {
		return mask.Errorf("%w", err)
	}
	output := outputs[ports[i].Name]
	if output.Rank() != rank {
		return output.Errorf("the ONNX file's %s is %v, and this task needs %d axes", ports[i].Name, output, rank)
	}
	return output.Require(shape.Condition{A: output.Dim(0), B: in.texts}, "the ONNX file must give a row for each text").Cast(graph.Float32)
}

func (m onnxModel) states(in encoderInputs) ops.Tensor {
	return in.Unpad(m.output(in, 3, "last_hidden_state", "token_embeddings"))
}

func (m onnxModel) firstStates(in encoderInputs) ops.Tensor { return in.First(m.states(in)) }
func (m onnxModel) textLogits(in encoderInputs) ops.Tensor  { return m.output(in, 2, "logits") }

func (m onnxModel) tokenLogits(in encoderInputs) ops.Tensor {
	return in.Unpad(m.output(in, 3, "logits"))
}

// costModel takes the width to be BERT's, which matters little beside the padding.
func (onnxModel) costModel() costModel { return costModel{width: 768, padded: true} }
