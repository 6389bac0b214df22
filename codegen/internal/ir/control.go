package ir

import "slices"

// Loop runs body for each index from start up to end. Body takes the variables,
// which start as inits, and returns their next values. Loop returns their last.
func (b *Builder) Loop(start, end Value, step int, inits []Value, body func(index Value, vars []Value) []Value) []Value {
	from, knownStart := b.Constant(start)
	to, knownEnd := b.Constant(end)
	switch known := knownStart && knownEnd; {
	case start == end, known && to <= from:
		return inits
	case known && to <= from+int64(step):
		return body(start, inits)
	}
	s := b.open(inits)
	s.start, s.step = start, b.Int(step)
	s.Index = b.define(Instr{Op: Phi, Type: Int}, len(b.scopes)-1)
	return b.close(Instr{Op: Loop, Args: [4]Value{start, end, s.step}}, body(s.Index, s.variables(len(inits))))
}

// If returns body's results if the Int cond is positive, and otherwise the
// given values. Nothing but constants is hoisted out of body.
func (b *Builder) If(cond Value, otherwise []Value, body func() []Value) []Value {
	if n, known := b.Constant(cond); known {
		if n > 0 {
			return body()
		}
		return otherwise
	}
	s := b.open(otherwise)
	s.floor = len(b.scopes) - 1
	return b.close(Instr{Op: If, Args: [4]Value{cond}}, body())
}

// When is If for a body that has no results.
func (b *Builder) When(cond Value, body func()) {
	b.If(cond, nil, func() []Value {
		body()
		return nil
	})
}

// Stride returns base + index*stride. When index counts an open loop in which
// the others are fixed, the result is a variable that each trip adds to.
func (b *Builder) Stride(base, index, stride Value) Value {
	depth := b.depth[index]
	s := b.scopes[depth]
	if s.Index != index || b.depth[base] >= depth || b.depth[stride] >= depth {
		return b.Op(Add, base, b.Op(Mul, index, stride))
	}
	key := [2]Value{base, stride}
	if phi, ok := s.pointers[key]; ok {
		return phi
	}
	open := b.scopes
	b.scopes = open[:depth]
	init, step := b.Op(Add, base, b.Op(Mul, s.start, stride)), b.Op(Mul, s.step, stride)
	b.scopes = open
	phi := b.define(Instr{Op: Phi, Type: Int}, depth)
	s.Carried = append(s.Carried, Carried{Phi: phi, Init: init, Next: step}) // close turns the step into a sum
	s.pointers[key] = phi
	return phi
}

// Depth returns how many open regions enclose v's definition.
func (b *Builder) Depth(v Value) int { return b.depth[v] }

func (b *Builder) open(inits []Value) *scope {
	s := &scope{
		floor: b.top().floor, loadFloor: b.top().loadFloor,
		pure: map[Instr]Value{}, loads: map[Instr]Value{}, pointers: map[[2]Value]Value{},
	}
	b.scopes = append(b.scopes, s)
	for _, init := range inits {
		phi := b.define(Instr{Op: Phi, Type: b.Type(init)}, len(b.scopes)-1)
		s.Carried = append(s.Carried, Carried{Phi: phi, Init: init})
	}
	return s
}

func (s *scope) variables(n int) []Value {
	phis := make([]Value, n)
	for i := range phis {
		phis[i] = s.Carried[i].Phi
	}
	return phis
}

func (b *Builder) close(in Instr, next []Value) []Value {
	s, depth := b.top(), len(b.scopes)-1
	for i := range s.Carried {
		c := &s.Carried[i]
		if i < len(next) {
			c.Next = next[i]
		} else {
			c.Next = b.place(Instr{Op: Add, Type: Int, Args: [4]Value{c.Phi, c.Next}}, depth)
		}
		b.depth[c.Phi] = depth - 1
	}
	b.scopes = b.scopes[:depth]
	in.Imm = int64(len(b.fn.Regions))
	b.fn.Regions = append(b.fn.Regions, s.Region)
	b.place(in, depth-1)
	return s.variables(len(next))
}

// removeDead keeps what a store needs, and the regions around it.
func (f *Func) removeDead() {
	owner := make([]Value, len(f.Instrs)) // the Loop or If around each value
	carried := map[Value]Carried{}
	var pending []Value
	for v, in := range f.Instrs {
		switch {
		case in.Op.HasEffect():
			pending = append(pending, Value(v))
		case in.Op.HasRegion():
			region := &f.Regions[in.Imm]
			for _, inner := range region.Body {
				owner[inner] = Value(v)
			}
			for _, c := range region.Carried {
				owner[c.Phi], carried[c.Phi] = Value(v), c
			}
		}
	}
	live := make([]bool, len(f.Instrs))
	for len(pending) > 0 {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if live[v] {
			continue
		}
		live[v] = true
		pending = append(append(pending, owner[v]), f.Instrs[v].Args[:]...)
		if f.Instrs[v].Op == Phi {
			pending = append(pending, carried[v].Init, carried[v].Next)
		}
	}
	dead := func(v Value) bool { return !live[v] }
	f.Body = slices.DeleteFunc(f.Body, dead)
	for i := range f.Regions {
		region := &f.Regions[i]
		region.Body = slices.DeleteFunc(region.Body, dead)
		region.Carried = slices.DeleteFunc(region.Carried, func(c Carried) bool { return dead(c.Phi) })
	}
}
