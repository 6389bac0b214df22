package decoder

import (
	"slices"
	"sync"

	"github.com/weft-tensor/weft/graph"
)

// pageSize is the number of positions in a page of the cache.
const pageSize = 32

// A cache holds the keys and values of all a model's sequences, in pages. Sequences with one beginning share its
// pages, and one that would write to a shared page copies it first. Page 0 stays empty, to fill the tables of shorter sequences.
//
// It is [layers, 2, keyHeads, capacity, pageSize, headSize]. A plane is one head's keys or values in one layer.
// A page has a piece in each plane, so a head that reads neighbouring pages reads one run of memory.
type cache struct {
	config

	// The queue's turn guards these.
	floats   []float32
	capacity int

	mu    sync.Mutex
	users []int   // each page's reference count
	free  []int32 // sorted, so that the lowest page is taken first, from the end
}

func newCache(c config) *cache { return &cache{config: c, users: []int{1}} }

func (c *cache) planes() int { return c.layers * 2 * c.keyHeads }

func (c *cache) piece(plane int, page int32) []float32 {
	size := pageSize * c.headSize
	return c.floats[(plane*c.capacity+int(page))*size:][:size]
}

// reserve makes room for so many more pages. The cache grows by half, and never shrinks.
func (c *cache) reserve(more int) error {
	c.mu.Lock()
	pages := len(c.users) + max(more-len(c.free), 0)
	c.mu.Unlock()
	if pages <= c.capacity {
		return nil
	}
	// The capacity is odd, or all planes would fall in the same sets of the processor's caches.
	capacity, size := (pages+pages/2)|1, pageSize*c.headSize
	floats, err := graph.Data[float32](graph.Zeros(graph.Float32, c.planes(), capacity, size)) // unlike make, it can refuse
	if err != nil {
		return err
	}
	for plane := range c.planes() {
		copy(floats[plane*capacity*size:], c.floats[plane*c.capacity*size:][:c.capacity*size])
	}
	c.floats, c.capacity = floats, capacity
	return nil
}

func (c *cache) close() {
	c.floats, c.capacity = nil, 0
}

func (c *cache) share(pages []int32) []int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, page := range pages {
		c.users[page]++
	}
	return slices.Clone(pages)
}

func (c *cache) release(pages ...int32) {
	if len(pages) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, page := range pages {
		if c.users[page]--; c.users[page] == 0 {
			c.free = append(c.free, page)
		}
	}
	slices.Sort(c.free)
	slices.Reverse(c.free)
}

// own returns a page with the contents of the given one and no other user.
func (c *cache) own(page int32) (owned int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if page != 0 && c.users[page] == 1 {
		return page
	}
	last := len(c.free) - 1
	if last >= 0 {
		owned, c.free = c.free[last], c.free[:last]
	} else {
		owned, c.users = int32(len(c.users)), append(c.users, 0)
	}
	for plane := range c.planes() {
		if page != 0 {
			copy(c.piece(plane, owned), c.piece(plane, page))
		} else if last >= 0 {
			clear(c.piece(plane, owned)) // attention multiplies the unused values by zero
		}
	}
	if c.users[owned] = 1; page != 0 {
		c.users[page]--
	}
	return owned
}

// store adds positions to a sequence that holds some already, and returns its pages. There must be room.
// For each layer, fresh has keys and then values, which are both [rows, keyHeads, headSize].
func (c *cache) store(pages []int32, held int, fresh [][]float32, row, count int) []int32 {
	for count > 0 {
		index, place := held/pageSize, held%pageSize
		if index == len(pages) {
			pages = append(pages, 0)
		}
		pages[index] = c.own(pages[index])
		rows := min(count, pageSize-place)
		for plane := range c.planes() {
			piece, vectors := c.piece(plane, pages[index]), fresh[plane/c.keyHeads][plane%c.keyHeads*c.headSize:]
			for r := range rows {
				copy(piece[(place+r)*c.headSize:][:c.headSize], vectors[(row+r)*c.keyHeads*c.headSize:])
			}
		}
		held, row, count = held+rows, row+rows, count-rows
	}
	return pages
}
