package amd64

import "encoding/binary"

// A pool holds the constants that follow the code, each of them once.
type pool struct {
	data    []byte
	offsets map[string]int
}

// table returns the memory that holds data, whose length is a power of two.
func (p *pool) table(data []byte) operand {
	offset, ok := p.offsets[string(data)]
	if !ok {
		if p.offsets == nil {
			p.offsets = map[string]int{}
		}
		padding := -len(p.data) & (min(len(data), 64) - 1)
		offset = len(p.data) + padding
		p.data = append(append(p.data, make([]byte, padding)...), data...)
		p.offsets[string(data)] = offset
	}
	return memoryAt(rip, offset)
}

// repeat returns size bytes of memory that hold bits in every word.
func (p *pool) repeat(bits int64, size int) operand {
	var data [64]byte
	for at := 0; at < size; at += 8 {
		binary.LittleEndian.PutUint64(data[at:], uint64(bits))
	}
	return p.table(data[:size])
}
