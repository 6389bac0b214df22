package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/shape"
)

type runCommand struct {
	modelFlags
	Out string `short:"o" placeholder:"FILE" help:"Write the outputs to .npz, .safetensors or .npy instead of printing them."`
}

func (runCommand) Help() string {
	return `Examples:

	weft run model.onnx --inputs in.npz --out out.npz
	weft run model.onnx --input ids=ids.npy --input mask=mask.npy
	weft run model.onnx -i image.npy --select /act1/Relu_output_0`
}

func (r *runCommand) Run(ctx context.Context, c console) error {
	if r.Out != "" && !slices.Contains([]string{".npz", ".npy", ".safetensors"}, extension(r.Out)) {
		return fmt.Errorf("--out %s must end in .npz, .npy or .safetensors; leave it out to print text", r.Out)
	}
	j, err := r.load(ctx, c)
	if err != nil {
		return err
	}
	if err := j.checkDestination("--out", r.Out); err != nil {
		return err
	}
	return j.withCall(r.compileOptions(), func(program *weft.Program, call *weft.Call) error {
		if err := call.Run(ctx); err != nil {
			return err
		}
		outputs := call.Outputs()
		if r.Out != "" {
			return writeArrays(r.Out, outputs)
		}
		for _, port := range program.Outputs() {
			a := outputs[port.Name]
			if _, err := fmt.Fprintf(c.out, "%q %v%v\n%v\n", port.Name, a.DType(), shape.Of(a.Shape()...), a); err != nil {
				return err
			}
		}
		return nil
	})
}
