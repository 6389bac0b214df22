// Package passes optimises a graph: each pass makes another that computes the same.
package passes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/machine"
)

// A Pass turns a graph into another that computes the same, usually by graph.Rewrite.
// It is given the body of each loop and branch too, before the graph that holds it.
type Pass struct {
	Name string
	Run  func(*graph.Graph) *graph.Graph
}

// A step is a pass that can be cancelled.
type step struct {
	name string
	run  transform
}

type transform func(context.Context, *graph.Graph) *graph.Graph

// everywhere returns a transform that applies t to each body, the innermost first, and then to the graph.
func everywhere(t transform) transform {
	return func(ctx context.Context, g *graph.Graph) *graph.Graph {
		return t(ctx, g.MapBodies(func(body *graph.Graph) *graph.Graph { return everywhere(t)(ctx, body) }))
	}
}

// steps gives the order of the passes. Every Rewrite drops dead nodes,
// so "prune" only clears away what the pass before it orphaned.
func steps(options Options) []step {
	dots := func(ctx context.Context, g *graph.Graph) *graph.Graph { return findDots(ctx, g, options.Dot) }
	round := func(ctx context.Context, g *graph.Graph) *graph.Graph { return roundProducts(ctx, g, options) }
	return []step{
		{"infer", inferUsed}, // first: later passes drop nodes whose requirements still bind
		// A user's passes run here.
		{"expect", expectSizes},              // before anything estimates a size
		{"rank", everywhere(streamRankings)}, // before check, which hides whose places a gather takes
		{"compress", compressDirectly},       // likewise; not in loops, whose steps may be batched
		{"check", checkIndices},              // before anything could drop a gather
		{"defer", everywhere(deferChecks)},   // while each check has the form that it was given
		{"legalize", everywhere(legalize)},
		{"fold", everywhere(foldConstants)},
		{"simplify", everywhere(simplify)},
		{"round", round},                   // after simplify, which would not keep its roundings
		{"tabulate", everywhere(tabulate)}, // after check, since its lookups need none
		{"dots", everywhere(dots)},         // before merge, so that an operand of several sums is packed once
		{"separate", everywhere(separate)},
		{"shrink", everywhere(shrink)}, // after dots, which looks for wide sums, and separate, whose partial sums are smaller
		{"merge", everywhere(mergeEqual)},
		{"hoist", everywhere(hoist)}, // after simplify and dots, whose patterns must not be cut in two
		{"postpone", everywhere(postpone)},
		{"trim", trim},                      // after all that settles a condition or drops a use
		{"narrow", everywhere(narrow)},      // after merge, so that it sees all of a node's users
		{"muladd", everywhere(fuseMulAdds)}, // after merge, which settles who uses a product; before fuse, which may recompute it
		{"prune", everywhere(prune)},
	}
}

// Options adjust Run.
type Options struct {
	Extra     []Pass                            // run after shape inference and before the other passes
	Dot       machine.Dot                       // how the target multiplies bytes
	Precision Precision                         // how much accuracy may be traded for speed
	Verify    bool                              // check the graph after every pass, and not only after Extra ones
	Observe   func(pass string, g *graph.Graph) // if set, is called after each pass
}

// A Failure is a bug in a pass, or in a later part of the compiler.
type Failure struct {
	Pass string
	Err  error
}

// Error names the pass.
func (f *Failure) Error() string { return "internal error in " + f.Pass + ": " + f.Err.Error() }

// Unwrap returns the cause.
func (f *Failure) Unwrap() error { return f.Err }

// Guard runs one step of the compiler, and turns a panic in it into a *Failure.
func Guard(pass string, step func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Failure{pass, fmt.Errorf("%v", cause)}
		}
	}()
	step()
	return nil
}

// Run returns an optimised graph, ready for package lower, and leaves g as it is.
// If ctx ends, it returns that error as soon as none of the Extra passes is running.
func Run(ctx context.Context, g *graph.Graph, options Options) (*graph.Graph, error) {
	if err := g.Err(); err != nil {
		return nil, err
	}
	var extra []step
	for _, pass := range options.Extra {
		extra = append(extra, step{pass.Name, everywhere(func(_ context.Context, g *graph.Graph) *graph.Graph { return pass.Run(g) })})
	}
	for i, s := range slices.Insert(steps(options), 1, extra...) {
		var err error
		if g, err = s.apply(ctx, g, options.Verify || i > 0 && i <= len(extra)); err != nil {
			return nil, err
		}
		if options.Observe != nil {
			options.Observe(s.name, g)
		}
	}
	return g, nil
}

func (s step) apply(ctx context.Context, g *graph.Graph, verify bool) (*graph.Graph, error) {
	err := Guard(s.name, func() { g = s.run(ctx, g) })
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case g == nil:
		err = errors.New("it returned no graph")
	case verify:
		err = g.Verify()
	default:
		err = g.Err()
	}
	if err != nil {
		return nil, &Failure{s.name, errors.New(err.Error())} // not wrapped: it is no mistake of the user's
	}
	return g, nil
}

// prune drops dead nodes, as every rewrite does.
func prune(ctx context.Context, g *graph.Graph) *graph.Graph {
	return rewrite(ctx, g, func(builder, []*graph.Node) *graph.Node { return nil })
}
