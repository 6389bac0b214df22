package pb

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft-tensor/weft/internal/mapped"
)

// The limits on a file. The largest published models use under a tenth of each.
const (
	maxStrings = 1 << 22 // names and messages together
	maxDepth   = 64      // of graphs within graphs
)

// A decoder keeps its first error, after which every message seems empty.
type decoder struct {
	file     *mapped.File
	path     string // empty if the model has no file
	external map[string]*mapped.File
	strings  int
	depth    int
	err      error
}

func (d *decoder) failf(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

// A field is one field of a message. Its bytes lie in the file.
type field struct {
	d      *decoder
	number protowire.Number
	kind   protowire.Type
	varint uint64
	data   []byte // of any kind but a varint
}

func (d *decoder) fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 && d.err == nil {
			number, kind, head := protowire.ConsumeTag(message)
			if !d.consumed(head) {
				return
			}
			f, rest, n := field{d: d, number: number, kind: kind}, message[head:], 0
			switch kind {
			case protowire.VarintType:
				f.varint, n = protowire.ConsumeVarint(rest)
			case protowire.BytesType:
				if f.data, n = protowire.ConsumeBytes(rest); n < 0 {
					d.overrun(rest)
				}
			default:
				n = protowire.ConsumeFieldValue(number, kind, rest)
				f.data = rest[:max(n, 0)]
			}
			if !d.consumed(n) || !yield(f) {
				return
			}
			message = rest[n:]
		}
	}
}

// consumed checks a length that protowire has returned.
func (d *decoder) consumed(n int) bool {
	switch {
	case n >= 0:
	case errors.Is(protowire.ParseError(n), io.ErrUnexpectedEOF):
		d.failf("the file is truncated or damaged: it ends inside a field")
	default:
		d.failf("the file is damaged, or is not ONNX: %w", protowire.ParseError(n))
	}
	return d.err == nil
}

func (d *decoder) overrun(rest []byte) {
	if size, n := protowire.ConsumeVarint(rest); n > 0 {
		d.failf("the file is truncated or damaged: a field claims %d bytes, and %d are left", size, len(rest)-n)
	}
}

func (f field) is(kind protowire.Type) bool {
	if f.kind != kind {
		f.d.failf("the file is damaged, or is not ONNX: field %d has wire type %d, not %d", f.number, f.kind, kind)
	}
	return f.d.err == nil
}

func (f field) bytes() []byte {
	if f.d.strings++; f.d.strings > maxStrings {
		f.d.failf("the model has more than %d names, nodes and attributes", maxStrings)
	}
	if !f.is(protowire.BytesType) {
		return nil
	}
	return f.data
}

func (f field) string() string { return string(f.bytes()) }

func (f field) fields() iter.Seq[field] { return f.d.fields(f.bytes()) }

func (f field) int() int64 {
	f.is(protowire.VarintType)
	return int64(f.varint)
}

// varints yields the values of a repeated field, packed or not.
func (f field) varints() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if f.kind != protowire.BytesType {
			yield(f.int())
			return
		}
		for rest := f.data; len(rest) > 0; {
			value, n := protowire.ConsumeVarint(rest)
			if !f.d.consumed(n) || !yield(int64(value)) {
				return
			}
			rest = rest[n:]
		}
	}
}

// fixed returns the little-endian bytes of a repeated field of a fixed width, packed or not.
func (f field) fixed(kind protowire.Type) []byte {
	if f.kind != protowire.BytesType && !f.is(kind) {
		return nil
	}
	return f.data
}

// Int converts to an int, saturating as a shape.Dim does.
func Int(n int64) int { return int(min(max(n, -math.MaxInt), math.MaxInt)) }
