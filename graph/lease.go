package graph

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// An Access is a run's use of a state. Its methods serve the runtime and checkpoints,
// and are valid only while a Lease that lists it is held.
type Access struct {
	State  *State
	Writes bool
}

// Storage returns the state's row-major memory, at its full capacity.
func (a Access) Storage() []byte { return a.State.storage.Bytes }

// Array returns the part of Storage that is in use.
func (a Access) Array() Array { return a.State.view() }

// Len returns the length along the growing axis.
func (a Access) Len() int { return a.State.length }

// SetLen commits a new length along the growing axis.
func (a Access) SetLen(n int) { a.State.length = n }

func (a Access) share() int64 {
	if a.Writes {
		return writer
	}
	return reader
}

// A Lease locks several states together. All Leases lock in one order, so none can deadlock.
type Lease struct{ accesses []Access }

// Cover makes l stand for the given accesses. It fails if a state that is written is listed twice.
func (l *Lease) Cover(accesses []Access) error {
	clear(l.accesses)
	sorted := append(l.accesses[:0], accesses...)
	slices.SortFunc(sorted, func(a, b Access) int { return cmp.Compare(a.State.serial, b.State.serial) })
	for i := 1; i < len(sorted); i++ {
		if a, b := sorted[i-1], sorted[i]; a.State == b.State && (a.Writes || b.Writes) {
			return fmt.Errorf("state %q is updated, so it cannot stand for two of the program's states", a.State.name)
		}
	}
	l.accesses = slices.Compact(sorted)
	return nil
}

// Acquire waits until no one else writes any of the states, or reads one that l
// writes. If ctx ends first, it returns ctx's error and holds nothing.
func (l *Lease) Acquire(ctx context.Context) error {
	for i, a := range l.accesses {
		if a.State.turns.TryAcquire(a.share()) { // asking a context for its channel may allocate
			continue
		}
		if err := a.State.turns.Acquire(ctx, a.share()); err != nil {
			release(l.accesses[:i])
			return err
		}
	}
	return nil
}

// Release undoes Acquire.
func (l *Lease) Release() { release(l.accesses) }

func release(accesses []Access) {
	for _, a := range accesses {
		a.State.turns.Release(a.share())
	}
}
