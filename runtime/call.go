package runtime

import (
	"context"
	"errors"
	goruntime "runtime"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/runtime/internal/arena"
)

// A Call is a program bound to the caller's arrays, with an arena of its own.
// Running it again reads what the input slices then hold, and allocates nothing
// unless a size that depends on them needs more memory than it has.
// One goroutine may use a Call at a time.
type Call struct {
	*frame
	solution solution

	inputs, outputs []argument
	seed            seed
	sizes           []Binding
	states          []graph.Access // by the program's numbering
	lengths         []int          // of the states, when the sizes were solved
	lease           graph.Lease
	givenOutputs    []int // by address
	ownedOutputs    []int // likewise
	transfers       []*transfer
	inbound         int  // how many of them are of inputs
	inPlace         bool // an output overwrites an input
	sizesOnly       bool
	anticipates     bool // the next prepare plans for longer states too

	growth growth

	err      error // why it cannot run until it is bound again
	sized    bool  // its outputs have their shapes and their memory
	prepared bool
	finished bool // the last run did, and so the sizes from data are known
	closed   bool
	cleanup  goruntime.Cleanup
}

func newCall(p *Program) *Call {
	c := &Call{
		frame:    newFrame(p, p.sequence, p.static),
		solution: solution{symbolTable: &p.symbolTable},
		inputs:   make([]argument, len(p.inputs)),
		outputs:  make([]argument, len(p.outputs)),
		states:   make([]graph.Access, len(p.states)),
		lengths:  make([]int, len(p.states)),
	}
	c.begin = c.beginSection
	return c
}

// Bind returns a Call that reads the given inputs and writes the given outputs.
// Either may be strided, and an output may overlap an input but not another
// output. The Call allocates any outputs that are left out, and Outputs returns them.
//
// For an output whose shape depends on data, the given array is room: it is contiguous, overlaps no
// input, and has at least as many elements as a run gives. The run packs them at its start.
func (p *Program) Bind(inputs, outputs Arrays, bindings ...Binding) (*Call, error) {
	c := newCall(p)
	c.anticipates = slices.ContainsFunc(p.states, func(s stateSlot) bool { return s.symbol >= 0 })
	c.cleanup = goruntime.AddCleanup(c, (*arena.Arena).Release, c.arena)
	if err := c.Rebind(inputs, outputs, bindings...); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Rebind replaces all that Bind was given, and may be given the Call's own outputs. It allocates
// only if the new sizes need more memory than the Call has. If it fails, so does Run until it succeeds.
// It waits for other runs that use its states, but leaves waiting for memory to Run.
func (c *Call) Rebind(inputs, outputs Arrays, bindings ...Binding) error {
	if c.closed {
		return c.err
	}
	if c.err = c.attach(inputs, outputs, bindings); c.err != nil {
		return c.err
	}
	if c.err = c.enter(context.Background()); c.err != nil {
		return c.err
	}
	defer c.leave()
	if c.err = c.prepare(context.Background(), noWait); errors.Is(c.err, context.Canceled) {
		c.err = c.allocateOutputs(context.Background(), c.early().section)
	}
	return c.err
}

// noWait is a context that has ended, and so takes only what is free now.
var noWait = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// enter keeps the program open, and locks the states and the arena, until leave.
func (c *Call) enter(ctx context.Context) error {
	p := c.program
	if !p.life.TryRLock() { // Close is waiting
		return &graph.Error{Err: ErrClosed}
	}
	if p.closed {
		p.life.RUnlock()
		return &graph.Error{Err: ErrClosed}
	}
	if err := c.lease.Acquire(ctx); err != nil {
		p.life.RUnlock()
		return err
	}
	c.arena.Lock()
	return nil
}

func (c *Call) leave() {
	c.releaseTeam()
	c.arena.Unlock()
	c.lease.Release()
	c.program.life.RUnlock()
}

// Run computes the outputs and updates the states. If it fails or is cancelled,
// no state or input has changed, but what the other outputs hold is undefined.
func (c *Call) Run(ctx context.Context) error {
	if c.err != nil {
		return c.err
	}
	if err := c.enter(ctx); err != nil {
		return err
	}
	defer c.leave()
	c.seed.refresh()
	if len(c.regions) > 1 {
		return c.executeGrowing(ctx)
	}
	return c.execute(ctx)
}

// execute is apart from Run because Go makes defers cheap only in a function with few returns.
func (c *Call) execute(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.isStale() {
		if err := c.prepare(ctx, ctx); err != nil {
			return err
		}
	}
	if c.options.Poison {
		c.poison()
	}
	if err := c.transfer(ctx, c.transfers[:c.inbound]); err != nil {
		return err
	}
	p := c.program
	if err := c.runWithin(ctx, &p.top, p.commit); err != nil {
		return err
	}
	if err := c.readChecks(p.checks); err != nil {
		return err
	}
	if p.updates || c.inPlace {
		if err := ctx.Err(); err != nil {
			return err
		}
		c.commit()
		ctx = context.Background() // the run must now finish
	}
	return c.transfer(ctx, c.transfers[c.inbound:])
}

func (c *Call) commit() {
	_ = c.runSteps(context.Background(), c.program.commit, len(c.steps)) // which is never cancelled
	for i := range c.program.states {
		if state := &c.program.states[i]; state.writes && state.symbol >= 0 {
			c.states[i].SetLen(c.cells[state.length])
		}
	}
}

// isStale reports whether a state's length or the number of threads has changed
// since prepare, or the arena has gone or should go to another run.
func (c *Call) isStale() bool {
	for i, state := range c.states {
		if state.Len() != c.lengths[i] {
			return true
		}
	}
	return !c.prepared || c.arena.MustClaim() || c.cores > 0 && c.cores != workers.Cores()
}

// prepare works out all that depends on sizes and addresses, between enter and leave.
// It waits for other runs' memory only until waiting ends.
func (c *Call) prepare(ctx, waiting context.Context) error {
	c.sized, c.prepared = false, false
	if err := c.solveSizes(); err != nil {
		return err
	}
	if c.anticipates {
		c.anticipates = false
		c.anticipate()
		return c.prepare(ctx, waiting)
	}
	early := c.early()
	owned, err := c.sizeOutputs(early.section)
	if err != nil {
		return err
	}
	c.divide(early)
	size, err := c.layOut(arena.Add(c.planTransfers(), c.growth.awaited.arena), arena.Add(owned, c.growth.awaited.outputs))
	if err != nil {
		return err
	}
	if err := c.claim(waiting, size, owned+c.growth.awaited.outputs); err != nil {
		return err
	}
	if err := c.allocateOutputs(ctx, early.section); err != nil {
		return err
	}
	c.growth.owned = owned
	c.placeArguments(c.placeEarly(size - c.growth.awaited.arena))
	for i, state := range c.program.states {
		c.bind(state.buffer, c.states[i].Storage())
	}
	c.fill(early)
	c.prepared = true
	return nil
}

func (c *Call) poison() {
	c.frame.poison()
	for _, out := range c.outputs {
		if !out.staged { // or an input may lie in it
			poison(out.owned)
		}
	}
}

// Outputs returns the outputs of the last run: the caller's arrays where they
// were bound, and otherwise the Call's own, which the next run overwrites. It
// returns nil if the Call is not ready to run. An output whose shape depends on data is
// there only after a run has succeeded, and if it was bound it is the start of the caller's array.
func (c *Call) Outputs() Arrays {
	if !c.sized {
		return nil
	}
	outputs := make(Arrays, len(c.outputs))
	for i, out := range c.program.outputs {
		if !out.late || c.finished {
			outputs[out.Name] = c.output(i)
		}
	}
	return outputs
}

// Close frees the arena and lets go of the caller's arrays. Run and Rebind fail afterwards.
// A Call that is never closed is freed when it is collected.
func (c *Call) Close() {
	c.detach()
	c.cleanup.Stop()
	c.arena.Release()
	c.closed, c.err = true, &graph.Error{Err: ErrClosed}
}
