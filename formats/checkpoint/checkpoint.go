// Package checkpoint saves and restores states, such as all those of a training program.
//
//	err = checkpoint.Save(ctx, "run.safetensors", step.States()...)
//	err = checkpoint.Load(ctx, "run.safetensors", step.States()...)
//
// A checkpoint is a safetensors file with a tensor under each state's name. Its metadata
// gives the version of that convention, and every later release reads every earlier version.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weft-tensor/weft/formats/safetensors"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

const (
	versionKey = "weft.checkpoint"
	version    = "1"
)

// Save writes what the states hold at one moment between runs, which wait meanwhile if they update any.
// Even after a crash, path holds the whole new checkpoint or is as it was.
// The states have distinct names and fixed shapes. The context limits only the wait for them.
func Save(ctx context.Context, path string, states ...*graph.State) error {
	return locked(ctx, states, false, func(arrays map[string]graph.Array) error {
		return safetensors.Write(path, arrays, map[string]string{versionKey: version, "format": "pt"})
	})
}

// Load gives each state the file's tensor of the same name, dtype and shape. If any is missing or differs,
// no state changes. Other tensors are ignored. Any safetensors file will do, such as a state_dict of PyTorch's.
func Load(ctx context.Context, path string, states ...*graph.State) error {
	file, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	if v, marked := file.Metadata[versionKey]; marked && v != version {
		return mistake("%s is a checkpoint of version %q, and this release reads only up to version %s", path, v, version)
	}
	return locked(ctx, states, true, func(arrays map[string]graph.Array) error {
		for _, name := range slices.Sorted(maps.Keys(arrays)) {
			saved, found := file.Arrays[name]
			if !found {
				return mistake("%s has no tensor for state %q", path, name)
			}
			if got, want := typeOf(saved), typeOf(arrays[name]); got != want {
				return mistake("state %q holds %s, but %s has %s", name, want, path, got)
			}
		}
		var errs []error
		for name, array := range arrays {
			errs = append(errs, array.CopyFrom(file.Arrays[name]))
		}
		return errors.Join(errs...)
	})
}

// locked shows use the states' own memory, by name, while it holds them all.
func locked(ctx context.Context, states []*graph.State, writes bool, use func(map[string]graph.Array) error) error {
	if len(states) == 0 {
		return mistake("a checkpoint needs at least one state")
	}
	accesses := map[string]graph.Access{}
	for _, s := range states {
		if err := s.Err(); err != nil {
			return mistake("%w", err)
		}
		if _, grows := s.GrowingAxis(); grows {
			return mistake("state %q grows, and a checkpoint holds only fixed shapes", s.Name())
		}
		if other, taken := accesses[s.Name()]; taken && other.State != s {
			return mistake("two states are named %q", s.Name())
		}
		accesses[s.Name()] = graph.Access{State: s, Writes: writes}
	}
	var lease graph.Lease
	if err := lease.Cover(slices.Collect(maps.Values(accesses))); err != nil {
		return err
	}
	if err := lease.Acquire(ctx); err != nil {
		return err
	}
	defer lease.Release()
	arrays := map[string]graph.Array{}
	for name, a := range accesses {
		arrays[name] = graph.FromBytes(a.State.DType(), a.Storage(), a.State.Capacity()...)
	}
	return use(arrays)
}

func typeOf(a graph.Array) string { return a.DType().String() + shape.Of(a.Shape()...).String() }

func mistake(format string, args ...any) error { return &graph.Error{Err: fmt.Errorf(format, args...)} }
