package runtime

import (
	"math/rand/v2"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
)

// A seed stands in for the input graph.Seed where the caller does not give it. Each call has its own.
type seed struct {
	bits  []uint64
	array graph.Array // of bits
}

func (p *port) isSeed() bool {
	return p.Place == exe.Input && p.Name == graph.Seed && p.DType == graph.Uint64 && len(p.Shape) == 0
}

func (s *seed) argument() argument {
	if s.bits == nil {
		s.bits = make([]uint64, 1)
		s.array = graph.ArrayOf(s.bits)
	}
	return argument{Array: s.array, given: true}
}

func (s *seed) refresh() {
	if s.bits != nil {
		s.bits[0] = rand.Uint64()
	}
}
