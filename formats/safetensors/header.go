package safetensors

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/weft-tensor/weft/formats/internal/storage"
	"github.com/weft-tensor/weft/graph"
)

const (
	lengthBytes = 8           // the header's length comes first
	maxHeader   = 100_000_000 // bytes; the reference implementation's limit, also used for an index
	maxEntry    = 4096        // bytes that describe one tensor
	metadataKey = "__metadata__"
)

var dtypeNames = []string{
	graph.Bool: "BOOL",
	graph.Int8: "I8", graph.Int16: "I16", graph.Int32: "I32", graph.Int64: "I64",
	graph.Uint8: "U8", graph.Uint16: "U16", graph.Uint32: "U32", graph.Uint64: "U64",
	graph.Float16: "F16", graph.BFloat16: "BF16", graph.Float32: "F32", graph.Float64: "F64",
}

// An entry is a tensor as the header spells it.
type entry struct {
	DType   string   `json:"dtype"`
	Shape   []uint64 `json:"shape"`
	Offsets []uint64 `json:"data_offsets"`
}

// A tensor is an entry that is consistent with itself.
type tensor struct {
	name       string
	dtype      graph.DType
	sizes      []int
	begin, end uint64
}

// parseHeader takes the entries one at a time, because a map would hide a repeated name.
func parseHeader(text []byte) (tensors []tensor, metadata map[string]string, err error) {
	if !utf8.Valid(text) || !json.Valid(text) {
		return nil, nil, errors.New("the header is damaged: it is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if _, err := decoder.Token(); err != nil { // the opening brace
		return nil, nil, err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, nil, err
		}
		name, _ := key.(string)
		if name == metadataKey {
			if err := decoder.Decode(&metadata); err != nil {
				return nil, nil, fmt.Errorf("the metadata must map strings to strings: %w", err)
			}
			continue
		}
		t, err := parseEntry(decoder)
		if err != nil {
			return nil, nil, fmt.Errorf("tensor %.200q: %w", name, err)
		}
		t.name = name
		tensors = append(tensors, t)
	}
	return tensors, metadata, nil
}

func parseEntry(decoder *json.Decoder) (tensor, error) {
	var text json.RawMessage
	if err := decoder.Decode(&text); err != nil {
		return tensor{}, err
	}
	if len(text) > maxEntry {
		return tensor{}, fmt.Errorf("a description of %d bytes is over the limit of %d", len(text), maxEntry)
	}
	var e entry
	if err := json.Unmarshal(text, &e); err != nil {
		return tensor{}, err
	}
	if e.DType == "" || e.Shape == nil || len(e.Offsets) != 2 {
		return tensor{}, errors.New("it needs a dtype, a shape and two data_offsets")
	}
	number := slices.Index(dtypeNames, e.DType)
	if number < 0 {
		return tensor{}, fmt.Errorf("dtype %.20q is not supported", e.DType)
	}
	sizes, elements, err := storage.Shape(e.Shape)
	if err != nil {
		return tensor{}, err
	}
	t := tensor{dtype: graph.DType(number), sizes: sizes, begin: e.Offsets[0], end: e.Offsets[1]}
	if need := uint64(elements) * uint64(t.dtype.Size()); t.end < t.begin || t.end-t.begin != need {
		return tensor{}, fmt.Errorf("%v%v takes %d bytes, but its offsets are %d and %d", t.dtype, sizes, need, t.begin, t.end)
	}
	return t, nil
}
