package sparse

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// One short row fills few of a vector's lanes, and its end is a branch that no processor can predict. So a constant matrix
// is laid out again for products with vectors, as sliced ELLPACK: rows of nearly one length lie side by side, a lane for each.

const (
	sliceRows  = 16   // in a slice
	sortedRows = 1024 // that are sorted by length together; more would pad less, but read x less locally
	longRow    = 128  // from this length a row fills vectors by itself

	mostSliced = 1 << 28 // rows or entries, whose places fit 32 bits with their padding
)

// A slicing says where a matrix's entries go. It depends on the starts alone, and the setup program moves the columns and the values.
type slicing struct {
	short, long layout  // of the slices, with a lane for each row, and of the rows that are in none
	results     []int32 // for each row, its place among the slices' lanes and then the long rows
}

type layout struct {
	entries []int32 // one past the last stands for padding
	bounds  []int32
}

// areConstant reports whether each tensor is a Const, or a function of one alone, such as a cast.
func areConstant(tensors ...ops.Tensor) bool {
	return !slices.ContainsFunc(tensors, func(t ops.Tensor) bool {
		n := t.Node()
		for n != nil && len(n.Args) == 1 {
			n = n.Args[0]
		}
		return t.Err() != nil || n.Op != graph.Const
	})
}

// areKnown reports whether integersOf can read each tensor.
func areKnown(tensors ...ops.Tensor) bool {
	return !slices.ContainsFunc(tensors, func(t ops.Tensor) bool { return t.Err() != nil || t.Node().Op != graph.Const })
}

// integersOf saturates at 32 bits.
func integersOf(t ops.Tensor) []int {
	array := t.Node().Attrs.Array
	all := make([]int, array.Len())
	for i := range all {
		all[i] = int(min(max(array.Item(i).Float64(), math.MinInt32), math.MaxInt32))
	}
	return all
}

// startsOf counts the entries before each row, given each entry's. It returns nil if the height is symbolic or too great, or a row is out of range.
func startsOf(rows []int, size shape.Dim) []int {
	height, static := size.Int()
	if !static || height > mostSliced {
		return nil
	}
	starts := make([]int, height+1)
	for _, row := range rows {
		if row < -height || row >= height {
			return nil
		}
		starts[(row+height)%height+1]++
	}
	for row := range height {
		starts[row+1] += starts[row]
	}
	return starts
}

// slice has the first product with a vector lay out a constant matrix.
func (m *Matrix) slice(starts func() []int) {
	if entries, static := m.values.Size().Int(); static {
		m.sliced = sync.OnceValue(func() *slicing { return newSlicing(starts(), entries) })
	}
}

// newSlicing returns nil if the starts are bad, which a run reports, or if they are too many or too few to gain.
func newSlicing(starts []int, entries int) *slicing {
	height := len(starts) - 1
	if height < sliceRows || max(entries, height) > mostSliced || starts[0] < 0 || starts[height] > entries || !slices.IsSorted(starts) {
		return nil
	}
	length := func(row int) int { return starts[row+1] - starts[row] }
	s := &slicing{short: layout{bounds: []int32{0}}, long: layout{bounds: []int32{0}}, results: make([]int32, height)}
	var short, long []int
	for row := range height {
		if length(row) < longRow {
			short = append(short, row)
		} else {
			long = append(long, row)
		}
	}
	for rows := range slices.Chunk(short, sortedRows) {
		slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(length(b), length(a)) })
	}
	for rows := range slices.Chunk(short, sliceRows) {
		for step := range length(rows[0]) {
			for lane := range sliceRows {
				entry := entries
				if lane < len(rows) && step < length(rows[lane]) {
					entry = starts[rows[lane]] + step
				}
				s.short.entries = append(s.short.entries, int32(entry))
			}
		}
		s.short.bounds = append(s.short.bounds, int32(len(s.short.entries)/sliceRows))
	}
	for place, row := range short {
		s.results[row] = int32(place)
	}
	for place, row := range long {
		for step := range length(row) {
			s.long.entries = append(s.long.entries, int32(starts[row]+step))
		}
		s.long.bounds, s.results[row] = append(s.long.bounds, int32(len(s.long.entries))), int32((len(s.short.bounds)-1)*sliceRows+place)
	}
	return s
}

// times returns the product with a vector. Padding multiplies two zeros, so that it cannot meet an infinity.
func (s *slicing) times(m Matrix, x ops.Tensor) ops.Tensor {
	constant := func(data []int32, sizes ...int) ops.Tensor { return ops.Const(x.Graph(), data, sizes...) }
	columns := fromStart(m.columns, m.width)
	columns, values := ops.Concat(0, columns, ops.Full(x.Graph(), columns.DType(), m.width, 1)), m.values.Pad(0, 0, 1)
	x = x.Pad(0, 0, 1).Contiguous()
	product := func(l layout, lanes int) ops.Tensor {
		entries := constant(l.entries, len(l.entries)/lanes, lanes)
		return sums(constant(l.bounds, len(l.bounds)), columns.Take(0, entries), values.Take(0, entries).Contiguous(), x).Flatten()
	}
	return ops.Concat(0, product(s.short, sliceRows), product(s.long, 1)).Contiguous().Take(0, constant(s.results, len(s.results)))
}
