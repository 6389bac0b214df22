package isel

import (
	"fmt"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// A Control says when a region runs: while its control value is positive, or,
// if it counts up, while that is below the limit.
type Control struct {
	Step      int32 // 0 unless it loops
	Limit     int32
	CountsUp  bool
	Entered   bool // the first test is known to pass
	Innermost bool
}

// ControlOf returns the Control of the region that an instruction runs.
func (p *Program[D]) ControlOf(nest value) *Control { return &p.controls[p.Instrs[nest].Region] }

// Phi starts a variable of the region that is about to open.
func (s *Selector[D]) Phi(init value) value {
	v := s.Here(instr{Kind: regalloc.Phi, Class: s.Instrs[init].Class, Args: args{init}}, *new(D))
	s.Facts[v].depth++
	return v
}

// Region adds a region around what body selects. Body returns its variables.
func (s *Selector[D]) Region(c Control, counter value, body func() []regalloc.Carried) {
	loops, depth := c.Step != 0, len(s.scopes)
	inner := scope{floor: depth}
	if loops {
		inner.floor = s.top().floor
	}
	s.scopes = append(s.scopes, inner)
	s.epoch++
	carried := body()
	s.epoch++
	inner, s.scopes = *s.top(), s.scopes[:depth]
	for _, variable := range carried {
		s.Facts[variable.Phi].depth--
	}
	c.Innermost = loops && !inner.hasLoop
	s.top().hasLoop = s.top().hasLoop || loops || inner.hasLoop
	s.Here(instr{Kind: regalloc.Nest, Args: args{counter}, Region: int32(len(s.Regions))}, *new(D))
	s.Regions = append(s.Regions, regalloc.Region{Loops: loops, Carried: carried, Body: inner.body})
	s.controls = append(s.controls, c)
}

func (s *Selector[D]) openVariables(region *ir.Region) {
	for _, c := range region.Carried {
		s.Values[c.Phi] = s.Phi(s.Values[c.Init])
	}
}

func (s *Selector[D]) selectRegion(region *ir.Region) []regalloc.Carried {
	s.selectBody(region.Body)
	carried := make([]regalloc.Carried, len(region.Carried), len(region.Carried)+2)
	for i, c := range region.Carried {
		carried[i] = regalloc.Carried{Phi: s.Values[c.Phi], Next: s.Values[c.Next]}
	}
	return carried
}

// selectLoop ends each trip with one test and jump. The index is compared with a
// constant end; otherwise a counter runs down, in place of holding the end.
func (s *Selector[D]) selectLoop(in *ir.Instr) {
	region := &s.Source.Regions[in.Imm]
	start, end, step := s.Values[in.Args[0]], s.Values[in.Args[1]], s.Source.Instrs[in.Args[2]].Imm
	if int64(int32(step)) != step {
		panic(fmt.Sprintf("isel: a loop's step of %d does not fit in 32 bits", step))
	}
	from, knownStart := s.KnownInt(start)
	to, knownEnd := s.KnownInt(end)
	indexed := s.Uses[region.Index] > 0
	c := Control{Step: int32(step), Entered: knownStart && knownEnd && from < to}
	initial := start
	if indexed && knownEnd && int64(int32(to)) == to {
		c.CountsUp, c.Limit = true, int32(to)
	} else {
		initial = s.Scalar(ir.Sub, end, start)
	}
	s.openVariables(region)
	counter := s.Phi(initial)
	index := counter
	if indexed && !c.CountsUp {
		index = s.Phi(start)
	}
	s.Values[region.Index] = index
	s.Region(c, counter, func() []regalloc.Carried {
		carried := append(s.selectRegion(region), regalloc.Carried{Phi: counter, Next: counter})
		if index != counter {
			carried = append(carried, regalloc.Carried{Phi: index, Next: s.Scalar(ir.Add, index, s.Integer(step))})
		}
		return carried
	})
}

// selectIf has the body read each variable in place of its initial value. That
// value can then die on entry, and the variable be updated where it lies.
func (s *Selector[D]) selectIf(in *ir.Instr) {
	region := &s.Source.Regions[in.Imm]
	s.openVariables(region)
	s.Region(Control{}, s.Values[in.Args[0]], func() []regalloc.Carried {
		for _, c := range region.Carried {
			if init := s.Values[c.Init]; s.Instrs[init].Kind != regalloc.Constant {
				s.Values[c.Init] = s.Values[c.Phi]
				defer func() { s.Values[c.Init] = init }()
			}
		}
		return s.selectRegion(region)
	})
}
