package isel

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// An Access is a load, store, gather or scatter, apart from its address.
type Access struct {
	Type   ir.Type
	Format ir.Storage
	Lanes  int   // no later lane takes part
	Count  value // None unless it is unknown until run time
	Mask   value // None, or as wide as Type

	Indices   value // None for consecutive elements
	IndexType ir.Type
}

// AccessOf takes a load, a store, a Gather or a Scatter apart.
func (s *Selector[D]) AccessOf(in *ir.Instr) Access {
	a := Access{Type: in.Type, Format: in.Storage, Count: s.Values[in.Args[1]]}
	if in.Op.HasEffect() {
		a.Type = s.typeOf(in.Args[2])
	} else if in.Args[2] != ir.None {
		a.Mask = s.maskFor(a.Type, in.Args[2])
	}
	a.Lanes = s.Lanes(a.Type)
	if in.Args[3] != ir.None {
		a.Indices, a.IndexType = s.Values[in.Args[3]], s.typeOf(in.Args[3])
		a.Lanes = min(a.Lanes, s.Lanes(a.IndexType))
	}
	if n, known := s.KnownInt(a.Count); known {
		a.Lanes, a.Count = min(a.Lanes, int(n)), regalloc.None
	}
	return a
}

// WholeGather describes a gather of every lane of type t, by indices as wide.
func (s *Selector[D]) WholeGather(t ir.Type, indices value) Access {
	return Access{Type: t, Format: t.Storage(), Lanes: s.Lanes(t), Indices: indices, IndexType: t.Bits()}
}
