package graph

import (
	"cmp"
	"fmt"
	"log"
	"runtime"
	"sync"
	"sync/atomic"
)

// Err returns the first mistake made in building g, as an *Error.
func (g *Graph) Err() error {
	if g = g.owner(); g.err != nil || g.orphans == nil {
		return g.err
	}
	for s := g.orphans.next.Load(); s != nil; s = s.next.Load() {
		if s.goroutine == g.goroutine {
			return s.err
		}
	}
	return nil
}

// Fail records a mistake, unless an earlier one is on record. If g is nil, the graph that was meant
// is unknown: the mistake is logged, and fails every graph that this goroutine has made so far.
func (g *Graph) Fail(site Site, err error) {
	if g == nil {
		addOrphan(&Error{Site: site, Err: err})
		return
	}
	site, g = cmp.Or(g.site, site), g.owner()
	if g.err = g.Err(); g.err == nil {
		g.err = &Error{Site: site, Err: err}
	}
}

// Try calls build. If that makes a mistake, Try returns it, and g forgets it and the requirements that build added.
func (g *Graph) Try(build func()) error {
	if err := g.Err(); err != nil {
		return err
	}
	before := len(g.Requirements)
	build()
	err := g.Err()
	if err != nil {
		g.owner().err, g.Requirements = nil, g.Requirements[:before]
	}
	return err
}

// Disclose logs g's mistake, once, if the user's code called the named function directly. Accessors such as a tensor's
// Shape call it: after a mistake their answer is a stand-in, on which the program may crash before it compiles g.
func (g *Graph) Disclose(function string) {
	if g == nil || g.Err() == nil || g.disclosed.Load() {
		return
	}
	site := Here()
	if _, called := site.resolve(); called == function && !g.disclosed.Swap(true) {
		log.Printf("weft: %v (so %s at %s has no true answer)", g.Err(), function, site.Position())
	}
}

// RefuseUpdates makes it a mistake, blamed on site, for g to update any state, whether the update is added before or after this call.
func (g *Graph) RefuseUpdates(site Site, err error) {
	if g.refusal == nil {
		g.refusal = &Error{Site: site, Err: err}
	}
	g.checkUpdates()
}

func (g *Graph) checkUpdates() {
	if g.refusal != nil && len(g.updates) > 0 && g.Err() == nil {
		g.owner().err = g.refusal
	}
}

// An orphan is a mistake that has no graph to keep it. Orphans form a list, and a graph holds the one
// that was last when it was made. So it sees only later ones, and the collector takes the rest.
type orphan struct {
	err       error
	goroutine uint64 // so that a mistake in one request does not fail the others
	next      atomic.Pointer[orphan]
}

var (
	orphansMu  sync.Mutex
	lastOrphan = new(orphan)
)

func latestOrphan() *orphan {
	orphansMu.Lock()
	defer orphansMu.Unlock()
	return lastOrphan
}

func addOrphan(err error) {
	log.Printf("weft: %v", err)
	s := &orphan{err: err, goroutine: goroutine()}
	orphansMu.Lock()
	defer orphansMu.Unlock()
	lastOrphan.next.Store(s)
	lastOrphan = s
}

// goroutine returns the number that heads this goroutine's traceback.
func goroutine() (number uint64) {
	var head [32]byte
	_, _ = fmt.Sscanf(string(head[:runtime.Stack(head[:], false)]), "goroutine %d", &number) // at worst, all are 0
	return number
}
