package amd64

import (
	"fmt"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/codegen/regalloc"
)

// A selector translates IR to a program. It never deletes an instruction that it
// has folded into another, because the allocator drops whatever is unused.
type selector struct {
	program
	source *ir.Func
	size   int     // of a vector, in bytes
	values []value // what each IR value has become
	uses   []int32 // of each IR value
	scopes []scope
	epoch  int32 // advances at each store and at each edge of a region

	constants    map[constantKey]value
	tableNumbers map[string]int64

	vnni bool // vpdpbusd exists
	dots map[value]shortSum
}

func selectInstructions(isa ISA, vnni bool, f *ir.Func) *program {
	n := len(f.Instrs)
	s := &selector{
		source: f, size: isa.vectorSize(),
		values: make([]value, n), uses: make([]int32, n), scopes: make([]scope, 1, 8),
		constants: map[constantKey]value{}, tableNumbers: map[string]int64{},
		vnni: vnni, dots: map[value]shortSum{},
	}
	s.isa, s.Instrs, s.details = isa, make([]instr, 1, n+n/4+16), make([]detail, 1, n+n/4+16)
	s.countUses(f.Body)
	s.selectBody(f.Body)
	s.Body = s.scopes[0].body
	return &s.program
}

func (s *selector) countUses(body []ir.Value) {
	for _, v := range body {
		in := &s.source.Instrs[v]
		for _, arg := range in.Args {
			s.uses[arg]++
		}
		if in.Op.HasRegion() {
			region := &s.source.Regions[in.Imm]
			for _, c := range region.Carried {
				s.uses[c.Init]++
				s.uses[c.Next]++
			}
			s.countUses(region.Body)
		}
	}
}

func (s *selector) selectBody(body []ir.Value) {
	for _, v := range body {
		switch in := &s.source.Instrs[v]; {
		case in.Op == ir.Loop:
			s.selectLoop(in)
		case in.Op == ir.If:
			s.selectIf(in)
		case in.Op.HasEffect():
			s.selectWrite(in)
		default:
			result := s.selectValue(in)
			s.values[v] = result
			s.details[result].shared = s.details[result].shared || s.uses[v] > 1
		}
	}
}

func (s *selector) typeOf(v ir.Value) ir.Type { return s.source.Instrs[v].Type }

func (s *selector) selectValue(in *ir.Instr) value {
	t, from := in.Type, s.typeOf(in.Args[0])
	x, y, z := s.values[in.Args[0]], s.values[in.Args[1]], s.values[in.Args[2]]
	switch in.Op {
	case ir.Const:
		if t == ir.Int {
			return s.integer(in.Imm)
		}
		return s.bits(t, uint64(in.Imm))
	case ir.Vector:
		return s.vectorOf(t, func(lane int) uint64 { return s.source.Tables[in.Imm][lane] })
	case ir.Param:
		return s.constant(scalarClass, parameter, 8*in.Imm)
	case ir.Begin: // above the return address and Call's first three arguments
		return s.constant(scalarClass, argument, 32)
	case ir.End:
		return s.constant(scalarClass, argument, 40)
	case ir.Scratch:
		return s.addressOf(address{})
	case ir.MulAdd, ir.FMA:
		return s.fma(t, x, y, z)
	case ir.DotBytes:
		return s.dot(x, y, z, s.largestByte(in.Args[0]))
	case ir.Quantum:
		return s.quantum(in.Storage, x)
	case ir.Equal, ir.NotEqual, ir.Less, ir.LessEqual, ir.LessU, ir.LessEqualU:
		return s.compare(in.Op, from, x, y)
	case ir.Select:
		return s.choose(t, s.convertMask(t.Mask(), from, x), y, z)
	case ir.First:
		return s.first(t, x)
	case ir.Any:
		return s.scalar(ir.Min, s.maskBits(from, x), s.integer(1))
	case ir.Convert, ir.ConvertU:
		return s.convert(t, from, x, in.Op == ir.ConvertU)
	case ir.Bitcast:
		return x
	case ir.Splat:
		return s.splat(t, x)
	case ir.Shuffle:
		return s.shuffle(t, x, y, s.source.Tables[in.Imm])
	case ir.Lookup:
		return s.lookup(t, x, s.source.Tables[in.Imm])
	case ir.Load, ir.LoadSplat, ir.LoadInt, ir.Gather:
		return s.selectRead(in)
	}
	if t == ir.Int {
		return s.scalar(in.Op, x, y)
	}
	return s.arithmetic(in.Op, t, x, y)
}

func unsupported(op ir.Op, t ir.Type) string {
	return fmt.Sprintf("amd64: no instruction for %s on %s", op, t)
}

// A scope is an open region, or the function's own body.
type scope struct {
	body    []value
	floor   int // nothing is hoisted above this depth
	hasLoop bool
	firsts  map[firstKey]value
	nibbles map[value][]value
}

func (s *selector) top() *scope { return &s.scopes[len(s.scopes)-1] }

// phi starts a variable of the region that is about to open.
func (s *selector) phi(init value) value {
	v := s.here(instr{Kind: regalloc.Phi, Class: s.Instrs[init].Class, Args: args{init}}, detail{})
	s.details[v].depth++
	return v
}

// region adds a region around what body selects. Body returns its variables.
func (s *selector) region(c control, counter value, body func() []regalloc.Carried) {
	loops, depth := c.step != 0, len(s.scopes)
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
		s.details[variable.Phi].depth--
	}
	c.innermost = loops && !inner.hasLoop
	s.top().hasLoop = s.top().hasLoop || loops || inner.hasLoop
	s.here(instr{Kind: regalloc.Nest, Args: args{counter}, Region: int32(len(s.Regions))}, detail{})
	s.Regions = append(s.Regions, regalloc.Region{Loops: loops, Carried: carried, Body: inner.body})
	s.controls = append(s.controls, c)
}

func (s *selector) openVariables(region *ir.Region) {
	for _, c := range region.Carried {
		s.values[c.Phi] = s.phi(s.values[c.Init])
	}
}

func (s *selector) selectRegion(region *ir.Region) []regalloc.Carried {
	s.selectBody(region.Body)
	carried := make([]regalloc.Carried, len(region.Carried), len(region.Carried)+2)
	for i, c := range region.Carried {
		carried[i] = regalloc.Carried{Phi: s.values[c.Phi], Next: s.values[c.Next]}
	}
	return carried
}

// selectLoop ends each trip with one fused test and jump. The index is compared
// with a constant end; otherwise a counter runs down, in place of holding the end.
func (s *selector) selectLoop(in *ir.Instr) {
	region := &s.source.Regions[in.Imm]
	start, end, step := s.values[in.Args[0]], s.values[in.Args[1]], s.source.Instrs[in.Args[2]].Imm
	if !fitsInt32(step) {
		panic(fmt.Sprintf("amd64: a loop's step of %d does not fit in 32 bits", step))
	}
	from, knownStart := s.knownInt(start)
	to, knownEnd := s.knownInt(end)
	indexed := s.uses[region.Index] > 0
	c := control{step: int32(step), entered: knownStart && knownEnd && from < to}
	initial := start
	if indexed && knownEnd && fitsInt32(to) {
		c.countsUp, c.limit = true, int32(to)
	} else {
		initial = s.scalar(ir.Sub, end, start)
	}
	s.openVariables(region)
	counter := s.phi(initial)
	index := counter
	if indexed && !c.countsUp {
		index = s.phi(start)
	}
	s.values[region.Index] = index
	s.region(c, counter, func() []regalloc.Carried {
		carried := append(s.selectRegion(region), regalloc.Carried{Phi: counter, Next: counter})
		if index != counter {
			carried = append(carried, regalloc.Carried{Phi: index, Next: s.scalar(ir.Add, index, s.integer(step))})
		}
		return carried
	})
}

// selectIf has the body read each variable in place of its initial value. That
// value can then die on entry, and the variable be updated where it lies.
func (s *selector) selectIf(in *ir.Instr) {
	region := &s.source.Regions[in.Imm]
	s.openVariables(region)
	s.region(control{}, s.values[in.Args[0]], func() []regalloc.Carried {
		for _, c := range region.Carried {
			if init := s.values[c.Init]; s.Instrs[init].Kind != regalloc.Constant {
				s.values[c.Init] = s.values[c.Phi]
				defer func() { s.values[c.Init] = init }()
			}
		}
		return s.selectRegion(region)
	})
}
