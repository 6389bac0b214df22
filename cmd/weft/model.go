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
	"github.com/weft-tensor/weft/hub"
	"github.com/weft-tensor/weft/passes"
)

// graphFlags say what graph to make of a model.
type graphFlags struct {
	Model    string            `arg:"" help:"An ONNX file, a folder that has one, or a name on Hugging Face: owner/name or owner/name/file.onnx."`
	Inputs   string            `short:"i" placeholder:"FILE" help:"Arrays by name in .npz or .safetensors, or a model's only input in .npy."`
	Input    map[string]string `placeholder:"NAME=FILE" mapsep:"none" help:"One input, in .npy. Repeat it for more."`
	Size     map[string]int    `placeholder:"NAME=N" mapsep:"," help:"Values of symbolic sizes that no input gives."`
	Symbolic bool              `help:"Compile for any size and any values, as a server would, not just for these inputs."`
	Select   []string          `placeholder:"NAME" help:"Compute only these outputs or intermediate values."`
	Seed     *uint64           `placeholder:"N" help:"The seed of the model's random operators. The default is new for each run."`
}

// modelFlags are those of every command that compiles an ONNX model.
type modelFlags struct {
	graphFlags
	compileFlags
}

type compileFlags struct {
	Threads   int              `placeholder:"N" help:"The most threads to use. The default is one for each CPU."`
	Target    string           `placeholder:"NAME" help:"The instruction set, from those that --version lists."`
	Precision passes.Precision `placeholder:"LEVEL" help:"Trade accuracy for speed: full (the default), fast or int8."`
}

func (f *compileFlags) compileOptions() []weft.Option {
	return []weft.Option{weft.Threads(f.Threads), weft.Target(f.Target), weft.Precision(f.Precision)}
}

// A job is a model with what the command line says of its inputs.
type job struct {
	flags   *graphFlags
	console console
	model   *onnx.Model
	path    string   // of the model's file
	names   []string // of the model's inputs
	arrays  weft.Arrays
	sizes   map[string]int
	ones    []string // the inputs of integers or bools that were made up
}

func (f *graphFlags) load(ctx context.Context, c console) (*job, error) {
	model, path, err := hub.ONNX(ctx, f.Model)
	if err != nil {
		return nil, err
	}
	j := &job{flags: f, console: c, model: model, path: path}
	for _, port := range model.Inputs() {
		j.names = append(j.names, port.Name)
	}
	if err := j.readInputs(); err != nil {
		return nil, err
	}
	return j, j.learnSizes()
}

// loadSeeded is load for commands that can do with made-up inputs.
func (f *graphFlags) loadSeeded(ctx context.Context, c console) (*job, error) {
	j, err := f.load(ctx, c)
	if err != nil {
		return nil, err
	}
	return j, j.seed(ctx)
}

// checkDestination keeps a result from replacing a file that it came from, by any name or link.
func (j *job) checkDestination(flag, path string) error {
	sources := append(j.model.ExternalFiles(), j.path, j.flags.Inputs)
	return checkDestination(flag, path, slices.AppendSeq(sources, maps.Values(j.flags.Input))...)
}

func checkDestination(flag, path string, sources ...string) error {
	destination, _ := os.Stat(path) // SameFile is false of a file that is missing
	for _, source := range sources {
		if info, _ := os.Stat(source); os.SameFile(info, destination) {
			return fmt.Errorf("%s would overwrite %s, which this command reads", flag, source)
		}
	}
	return nil
}

// graph returns the model's graph, and the arrays that it takes. The others have become constants, which it notes.
func (j *job) graph() (*graph.Graph, weft.Arrays, error) {
	g, err := j.model.Graph(j.graphOptions()...)
	if err != nil {
		return nil, nil, j.explain(err)
	}
	inputs, constants := weft.Arrays{}, maps.Clone(j.arrays)
	for _, input := range g.Inputs() {
		if a, given := j.arrays[input.Attrs.Name]; given {
			inputs[input.Attrs.Name] = a
			delete(constants, input.Attrs.Name)
		} else if input.Attrs.Name == graph.Seed && j.flags.Seed != nil {
			inputs[graph.Seed] = graph.ArrayOf([]uint64{*j.flags.Seed})
		}
	}
	if len(constants) > 0 {
		j.console.note("the inputs %q became constants: the program serves only these values", slices.Sorted(maps.Keys(constants)))
	}
	return g, inputs, nil
}

func (j *job) graphOptions() []onnx.Option {
	options := []onnx.Option{onnx.Outputs(j.flags.Select...)}
	for name, a := range j.arrays {
		if !slices.Contains(j.names, name) {
			options = append(options, onnx.Bind(name, a)) // in place of a weight
		}
	}
	if j.flags.Symbolic {
		return options
	}
	for symbol, size := range j.sizes {
		options = append(options, onnx.Size(symbol, size))
	}
	return append(options, onnx.SpecializeTo(j.arrays))
}

// A needError is a failure to make the graph that other flags may cure.
type needError struct{ error }

// explain puts an error of Model.Graph's in terms of flags.
func (j *job) explain(err error) error {
	var need, remedy string
	unbound, isUnbound := errors.AsType[*onnx.UnboundError](err)
	shapeless := slices.IndexFunc(j.model.Inputs(), func(p onnx.Port) bool {
		_, given := j.arrays[p.Name]
		return p.AnyShape && p.DType != 0 && (!given || j.flags.Symbolic)
	})
	switch {
	case isUnbound && len(unbound.Inputs) > 0:
		need, remedy = fmt.Sprintf("the values of %q decide an axis, a rank or a setting", unbound.Inputs), "give them with --inputs"
	case isUnbound:
		need, remedy = "the model needs constant sizes", fmt.Sprintf("give --size %s=N", strings.Join(unbound.Sizes, "=N,"))
	case shapeless >= 0 && !errors.As(err, new(*onnx.UnsupportedError)):
		need, remedy = fmt.Sprintf("the model gives no shape for %q", j.names[shapeless]), "give it with --inputs"
	case len(j.ones) > 0 && !errors.As(err, new(*onnx.UnsupportedError)):
		return fmt.Errorf("%w (the inputs %q were made up; if they are to blame, give them with --inputs)", err, j.ones)
	default:
		return err
	}
	if j.flags.Symbolic {
		remedy += ", and leave out --symbolic"
	}
	return needError{fmt.Errorf("%s: %s", need, remedy)}
}

// withCall compiles the model and binds it to its inputs, for as long as use takes.
func (j *job) withCall(options []weft.Option, use func(*weft.Program, *weft.Call) error) (err error) {
	g, inputs, err := j.graph()
	if err != nil {
		return err
	}
	program, err := weft.Compile(g, options...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, program.Close()) }()
	call, err := program.Bind(inputs, nil)
	isMissing := func(p weft.Port) bool {
		_, given := inputs[p.Name]
		return !given && !p.Optional
	}
	if err != nil && slices.ContainsFunc(program.Inputs(), isMissing) {
		return fmt.Errorf("%w (give arrays with --inputs FILE or --input NAME=FILE)", err)
	} else if err != nil {
		return err
	}
	defer call.Close()
	return use(program, call)
}
