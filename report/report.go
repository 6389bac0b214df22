// Package report shows what the compiler makes of a graph, as one HTML page that needs no
// network: where the time goes, the graph before and after fusion, the program after each pass, each kernel's loops
// and time, and the arena over a run. It also writes profiles for pprof.
package report

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/settings"
)

// Options adjust a report.
type Options struct {
	Title   string
	Inputs  weft.Arrays    // on which to time the kernels
	Sizes   map[string]int // of symbols that no input decides
	Runs    int            // over which each kernel's median time is taken; 0 means 10
	Compile []weft.Option  // the report takes the place of any Observe among them
}

// Write compiles g and writes its page to w. If g needs inputs and none are given, the page
// has no times, and an arena only if all sizes are known. The runs update copies of g's states.
func Write(ctx context.Context, w io.Writer, g *graph.Graph, options Options) (err error) {
	sources, nodes, stages := newSourceTable(), history{unit: "nodes"}, history{unit: "lines"}
	var names kernel.Lister
	program, err := weft.CompileContext(ctx, g, append(slices.Clip(options.Compile), func(s *settings.Settings) {
		s.Passes.Observe = func(pass string, after *graph.Graph) {
			if nodes.passes == nil { // by now g is known to be sound
				nodes.record("as built", listNodes(g, sources))
			}
			nodes.record(pass, listNodes(after, sources))
		}
		s.Lower.Observe = func(pass string, plan *kernel.Plan) { stages.record(pass, listStages(plan, &names, sources)) }
	})...)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, program.Close()) }()
	m, err := measure(ctx, program, options)
	if err != nil {
		return err
	}
	p := newPage(cmp.Or(options.Title, "Weft program"), g, program, m, sources)
	p.Passes, p.StagePasses = nodes.show(p.Bulk), stages.show(p.Bulk)
	p.Nodes, p.Bulk.Sources = p.Passes[0].Count, sources.lines
	return pageTemplate.Execute(w, p)
}

// A measurement is what is known of a run. Either part is nil if it needs what was not given.
type measurement struct {
	plan    *weft.BufferPlan
	profile weft.Profile
}

func measure(ctx context.Context, program *weft.Program, options Options) (m measurement, err error) {
	var bindings []weft.Binding
	for symbol, size := range options.Sizes {
		bindings = append(bindings, weft.Size(symbol, size))
	}
	plan, err := program.BufferPlan(options.Inputs, bindings...)
	if err != nil {
		if len(options.Inputs)+len(options.Sizes) == 0 {
			return m, nil // the sizes are open
		}
		return m, err
	}
	m.plan = &plan
	if len(options.Inputs) == 0 && slices.ContainsFunc(program.Inputs(), func(in weft.Port) bool { return !in.Optional }) {
		return m, nil
	}
	lengths := map[*graph.State]int{}
	for _, state := range program.States() {
		clone := state.Clone()
		if _, grows := clone.GrowingAxis(); grows {
			lengths[clone] = clone.Len()
		}
		bindings = append(bindings, weft.Use(state, clone))
	}
	call, err := program.Bind(options.Inputs, nil, bindings...)
	if err != nil {
		return m, err
	}
	defer call.Close()
	m.profile, err = profileAt(ctx, call, cmp.Or(options.Runs, 10), lengths)
	return m, err
}

// profileAt starts each run at the given lengths of the growing states, which the runs would otherwise fill. It then gives the median run.
func profileAt(ctx context.Context, call *weft.Call, runs int, lengths map[*graph.State]int) (_ weft.Profile, err error) {
	if len(lengths) == 0 || runs <= 1 {
		return call.Profile(ctx, runs)
	}
	profiles := make([]weft.Profile, runs)
	for i := range profiles {
		for state, length := range lengths {
			if err := state.Truncate(length); err != nil {
				return nil, err
			}
		}
		if profiles[i], err = call.Profile(ctx, 1); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(profiles, func(p, q weft.Profile) int { return cmp.Compare(p.Total(), q.Total()) })
	return profiles[runs/2], nil
}
