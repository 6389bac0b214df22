// Package irtest is the conformance suite that every target of the vector IR must
// pass. It runs small functions on the target and on a plain interpreter, over
// buffers that end at guard pages, and compares all of their memory.
package irtest

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/internal/guard"
	"github.com/weft-tensor/weft/internal/machine"
)

// A Target is what the suite tests.
type Target struct {
	ISA machine.ISA
	// Compile prepares f to run until the test ends.
	Compile func(tb testing.TB, f *ir.Func) Kernel
}

// A Kernel is a compiled function.
type Kernel struct {
	Spill int // the bytes that it may use below its scratch pointer
	Call  func(params *uint64, scratch unsafe.Pointer, begin, end int)
}

// Run tests the target. WEFT_IR_PROGRAMS sets the number of random programs.
func Run(t *testing.T, target Target) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, Target)
	}{
		{"Scalars", testScalars}, {"Bits", testBits}, {"Lanes", testLanes}, {"Conversions", testConversions}, {"Estimates", testEstimates},
		{"Masks", testMasks}, {"MaskedOps", testMaskedOps}, {"Negations", testNegations}, {"Dots", testDots},
		{"Shuffles", testShuffles}, {"Compress", testCompress}, {"Lookups", testLookups},
		{"Loads", testLoads}, {"UnalignedGathers", testUnalignedGathers}, {"Elements", testElements}, {"Stores", testStores}, {"Addresses", testAddresses}, {"Ordering", testOrdering},
		{"Transpose", testTranspose}, {"Fold", testFold}, {"Loops", testLoops}, {"Narrow", testNarrow}, {"Random", testRandom},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, target) })
	}
}

// The scratch memory and the tasks that every function is called with.
const (
	scratchSize        = 256
	firstTask, endTask = 3, 8
	filler             = 0xa5 // what memory holds before it is written
)

// A trial is a function under construction, with its parameters.
type trial struct {
	*ir.Builder
	t       *testing.T
	target  Target
	params  []uint64
	buffers []*buffer
}

// A buffer is an array of elements that ends at a guard page.
type buffer struct {
	pointer ir.Value
	memory  []byte
	format  ir.Storage
	t       ir.Type
	filled  int // bytes that emit has stored to
}

// try builds a function in a subtest, and checks it against the interpreter.
func try(t *testing.T, target Target, name string, build func(b *trial)) {
	t.Run(name, func(t *testing.T) {
		b := newTrial(t, target)
		build(b)
		b.check()
	})
}

func newTrial(t *testing.T, target Target) *trial {
	return &trial{Builder: ir.NewBuilder(target.ISA), t: t, target: target}
}

// param returns an Int that is unknown until run time.
func (b *trial) param(n int64) ir.Value {
	b.params = append(b.params, uint64(n))
	return b.Emit(ir.Instr{Op: ir.Param, Type: ir.Int, Imm: int64(len(b.params) - 1)})
}

func natural(t ir.Type) ir.Storage {
	if t == ir.Int {
		return ir.Bits64
	}
	return t.Storage()
}

func (b *trial) lanes(t ir.Type) int { return t.Lanes(b.ISA) }

func (b *trial) vectorSize() int { return b.ISA.VectorBytes() }

func addressOf(memory []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
}

// allocate adds a buffer of n elements.
func (b *trial) allocate(t ir.Type, format ir.Storage, n int) *buffer {
	memory := guard.Bytes(b.t, n*format.Size())
	copy(memory, bytes.Repeat([]byte{filler}, len(memory)))
	buf := &buffer{pointer: b.param(int64(addressOf(memory))), memory: memory, format: format, t: t}
	b.buffers = append(b.buffers, buf)
	return buf
}

// input adds a buffer of n elements with the given bits.
func (b *trial) input(t ir.Type, format ir.Storage, n int, element func(i int) uint64) *buffer {
	buf := b.allocate(t, format, n)
	for i := range n {
		putElement(buf.memory[i*format.Size():], format, element(i))
	}
	return buf
}

// vector returns a vector that is unknown until run time.
func (b *trial) vector(t ir.Type, lane func(i int) uint64) ir.Value {
	return b.load(t, b.input(t, natural(t), b.lanes(t), lane).pointer)
}

func (b *trial) load(t ir.Type, address ir.Value) ir.Value {
	return b.Emit(ir.Instr{Op: ir.Load, Type: t, Storage: natural(t), Args: [4]ir.Value{address}})
}

// store writes a whole vector. An Int goes in every lane, and a mask as ones and zeros.
func (b *trial) store(address ir.Value, offset int, v ir.Value) {
	switch t := b.Type(v); {
	case t == ir.Int:
		v = b.Typed(ir.Splat, ir.I64, v)
	case t.IsMask():
		v = b.Select(v, b.Bits(t.Bits(), 1), b.Bits(t.Bits(), 0))
	}
	b.Emit(ir.Instr{Op: ir.Store, Storage: natural(b.Type(v)), Args: [4]ir.Value{address, ir.None, v}, Imm: int64(offset)})
}

// results adds a buffer for n vectors of type t.
func (b *trial) results(t ir.Type, n int) *buffer {
	return b.allocate(t, natural(t), n*b.vectorSize()/natural(t).Size())
}

// emit stores values after those already in a buffer of results.
func (b *trial) emit(out *buffer, values ...ir.Value) {
	for _, v := range values {
		b.store(out.pointer, out.filled, v)
		out.filled += b.vectorSize()
	}
}

// output stores values of one type in a buffer of their own.
func (b *trial) output(values ...ir.Value) *buffer {
	out := b.results(b.Type(values[0]), len(values))
	b.emit(out, values...)
	return out
}

// run calls the function on the target, and checks that it keeps to its spill area.
func (b *trial) run(f *ir.Func) {
	const margin = 64
	kernel := b.target.Compile(b.t, f)
	require.Zero(b.t, kernel.Spill%64, "the spill area's size")
	memory := guard.Bytes(b.t, margin+kernel.Spill+scratchSize+margin)
	memory = memory[-addressOf(memory)%64:]
	copy(memory, bytes.Repeat([]byte{filler}, len(memory)))
	kernel.Call(unsafe.SliceData(b.params), unsafe.Pointer(&memory[margin+kernel.Spill]), firstTask, endTask)
	require.Equal(b.t, bytes.Repeat([]byte{filler}, margin), memory[:margin], "the memory below the spill area")
}

// check runs the function, and compares every buffer with the interpreter's.
func (b *trial) check() {
	f := b.Finish()
	oracle := newInterpreter(f, b)
	oracle.run(f.Body)
	b.run(f)
	for n, buf := range b.buffers {
		expected := oracle.regions[n]
		for i, got := range buf.elements() {
			at := i * buf.format.Size()
			want := getElement(expected.bytes[at:], buf.format)
			if got != want && !expected.undefined[at] && (!buf.isNaN(got) || !buf.isNaN(want)) {
				require.Failf(b.t, "wrong result", "element %d at v%d is %#x, not %#x, after\n%s", i, buf.pointer, got, want, f)
			}
		}
	}
}

func (buf *buffer) elements() []uint64 {
	elements := make([]uint64, len(buf.memory)/buf.format.Size())
	for i := range elements {
		elements[i] = getElement(buf.memory[i*buf.format.Size():], buf.format)
	}
	return elements
}

func (buf *buffer) isNaN(element uint64) bool {
	return buf.t.IsFloat() && math.IsNaN(toFloat(buf.t, widen(buf.format, element)))
}

func getElement(memory []byte, format ir.Storage) uint64 {
	var word [8]byte
	copy(word[:], memory[:format.Size()])
	return binary.LittleEndian.Uint64(word[:])
}

func putElement(memory []byte, format ir.Storage, bits uint64) {
	copy(memory[:format.Size()], binary.LittleEndian.AppendUint64(nil, bits))
}
