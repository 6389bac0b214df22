// Package lower turns an optimised graph into a plan: views become index
// arithmetic, nodes are fused into stages, and stages are grouped into kernels.
package lower

import (
	"cmp"
	"context"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/passes"
)

// A step is a pass over the stages, or after group over the kernels.
type step struct {
	name       string
	run        func(*draft, context.Context, Options)
	onlyBlocks bool // it is skipped in a plan without loops or branches
}

// steps gives the order of the passes that follow fuse.
var steps = []step{
	{name: "unflatten", run: each(unflatten)},
	{name: "peel", run: each(peel)}, // before mask, so that a reduction keeps only the conditions on its own loops
	{name: "embed", run: (*draft).embed},
	{name: "terms", run: each(peelTerms)},
	{name: "mask", run: each(liftMasks)},
	{name: "phases", run: each(peelPhases)},
	{name: "winograd", run: (*draft).chooseWinograd}, // after mask, and before anything cuts a window's sum
	{name: "channels", run: each(channelsLast)},      // before split, which cuts the long axis
	{name: "split", run: each(splitLong)},
	{name: "places", run: (*draft).placeByBlock},
	{name: "carry", run: (*draft).updateCarried, onlyBlocks: true},
	{name: "strips", run: (*draft).cutStrips},
	{name: "columns", run: (*draft).transposeColumns}, // after strips, whose chains it adds to
	{name: "group", run: (*draft).group},
	{name: "repeat", run: (*draft).repeatInKernels, onlyBlocks: true},
	{name: "vary", run: (*draft).vary},
}

// each makes a pass of one that needs only the stage in hand.
func each(pass func(*kernel.Stage) []*kernel.Stage) func(*draft, context.Context, Options) {
	return func(d *draft, ctx context.Context, _ Options) { d.transform(ctx, pass) }
}

// Options adjust Run.
type Options struct {
	L2         int         // bytes of cache that one core has to itself
	ISA        machine.ISA // without one, every convolution is a direct sum
	LargeTiles bool        // Winograd's tiles may be those that lose accuracy
	TileAll    bool        // for tests: they are taken whatever they gain
	Verify     bool        // check the stages after every pass, as tests always do

	// Observe, if set, is called after each pass. Until group, each stage is a kernel. Later passes change the plan.
	Observe func(pass string, plan *kernel.Plan)
}

// Run returns the plan of a graph that passes.Run gave. It fails with ctx's error, or with a *passes.Failure.
func Run(ctx context.Context, g *graph.Graph, options Options) (*kernel.Plan, error) {
	var verifier *kernel.Verifier
	if options.Verify || kernel.UnderTest() {
		verifier = kernel.NewVerifier(g.Requirements)
	}
	var d *draft
	apply := func(pass string, run func()) error {
		var fault error
		err := passes.Guard(pass, func() {
			if run(); verifier != nil {
				fault = d.verify(verifier)
			}
		})
		if fault != nil {
			err = &passes.Failure{Pass: pass, Err: fault}
		}
		if err = cmp.Or(ctx.Err(), err); err == nil && options.Observe != nil {
			options.Observe(pass, d.asPlan())
		}
		return err
	}
	if err := apply("fuse", func() { d = fuse(ctx, g) }); err != nil {
		return nil, err
	}
	for _, s := range steps {
		if s.onlyBlocks && len(d.Blocks) == 0 {
			continue
		}
		if err := apply(s.name, func() { s.run(d, ctx, options) }); err != nil {
			return nil, err
		}
	}
	return d.Plan, nil
}

// abandonIfDone unwinds the running pass to Run, once ctx has ended.
func abandonIfDone(ctx context.Context) {
	if err := ctx.Err(); err != nil {
		panic(err)
	}
}
