package memory

import (
	"cmp"
	"slices"
	"unsafe"
)

const (
	maxAxes   = 32       // shape.MaxRank
	tileBytes = 16 << 10 // both sides of a tile fit the nearest cache
	widest    = 16       // bytes that move as one element
)

// A Copy moves the elements of a strided array to another, in tiles that may be
// done in any order. It holds no addresses, and planning one allocates nothing.
type Copy struct {
	loops    [maxAxes + 2]loop // the two of a tile first
	depth    int
	width    int // of an element
	to, from int // where the loops start
	tile     [2]int
	move     func(dst, src unsafe.Pointer, inner, outer loop)
}

// A loop's steps are in bytes.
type loop struct{ count, dst, src int }

func (l loop) leadsTo(next loop) bool {
	return next.dst == l.count*l.dst && next.src == l.count*l.src
}

// Plan prepares to copy an array of the given sizes, none of them 0, whose elements
// take width bytes. Strides count elements, and nil ones are those of row-major order.
func (c *Copy) Plan(width int, sizes, dstStrides, srcStrides []int) {
	loops := mergeLoops(c.list(width, sizes, dstStrides, srcStrides))
	c.width = width
	if len(loops) > 0 && loops[0].dst == width && loops[0].src == width {
		if run := width * loops[0].count; run <= widest && movers[run] != nil { // a pixel, say
			c.width, loops = run, slices.Delete(loops, 0, 1)
		}
	}
	for len(loops) < 2 {
		loops = append(loops, loop{count: 1})
	}
	c.depth = len(loops)
	c.chooseTile(loops)
}

// list returns a loop for each axis, in the order in which the destination lies.
func (c *Copy) list(width int, sizes, dstStrides, srcStrides []int) []loop {
	loops, rowMajor := c.loops[:0], width
	c.to, c.from = 0, 0
	for axis, size := range slices.Backward(sizes) {
		l := loop{size, rowMajor, rowMajor}
		if dstStrides != nil {
			l.dst = dstStrides[axis] * width
		}
		if srcStrides != nil {
			l.src = srcStrides[axis] * width
		}
		if rowMajor *= size; size > 1 {
			c.to, c.from = c.to-min(l.dst, 0)*(size-1), c.from-min(l.src, 0)*(size-1)
			loops = append(loops, l)
		}
	}
	slices.SortStableFunc(loops, func(a, b loop) int { return cmp.Compare(abs(a.dst), abs(b.dst)) })
	return loops
}

// mergeLoops joins neighbours that both arrays walk as one.
func mergeLoops(loops []loop) []loop {
	merged := loops[:0]
	for _, l := range loops {
		if last := len(merged) - 1; last >= 0 && merged[last].leadsTo(l) {
			merged[last].count *= l.count
		} else {
			merged = append(merged, l)
		}
	}
	return merged
}

// chooseTile pairs the loop along which the destination lies with the one along which the source does.
func (c *Copy) chooseTile(loops []loop) {
	const short, strip = 8, 64
	elements := tileBytes / c.width
	c.move, c.tile[0] = movers[c.width], elements
	if loops[0].dst == c.width && loops[0].src == c.width {
		c.move = moveRows
	} else {
		for i := 2; i < len(loops); i++ {
			if abs(loops[i].src) < min(abs(loops[0].src), abs(loops[1].src)) {
				loops[1], loops[i] = loops[i], loops[1]
			}
		}
		if loops[0].count < min(short, loops[1].count) {
			loops[0], loops[1] = loops[1], loops[0]
		}
		if abs(loops[1].src) < abs(loops[0].src) || abs(loops[1].dst) < abs(loops[0].dst) {
			c.tile[0] = elements / min(loops[1].count, strip)
		}
	}
	c.tile[0] = min(c.tile[0], loops[0].count)
	c.tile[1] = min(elements/c.tile[0], loops[1].count)
}

func (c *Copy) tilesAlong(i int) int {
	if i < len(c.tile) {
		return (c.loops[i].count-1)/c.tile[i] + 1
	}
	return c.loops[i].count
}

// Tiles returns the number of tiles.
func (c *Copy) Tiles() int {
	tiles := 1
	for i := range c.depth {
		tiles *= c.tilesAlong(i)
	}
	return tiles
}

// Run copies the tiles from begin up to end. Dst and src are each array's lowest address.
func (c *Copy) Run(dst, src unsafe.Pointer, begin, end int) {
	for tile := begin; tile < end; tile++ {
		var part [2]loop
		to, from, rest := c.to, c.from, tile
		for i, l := range c.loops[:c.depth] {
			tiles := c.tilesAlong(i)
			at := rest % tiles
			if rest /= tiles; i < len(part) {
				at *= c.tile[i]
				part[i] = loop{min(c.tile[i], l.count-at), l.dst, l.src}
			}
			to, from = to+at*l.dst, from+at*l.src
		}
		c.move(unsafe.Add(dst, to), unsafe.Add(src, from), part[0], part[1])
	}
}

var movers = [widest + 1]func(dst, src unsafe.Pointer, inner, outer loop){
	1: moveElements[[1]byte], 2: moveElements[[2]byte], 3: moveElements[[3]byte], 4: moveElements[[4]byte],
	6: moveElements[[6]byte], 8: moveElements[[8]byte], 12: moveElements[[12]byte], 16: moveElements[[16]byte],
}

func moveRows(dst, src unsafe.Pointer, inner, outer loop) {
	bytes := inner.count * inner.dst
	for i := range outer.count {
		copy(unsafe.Slice(at[byte](dst, i*outer.dst), bytes), unsafe.Slice(at[byte](src, i*outer.src), bytes))
	}
}

// moveElements does four rows at once, so that a transpose makes good use of each line that it fetches.
func moveElements[T any](dst, src unsafe.Pointer, inner, outer loop) {
	row := 0
	for ; row+4 <= outer.count; row += 4 {
		moveFourRows[T](unsafe.Add(dst, row*outer.dst), unsafe.Add(src, row*outer.src), inner, outer.dst, outer.src)
	}
	for ; row < outer.count; row++ {
		to, from := row*outer.dst, row*outer.src
		for range inner.count {
			*at[T](dst, to) = *at[T](src, from)
			to, from = to+inner.dst, from+inner.src
		}
	}
}

func moveFourRows[T any](dst, src unsafe.Pointer, inner loop, dstRow, srcRow int) {
	for left := inner.count; ; dst, src = unsafe.Add(dst, inner.dst), unsafe.Add(src, inner.src) {
		*at[T](dst, 0) = *at[T](src, 0)
		*at[T](dst, dstRow) = *at[T](src, srcRow)
		*at[T](dst, 2*dstRow) = *at[T](src, 2*srcRow)
		*at[T](dst, 3*dstRow) = *at[T](src, 3*srcRow)
		if left--; left == 0 { // before a pointer leaves its array, which the collector forbids
			return
		}
	}
}

func at[T any](base unsafe.Pointer, offset int) *T { return (*T)(unsafe.Add(base, offset)) }

func abs(n int) int { return max(n, -n) }
