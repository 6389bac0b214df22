// Package weft compiles tensor graphs to vector machine code, and runs them.
//
// Build a graph with package ops, Compile it once, and Run the Program as often
// as you like. Program.Bind gives a Call, which runs without allocating. Eval does
// it all in one step.
//
// Errors are of three kinds, which errors.As tells apart: a *graph.Error is a
// mistake in the graph or in a run's arguments, a *LimitError is a lack of
// memory, and a *passes.Failure is a bug in the compiler. A compilation or a run that
// is cancelled returns its context's error.
package weft

import (
	"context"
	"fmt"
	goruntime "runtime"
	"runtime/debug"
	"strconv"

	"github.com/weft-tensor/weft/codegen"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/internal/nonfinite"
	"github.com/weft-tensor/weft/internal/settings"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/passes"
	"github.com/weft-tensor/weft/passes/lower"
	"github.com/weft-tensor/weft/runtime"
)

type (
	// A Program is a compiled graph. It is immutable and safe for concurrent use.
	Program = runtime.Program
	// A Call is a Program bound to the caller's arrays.
	Call = runtime.Call
	// Arrays are the inputs or the outputs of a run, by name.
	Arrays = runtime.Arrays
	// A Binding gives a run something other than an array: see Size and Use.
	Binding = runtime.Binding
	// A Port describes an input or an output.
	Port = runtime.Port
	// A BufferPlan says how a run uses memory.
	BufferPlan = runtime.BufferPlan
	// A Placement is one buffer of a BufferPlan.
	Placement = runtime.Placement
	// A KernelListing is one kernel of a Program, as its dumps show it.
	KernelListing = runtime.KernelListing
	// A BufferUse is a buffer that a kernel touches.
	BufferUse = runtime.BufferUse
	// A Profile says what each kernel of a Call costs.
	Profile = runtime.Profile
	// A KernelProfile is one row of a Profile.
	KernelProfile = runtime.KernelProfile
	// A SourceProfile is what the kernels of one layer or line cost together.
	SourceProfile = runtime.SourceProfile
	// A LimitError says that there is not enough memory.
	LimitError = runtime.LimitError
	// A NonFiniteError says which op, on which line, made a NaN or an infinity, at which index and from which operands.
	NonFiniteError = nonfinite.Error
)

// ErrClosed is the cause of the error that a closed Program or Call gives.
var ErrClosed = runtime.ErrClosed

// Compile optimises g and generates its code. It returns the first mistake made
// in building g, if there was one. The Program keeps nothing of g's but its states.
func Compile(g *graph.Graph, options ...Option) (*Program, error) {
	return CompileContext(context.Background(), g, options...)
}

// CompileContext is Compile, but gives up when ctx ends, and returns its error. The Program does not keep ctx.
func CompileContext(ctx context.Context, g *graph.Graph, options ...Option) (*Program, error) {
	var config settings.Settings
	for _, option := range options {
		option(&config)
	}
	switch {
	case g == nil:
		return nil, mistake("the graph is nil")
	case g.Err() != nil:
		return nil, g.Err()
	case len(g.Outputs())+len(g.Updates()) == 0:
		return nil, mistake("the graph computes nothing: call Output, AssignTo or AppendTo on a tensor")
	case config.Threads < 0:
		return nil, mistake("Threads(%d) is negative", config.Threads)
	case config.MemoryLimit < 0:
		return nil, mistake("MemoryLimit(%d) is negative", config.MemoryLimit)
	case config.Passes.Precision < Full || config.Passes.Precision > Int8:
		return nil, mistake("%v is none of Full, Fast and Int8", config.Passes.Precision)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	target, err := chooseTarget(&config)
	if err != nil {
		return nil, err
	}
	config.Passes.Dot, config.Lower.L2 = target.Machine.Dot, target.Machine.Core.L2
	if target.Machine.ISA == machine.Portable { // Go multiplies bytes no faster than floats
		config.Passes.Precision = min(config.Passes.Precision, Fast)
	}
	config.Lower.ISA, config.Lower.LargeTiles = target.Machine.ISA, config.Passes.Precision >= Fast
	sites := map[string]graph.Site{}
	for _, input := range g.Inputs() {
		sites[input.Attrs.Name] = input.Site
	}
	if g, err = passes.Run(ctx, g, config.Passes); err != nil {
		return nil, err
	}
	plan, err := lower.Run(ctx, g, config.Lower) // g's last use, so that the collector may take it
	if err != nil {
		return nil, err
	}
	executable, err := codegen.Generate(ctx, plan, target, config.Lower.Verify || kernel.UnderTest())
	if err != nil {
		return nil, err
	}
	if config.Inspect != nil {
		config.Inspect(executable)
	}
	for _, input := range executable.Inputs {
		input.Site = sites[input.Name]
	}
	if config.FreeOSMemory {
		goruntime.GC() // interned sizes take two collections to go
		debug.FreeOSMemory()
	}
	return runtime.Load(ctx, executable, config.Options)
}

// mistake blames the user's line that called into this package.
func mistake(format string, args ...any) error {
	return &graph.Error{Site: graph.Here(), Err: fmt.Errorf(format, args...)}
}

func chooseTarget(config *settings.Settings) (codegen.Target, error) {
	if config.Described != nil {
		return *config.Described, nil
	}
	target, err := codegen.ChooseTarget(config.Target)
	if config.Threads > 0 {
		target.Machine.Threads = min(target.Machine.Threads, config.Threads)
	}
	return target, err
}

// Eval computes tensors of one graph that depend on no input, and returns their
// values in order. It reads state but updates none, and leaves the graph as it is.
func Eval(ctx context.Context, tensors ...ops.Tensor) (values []graph.Array, err error) {
	if len(tensors) == 0 {
		return nil, nil
	}
	g, nodes := tensors[0].Graph(), make([]*graph.Node, len(tensors))
	for i, t := range tensors {
		if t.Graph() == nil {
			return nil, mistake("tensor %d is the zero Tensor", i)
		}
		if err := t.Graph().Err(); err != nil {
			return nil, err
		}
		nodes[i] = t.Node()
	}
	program, err := CompileContext(ctx, g.Select(graph.Here(), nodes...))
	if err != nil {
		return nil, err
	}
	defer func() {
		if closeErr := program.Close(); err == nil {
			err = closeErr
		}
	}()
	outputs, err := program.Run(ctx, nil)
	if err != nil {
		return nil, err
	}
	for i := range tensors {
		values = append(values, outputs[strconv.Itoa(i)])
	}
	return values, nil
}

// Size gives a symbol its value for a run. It is needed only if no input's shape
// and no state decides the symbol.
func Size(symbol string, value int) Binding { return runtime.Size(symbol, value) }

// Use makes a run read and update actual in place of a state that the graph
// declared, so that one program serves many caches. The two have the same dtype and capacity.
func Use(declared, actual *graph.State) Binding { return runtime.Use(declared, actual) }
