package gguf

import (
	"encoding/binary"
	"fmt"

	"github.com/weft-tensor/weft/internal/memory"
)

// maxHeader limits the bytes before the tensors' data. The largest vocabularies take about a tenth of it.
const maxHeader = 128 << 20

// A reader walks a file's header. It keeps its first error, and gives zeros after that.
type reader struct {
	file   []byte
	offset int
	err    error
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// has fails unless count items of a size are still to come, so that no count is trusted.
func (r *reader) has(count uint64, size int) bool {
	if count > uint64((len(r.file)-r.offset)/size) {
		r.fail("the file is truncated or damaged: at byte %d of %d, it needs %d × %d more", r.offset, len(r.file), count, size)
	} else if count > uint64((maxHeader-r.offset)/size) {
		r.fail("the header is over the limit of %d bytes", maxHeader)
	}
	return r.err == nil
}

func (r *reader) take(count uint64, size int) []byte {
	if !r.has(count, size) {
		return nil
	}
	start := r.offset
	r.offset += int(count) * size
	return r.file[start:r.offset]
}

func (r *reader) uint32() uint32 {
	if b := r.take(1, 4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

func (r *reader) uint64() uint64 {
	if b := r.take(1, 8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (r *reader) text() []byte { return r.take(r.uint64(), 1) }

// valueReaders has a reader for each type of metadata, by its number in the file.
var valueReaders = []func(r *reader, isList bool) Value{
	0: valueOf(numbers[uint8]), 1: valueOf(numbers[int8]), 2: valueOf(numbers[uint16]), 3: valueOf(numbers[int16]),
	4: valueOf(numbers[uint32]), 5: valueOf(numbers[int32]), 6: valueOf(numbers[float32]), 7: valueOf(bools),
	8: valueOf(texts), 10: valueOf(numbers[uint64]), 11: valueOf(numbers[int64]), 12: valueOf(numbers[float64]),
}

const listType = 9

func (r *reader) value() Value {
	kind := r.uint32()
	isList := kind == listType
	if isList {
		kind = r.uint32()
	}
	switch {
	case kind == listType:
		r.fail("arrays of arrays are not supported")
	case kind >= uint32(len(valueReaders)):
		r.fail("there is no value type %d", kind)
	default:
		return valueReaders[kind](r, isList)
	}
	return Value{}
}

func valueOf[T any](read func(r *reader, count uint64) []T) func(*reader, bool) Value {
	return func(r *reader, isList bool) Value {
		if isList {
			return Value{read(r, r.uint64())}
		}
		if one := read(r, 1); r.err == nil {
			return Value{one[0]}
		}
		return Value{}
	}
}

func numbers[T any](r *reader, count uint64) []T {
	size := binary.Size(*new(T))
	bytes := r.take(count, size)
	list := make([]T, len(bytes)/size)
	copy(memory.BytesOf(list), bytes)
	return list
}

func bools(r *reader, count uint64) []bool {
	bytes := r.take(count, 1)
	list := make([]bool, len(bytes))
	for i, b := range bytes {
		list[i] = b != 0
	}
	return list
}

// texts walks the strings before it allocates, and then cuts them all from one copy.
func texts(r *reader, count uint64) []string {
	const lengthBytes = 8
	start := r.offset
	r.has(count, lengthBytes)
	for i := uint64(0); i < count && r.err == nil; i++ {
		r.text()
	}
	if r.err != nil {
		return nil
	}
	list, rest := make([]string, count), string(r.file[start:r.offset])
	for i := range list {
		end := lengthBytes + binary.LittleEndian.Uint64(r.file[r.offset-len(rest):])
		list[i], rest = rest[lengthBytes:end], rest[end:]
	}
	return list
}
