package pb

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft-tensor/weft/formats/internal/sniff"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/mapped"
	"github.com/weft-tensor/weft/shape"
)

// A DataType is a TensorProto.DataType or, below zero, a kind of value that is not a dense tensor.
type DataType int

const (
	sequenceType DataType = -1 - iota
	mapType
	sparseType
	optionalType
)

// The types that labels and their stand-ins have.
const (
	Float  DataType = 1
	Int64  DataType = 7
	String DataType = 8
)

var dtypes = map[DataType]graph.DType{
	1: graph.Float32, 2: graph.Uint8, 3: graph.Int8, 4: graph.Uint16, 5: graph.Int16, 6: graph.Int32, 7: graph.Int64,
	9: graph.Bool, 10: graph.Float16, 11: graph.Float64, 12: graph.Uint32, 13: graph.Uint64, 16: graph.BFloat16,
}

var nibbleTypes = map[DataType]graph.DType{21: graph.Uint8, 22: graph.Int8}

var otherTypes = map[DataType]string{
	sequenceType: "sequence", mapType: "map", sparseType: "sparse tensor", optionalType: "optional",
	0: "undefined", 8: "string", 14: "complex64", 15: "complex128", 17: "float8e4m3fn", 18: "float8e4m3fnuz",
	19: "float8e5m2", 20: "float8e5m2fnuz", 21: "uint4", 22: "int4", 23: "float4e2m1", 24: "float8e8m0", 25: "uint2", 26: "int2",
}

// DType returns Weft's dtype for t, or 0 if it has none.
func (t DataType) DType() graph.DType { return dtypes[t] }

// Nibbles returns the dtype of bytes that holds the values of a 4-bit integer type, or 0 for any other type.
func (t DataType) Nibbles() graph.DType { return nibbleTypes[t] }

// IsContainer reports whether t is a sequence, a map or an optional.
func (t DataType) IsContainer() bool { return t < 0 && t != sparseType }

// String returns t's name.
func (t DataType) String() string {
	if t.DType() != 0 {
		return t.DType().String()
	}
	return cmp.Or(otherTypes[t], fmt.Sprintf("number %d", int(t)))
}

// A Tensor is a TensorProto. It has an Array if Weft has its dtype. For 4-bit integers, that is a vector of bytes with two in each.
type Tensor struct {
	Name    string
	Type    DataType
	Sizes   []int
	Array   graph.Array
	Strings []string
}

// DecodeTensor reads a TensorProto that stands alone.
func DecodeTensor(data []byte) (*Tensor, error) {
	d := &decoder{file: &mapped.File{}}
	t := d.tensor(field{d: d, kind: protowire.BytesType, data: data}, false)
	return t, d.err
}

// elements is where a TensorProto keeps its elements.
type elements struct {
	raw      []byte
	varints  []field
	external bool
	place    map[string]string
}

func (d *decoder) tensor(message field, sparse bool) *Tensor {
	if sparse {
		return sparseTensor(message)
	}
	t, e := &Tensor{}, elements{place: map[string]string{}}
	for f := range message.fields() {
		switch f.number {
		case 1:
			for size := range f.varints() {
				if t.Sizes = append(t.Sizes, Int(size)); len(t.Sizes) > shape.MaxRank {
					d.failf("a tensor has more than %d axes", shape.MaxRank)
					break
				}
			}
		case 2:
			t.Type = DataType(f.int())
		case 3:
			d.failf("a tensor is stored in segments, which is not supported")
		case 4:
			e.add(f.fixed(protowire.Fixed32Type))
		case 10:
			e.add(f.fixed(protowire.Fixed64Type))
		case 9:
			e.add(f.bytes())
		case 5, 7, 11:
			e.varints = append(e.varints, f)
		case 6:
			t.Strings = append(t.Strings, f.string())
		case 8:
			t.Name = f.string()
		case 13:
			key, value := entry(f)
			e.place[key] = value
		case 14:
			e.external = f.int() == 1
		}
	}
	if cmp.Or(t.Type.DType(), t.Type.Nibbles()) != 0 && d.err == nil {
		var err error
		if t.Array, err = d.array(t.Type, t.Sizes, e); err != nil {
			d.failf("tensor %q: %w", t.Name, err)
		}
	}
	return t
}

// add copies only if the elements come in several pieces.
func (e *elements) add(piece []byte) {
	if len(e.raw) == 0 {
		e.raw = slices.Clip(piece)
	} else {
		e.raw = append(e.raw, piece...)
	}
}

// sparseTensor reads only the name, so that a refusal can say what the model needs.
func sparseTensor(message field) *Tensor {
	t := &Tensor{Type: sparseType}
	for f := range message.fields() {
		if f.number == 1 {
			t.Name = f.d.tensor(f, false).Name
		}
	}
	return t
}

func entry(message field) (key, value string) {
	for f := range message.fields() {
		switch f.number {
		case 1:
			key = f.string()
		case 2:
			value = f.string()
		}
	}
	return key, value
}

func (d *decoder) array(t DataType, sizes []int, e elements) (graph.Array, error) {
	if err := shape.Of(sizes...).Check(); err != nil {
		return graph.Array{}, err
	}
	dtype, file := t.DType(), d.file
	if t.Nibbles() != 0 {
		count, _ := shape.Of(sizes...).Size().CeilDiv(shape.Const(2)).Int()
		dtype, sizes = graph.Uint8, []int{count}
	}
	if e.external {
		var err error
		if file, err = d.open(e.place["location"]); err != nil {
			return graph.Array{}, err
		}
		size, _ := shape.Of(sizes...).Size().Times(dtype.Size()).Int()
		if e.raw, err = span(file.Bytes, e.place, size); err != nil {
			return graph.Array{}, err
		}
	}
	for _, f := range e.varints {
		for value := range f.varints() {
			e.raw = binary.LittleEndian.AppendUint64(e.raw, uint64(value))[:len(e.raw)+dtype.Size()]
		}
	}
	a := file.Array(dtype, e.raw, sizes...)
	return a, a.Err()
}

// An ExternalDataError says that a file of external data cannot be read.
type ExternalDataError struct {
	Location string // from the model's folder
	Err      error
}

func (e *ExternalDataError) Error() string {
	return fmt.Sprintf("the external data %q cannot be read: %v", e.Location, e.Err)
}

func (e *ExternalDataError) Unwrap() error { return e.Err }

// open maps a file of external data, which must lie in the model's folder or below it.
func (d *decoder) open(location string) (*mapped.File, error) {
	if file := d.external[location]; file != nil {
		return file, nil
	}
	switch {
	case d.path == "":
		return nil, errors.New("its data is in another file, so the model must be loaded from its path")
	case location == "":
		return nil, errors.New("its external data has no location")
	case !filepath.IsLocal(location):
		return nil, fmt.Errorf("the external data %q is outside the model's folder", location)
	}
	target, err := resolve(filepath.Join(filepath.Dir(d.path), location))
	if err != nil {
		return nil, &ExternalDataError{location, err}
	}
	// Hugging Face's cache links a model and its data to one folder elsewhere, so the model's target counts too.
	folder, err1 := resolve(filepath.Dir(d.path))
	model, err2 := resolve(d.path)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	if !within(folder, target) && !within(filepath.Dir(model), target) {
		return nil, fmt.Errorf("the external data %q is a link that leads outside the model's folder", location)
	}
	file, err := mapped.Open(target)
	if err != nil {
		return nil, err
	}
	d.external[location] = file
	if kind := sniff.Of(file.Bytes); kind == sniff.LFSPointer { // raw weights could look like any other kind
		return nil, fmt.Errorf("the external data %q is %s", location, kind)
	}
	return file, nil
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// span returns the part of an external file that place names. Without a length it has size bytes.
func span(file []byte, place map[string]string, size int) ([]byte, error) {
	offset, err1 := strconv.ParseUint(cmp.Or(place["offset"], "0"), 10, 63)
	length, err2 := strconv.ParseUint(cmp.Or(place["length"], strconv.Itoa(size)), 10, 63)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, fmt.Errorf("the offset or length of its external data is not a size: %w", err)
	}
	if offset+length > uint64(len(file)) {
		return nil, fmt.Errorf("it needs bytes %d to %d of %q, which has %d: that file is truncated",
			offset, offset+length, place["location"], len(file))
	}
	return file[offset : offset+length : offset+length], nil
}
