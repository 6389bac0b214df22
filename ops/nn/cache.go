package nn

import (
	"fmt"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// A Cache keeps the keys and values that one attention layer has seen, from run to run.
// Both are growing states of shape [batch, keyHeads, length, size].
type Cache struct{ Keys, Values *graph.State }

const cacheAxis = 2

// NewCache returns an empty cache with room for capacity positions. Its name is
// also that of the symbol for its length, so caches in one graph need different names.
func NewCache(name string, dtype graph.DType, batch, keyHeads, capacity, size int) *Cache {
	return newCache(name, dtype, cacheShape(name, batch, keyHeads, capacity, size))
}

// NewCaches returns a cache for each layer of a model. They must grow in step: one symbol, the name,
// stands for the length of all, so that a run works out the sizes that follow from it only once.
func NewCaches(name string, layers int, dtype graph.DType, batch, keyHeads, capacity, size int) (caches []*Cache) {
	sizes := cacheShape(name, batch, keyHeads, capacity, size)
	for layer := range layers {
		caches = append(caches, newCache(fmt.Sprint(name, ".", layer), dtype, sizes))
	}
	return caches
}

func cacheShape(length string, batch, keyHeads, capacity, size int) shape.Shape {
	return shape.Of(batch, keyHeads, 0, size).With(cacheAxis, shape.Bounded(length, capacity))
}

func newCache(name string, dtype graph.DType, sizes shape.Shape) *Cache {
	return &Cache{graph.NewGrowingState(name+".keys", dtype, sizes), graph.NewGrowingState(name+".values", dtype, sizes)}
}

// Append makes each run add k and v to the cache. It returns all that the cache then holds, for Attention.
func (c *Cache) Append(k, v ops.Tensor) (keys, values ops.Tensor) {
	return k.AppendTo(c.Keys), v.AppendTo(c.Values)
}

// Positions returns the int32 positions that the next n keys appended in g will have.
func (c *Cache) Positions(g *graph.Graph, n any) ops.Tensor {
	held := ops.Read(g, c.Keys)
	if held.Err() != nil {
		return held
	}
	for _, update := range g.Updates() {
		if update.State == c.Keys {
			held = ops.Wrap(update.Node)
		}
	}
	return count(held, graph.Int32, n).Add(held.Dim(cacheAxis))
}

// Len returns the number of positions held.
func (c *Cache) Len() int { return c.Keys.Len() }

// Reset empties the cache, for a new sequence.
func (c *Cache) Reset() {
	c.Keys.Reset()
	c.Values.Reset()
}
