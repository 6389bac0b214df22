package runtime

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
)

// A check is an exe.Check on cells.
type check struct {
	exe.Check
	index       *buffer
	size, count cell
}

// readInt64 returns the one element of a buffer.
func (f *frame) readInt64(b *buffer) int64 { return *(*int64)(pointer(uint64(f.cells[b.address]))) }

// readChecks returns the first failure among the checks of the program, or of one step of a block.
func (c *Call) readChecks(checks []check) error {
	for i := range checks {
		if err := c.readCheck(&checks[i]); err != nil {
			return err
		}
	}
	if c.options.Audit == nil {
		return nil
	}
	return c.options.Audit(func(site graph.Site) (values []int64) {
		for _, k := range checks {
			if k.Site == site {
				values = append(values, c.readInt64(k.index))
			}
		}
		return values
	})
}

func (c *Call) readCheck(k *check) error {
	if c.cells[k.count] == 0 {
		return nil
	}
	index, size := c.readInt64(k.index), int64(c.cells[k.size])
	if k.Segments && index != 0 {
		return mistakeAt(k.Site, "segment %d has bad bounds: they must not decrease, and must lie from 0 to %d", index-1, size)
	}
	if !k.Segments && (index >= size || index < -size || index < 0 && k.index.DType == graph.Uint64) {
		if k.Cause != nil {
			return mistakeAt(k.Site, "%w", k.Cause)
		}
		return mistakeAt(k.Site, "index %d is out of range for size %d", index, size) // signed, since so large a uint64 was cast from a negative number
	}
	return nil
}
