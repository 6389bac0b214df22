package irtest

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/internal/machine"
)

// An interpreter runs a Func one lane at a time, on its own copy of memory, and
// tracks which lanes and bytes the IR leaves undefined.
type interpreter struct {
	*ir.Func
	ISA        machine.ISA
	params     *uint64
	scratch    uint64
	begin, end int
	values     [][]lane
	regions    []region // the trial's buffers, then the scratch memory; nil if it works on the process's own
}

// Interpret runs f on the process's own memory, so that code for any machine can be tried on this one.
func Interpret(isa machine.ISA, f *ir.Func) Kernel {
	return Kernel{Call: func(params *uint64, scratch unsafe.Pointer, begin, end int) {
		m := &interpreter{Func: f, ISA: isa, params: params, scratch: uint64(uintptr(scratch)), begin: begin, end: end}
		m.values = make([][]lane, len(f.Instrs))
		m.run(f.Body)
	}}
}

type region struct {
	start     uint64
	bytes     []byte
	undefined []bool
}

const scratchAddress = 1 << 60

func newInterpreter(f *ir.Func, b *trial) *interpreter {
	m := &interpreter{Func: f, ISA: b.ISA, params: unsafe.SliceData(b.params), scratch: scratchAddress, begin: firstTask, end: endTask}
	m.values = make([][]lane, len(f.Instrs))
	for _, buf := range b.buffers {
		m.regions = append(m.regions, region{addressOf(buf.memory), slices.Clone(buf.memory), make([]bool, len(buf.memory))})
	}
	m.regions = append(m.regions, region{scratchAddress, make([]byte, scratchSize), slices.Repeat([]bool{true}, scratchSize)})
	return m
}

func (m *interpreter) int(v ir.Value) int64 { return int64(m.values[v][0].bits) }

func (m *interpreter) run(body []ir.Value) {
	for _, v := range body {
		switch in := &m.Instrs[v]; {
		case in.Op.HasRegion():
			m.runRegion(in, &m.Regions[in.Imm])
		case in.Op == ir.Prefetch:
		case in.Op.HasEffect():
			m.store(in)
		default:
			result := make([]lane, 1)
			if in.Type != ir.Int {
				result = make([]lane, in.Type.Lanes(m.ISA))
			}
			for i := range result {
				result[i] = m.compute(in, i)
			}
			m.values[v] = result
		}
	}
}

func (m *interpreter) runRegion(in *ir.Instr, region *ir.Region) {
	for _, c := range region.Carried {
		m.values[c.Phi] = m.values[c.Init]
	}
	trip := func() {
		m.run(region.Body)
		var next [][]lane
		for _, c := range region.Carried {
			next = append(next, m.values[c.Next])
		}
		for i, c := range region.Carried {
			m.values[c.Phi] = next[i]
		}
	}
	if in.Op == ir.If {
		if m.int(in.Args[0]) > 0 {
			trip()
		}
		return
	}
	for i := m.int(in.Args[0]); i < m.int(in.Args[1]); i += m.int(in.Args[2]) {
		m.values[region.Index] = []lane{{uint64(i), true}}
		trip()
	}
}

// lane returns lane i of v, which is undefined past v's end.
func (m *interpreter) lane(v ir.Value, i int) lane {
	if i >= len(m.values[v]) {
		return lane{defined: v == ir.None}
	}
	return m.values[v][i]
}

func (m *interpreter) compute(in *ir.Instr, i int) lane {
	t, from := in.Type, m.Instrs[in.Args[0]].Type
	x, y, z := m.lane(in.Args[0], i), m.lane(in.Args[1], i), m.lane(in.Args[2], i)
	switch in.Op {
	case ir.Const:
		if t.IsMask() {
			return lane{truth(in.Imm != 0), true}
		}
		return lane{wrap(t, uint64(in.Imm)), true}
	case ir.Vector:
		return lane{m.Tables[in.Imm][i], true}
	case ir.Param:
		return lane{unsafe.Slice(m.params, in.Imm+1)[in.Imm], true}
	case ir.Scratch:
		return lane{m.scratch, true}
	case ir.Begin:
		return lane{uint64(m.begin), true}
	case ir.End:
		return lane{uint64(m.end), true}
	case ir.Quantum:
		return lane{widen(in.Storage, narrow(in.Storage, x.bits)), x.defined}
	case ir.RsqrtEstimate:
		exact := fromFloat(t, 1/math.Sqrt(toFloat(t, x.bits)))
		return lane{bits: exact &^ (1<<(23-m.ISA.EstimateBits) - 1)}
	case ir.Select:
		chosen := [...]lane{z, y}[x.bits]
		return lane{chosen.bits, chosen.defined && x.defined}
	case ir.First:
		return lane{truth(int64(i) < m.int(in.Args[0])), true}
	case ir.Any:
		mask := m.values[in.Args[0]]
		sure := slices.Contains(mask, lane{1, true}) || !slices.ContainsFunc(mask, func(l lane) bool { return !l.defined })
		return lane{truth(slices.ContainsFunc(mask, func(l lane) bool { return l.bits == 1 })), sure}
	case ir.CountLanes, ir.Compress:
		return m.compress(in, i)
	case ir.Convert, ir.ConvertU:
		converted := convert(t, from, in.Op == ir.ConvertU, x.bits)
		return lane{converted.bits, converted.defined && x.defined}
	case ir.Bitcast:
		return m.recut(in.Args[0], t, i)
	case ir.Splat:
		scalar := m.lane(in.Args[0], 0)
		return lane{wrap(t, scalar.bits), scalar.defined}
	case ir.Shuffle:
		pick, n := int(m.Tables[in.Imm][i]), t.Lanes(m.ISA)
		return m.lane(in.Args[pick/n], pick%n)
	case ir.PickBytes:
		return m.pickBytes(in.Args[0], y, i)
	case ir.Lookup:
		return lane{m.Tables[in.Imm][x.bits%uint64(len(m.Tables[in.Imm]))], x.defined}
	case ir.Permute:
		n := uint64(t.Lanes(m.ISA))
		picked := m.lane(in.Args[1+x.bits/n%2], int(x.bits%n))
		return lane{picked.bits, picked.defined && x.defined}
	case ir.Fold:
		folded := m.lane(in.Args[0], 0)
		for _, next := range m.values[in.Args[0]][1:m.int(in.Args[1])] {
			folded = combine(ir.Op(in.Imm), t, folded, next, z)
		}
		return folded
	case ir.Load, ir.LoadSplat, ir.LoadInt, ir.Gather:
		return m.load(in, i)
	}
	return combine(in.Op, from, x, y, z)
}

func combine(op ir.Op, t ir.Type, x, y, z lane) lane {
	bits, unique := evaluate(op, t, x.bits, y.bits, z.bits)
	return lane{bits, unique && x.defined && y.defined && z.defined}
}

// trueLanes lists those of a mask, and reports whether all its lanes are defined.
func (m *interpreter) trueLanes(mask ir.Value) (places []int, defined bool) {
	defined = true
	for i, l := range m.values[mask] {
		if defined = defined && l.defined; l.bits == 1 {
			places = append(places, i)
		}
	}
	return places, defined
}

func (m *interpreter) compress(in *ir.Instr, i int) lane {
	switch places, defined := m.trueLanes(in.Args[0]); {
	case in.Op == ir.CountLanes:
		return lane{uint64(len(places)), defined}
	case i < len(places):
		moved := m.lane(in.Args[1], places[i])
		return lane{moved.bits, moved.defined && defined}
	}
	return lane{}
}

// recut returns lane i of v's bytes, taken as a vector of type t.
func (m *interpreter) recut(v ir.Value, t ir.Type, i int) lane {
	result, size := lane{defined: true}, m.Instrs[v].Type.LaneSize()
	for b := range t.LaneSize() {
		at := i*t.LaneSize() + b
		from := m.lane(v, at/size)
		result = lane{result.bits | from.bits>>(at%size*8)&0xff<<(8*b), result.defined && from.defined}
	}
	return result
}

func (m *interpreter) pickBytes(v ir.Value, picks lane, i int) lane {
	result := lane{defined: picks.defined}
	for b := range 4 {
		if pick := int(picks.bits >> (8 * b) & 0xff); pick != ir.NoByte {
			from := m.recut(v, ir.I8, i/4*16+pick)
			result = lane{result.bits | from.bits<<(8*b), result.defined && from.defined}
		}
	}
	return result
}

// element returns the memory of lane i, from its first byte on, or nil if the lane is past the count.
func (m *interpreter) element(in *ir.Instr, i int) (bytes []byte, undefined []bool) {
	if count := in.Args[1]; count != ir.None && int64(i) >= m.int(count) {
		return nil, nil
	}
	index := int64(i)
	switch indices := in.Args[3]; {
	case indices != ir.None:
		index = signed(m.Instrs[indices].Type, m.values[indices][i].bits)
	case in.Op == ir.LoadSplat:
		index = 0
	}
	size := in.Storage.Size()
	address := uint64(m.int(in.Args[0]) + in.Imm + index*int64(in.Storage.Pitch()))
	if m.regions == nil {
		return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size), nil
	}
	for _, r := range m.regions {
		if offset := address - r.start; offset < uint64(len(r.bytes)) {
			return r.bytes[offset:][:size], r.undefined[offset:][:size]
		}
	}
	panic(fmt.Sprintf("irtest: lane %d of a %s is out of bounds in\n%s", i, in.Op, m.Func))
}

func (m *interpreter) load(in *ir.Instr, i int) lane {
	junk := lane{bits: wrap(in.Type, 0x7ffbad007ffbad00)} // NaN, or a wild index
	if mask := in.Args[2]; mask != ir.None && m.lane(mask, i).bits == 0 {
		return junk
	}
	bytes, undefined := m.element(in, i)
	if bytes == nil {
		return junk
	}
	bits := widen(in.Storage, getElement(bytes, in.Storage))
	if in.Op == ir.LoadInt && in.Storage == ir.Bits32 {
		bits = uint64(signed(ir.I32, bits))
	}
	return lane{wrap(in.Type, bits), !slices.Contains(undefined, true)}
}

func (m *interpreter) store(in *ir.Instr) {
	for i, l := range m.values[in.Args[2]] {
		if bytes, undefined := m.element(in, i); bytes != nil {
			putElement(bytes, in.Storage, narrow(in.Storage, l.bits))
			for at := range undefined {
				undefined[at] = !l.defined
			}
		}
	}
}
