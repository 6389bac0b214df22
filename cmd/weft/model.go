package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/graph"
)

// modelFlags are those of every command that compiles.
type modelFlags struct {
	Model    string            `arg:"" help:"An ONNX file."`
	Inputs   string            `short:"i" placeholder:"FILE" help:"Arrays by name in .npz or .safetensors, or a model's only input in .npy."`
	Input    map[string]string `placeholder:"NAME=FILE" mapsep:"none" help:"One input, in .npy. Repeat it for more."`
	Size     map[string]int    `placeholder:"NAME=N" mapsep:"," help:"Values of symbolic sizes that no input gives."`
	Symbolic bool              `help:"Compile for any size, not just for these inputs."`
	Select   []string          `placeholder:"NAME" help:"Compute only these outputs or intermediate values."`
	Threads  int               `placeholder:"N" help:"The most threads to use. The default is one for each CPU."`
	Target   string            `placeholder:"NAME" help:"The instruction set, from those that --version lists."`
}

func (f *modelFlags) compileOptions() []weft.Option {
	return []weft.Option{weft.Threads(f.Threads), weft.Target(f.Target)}
}

// checkDestination keeps a result from replacing a file that it came from.
func (f *modelFlags) checkDestination(path string) error {
	destination, _ := os.Stat(path) // SameFile is false of a file that is missing
	for _, source := range slices.AppendSeq([]string{f.Model, f.Inputs}, maps.Values(f.Input)) {
		if info, _ := os.Stat(source); os.SameFile(info, destination) {
			return fmt.Errorf("--out would overwrite %s, which this command reads", source)
		}
	}
	return nil
}

// A job is a model with what the command line says of its inputs.
type job struct {
	flags  *modelFlags
	model  *onnx.Model
	names  []string // of the model's inputs
	arrays weft.Arrays
	sizes  map[string]int
}

func (f *modelFlags) load() (*job, error) {
	model, err := onnx.Load(f.Model)
	if err != nil {
		return nil, err
	}
	j := &job{flags: f, model: model}
	for _, port := range model.Inputs() {
		j.names = append(j.names, port.Name)
	}
	if err := j.readInputs(); err != nil {
		return nil, err
	}
	return j, j.learnSizes()
}

// loadSeeded is load for commands that can do with made-up inputs.
func (f *modelFlags) loadSeeded(ctx context.Context, c console) (*job, error) {
	j, err := f.load()
	if err != nil {
		return nil, err
	}
	return j, j.seed(ctx, c)
}

// graph returns the model's graph, and the arrays that it takes. The others have become constants.
func (j *job) graph() (*graph.Graph, weft.Arrays, error) {
	options := []onnx.Option{onnx.SpecializeTo(j.arrays), onnx.Outputs(j.flags.Select...)}
	for name, a := range j.arrays {
		if !slices.Contains(j.names, name) {
			options = append(options, onnx.Bind(name, a)) // in place of a default
		}
	}
	if !j.flags.Symbolic {
		for symbol, size := range j.sizes {
			options = append(options, onnx.Size(symbol, size))
		}
	}
	g, err := j.model.Graph(options...)
	if unbound, ok := errors.AsType[*onnx.UnboundError](err); ok {
		if len(unbound.Inputs) > 0 {
			return nil, nil, fmt.Errorf("the values of %q decide a shape, an axis or a branch: give them with --inputs", unbound.Inputs)
		}
		return nil, nil, fmt.Errorf("the model needs constant sizes: give --size %s=N", strings.Join(unbound.Sizes, "=N,"))
	} else if err != nil {
		return nil, nil, err
	}
	inputs := weft.Arrays{}
	for _, input := range g.Inputs() {
		if a, given := j.arrays[input.Attrs.Name]; given {
			inputs[input.Attrs.Name] = a
		}
	}
	return g, inputs, nil
}

// withCall compiles the model and binds it to its inputs, for as long as use takes.
func (j *job) withCall(use func(*weft.Program, *weft.Call) error) (err error) {
	g, inputs, err := j.graph()
	if err != nil {
		return err
	}
	program, err := weft.Compile(g, j.flags.compileOptions()...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, program.Close()) }()
	call, err := program.Bind(inputs, nil)
	if err != nil && len(inputs) < len(g.Inputs()) {
		return fmt.Errorf("%w (give arrays with --inputs FILE or --input NAME=FILE)", err)
	} else if err != nil {
		return err
	}
	defer call.Close()
	return use(program, call)
}
