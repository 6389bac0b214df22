package safetensors

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/weft-tensor/weft/formats/internal/storage"
	"github.com/weft-tensor/weft/graph"
)

// Write saves arrays, which may have strides, and metadata, which may be nil. Even after a
// crash, path holds the whole new file or is as it was. The same contents give the same bytes.
func Write(path string, arrays map[string]graph.Array, metadata map[string]string) error {
	names := slices.Sorted(maps.Keys(arrays))
	for _, name := range names {
		if err := arrays[name].Err(); err != nil {
			return storage.Mistake(path, fmt.Errorf("array %q: %w", name, err))
		}
	}
	// With the widest elements first, every array is aligned.
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(arrays[b].DType().Size(), arrays[a].DType().Size()) })
	header, err := encodeHeader(names, arrays, metadata)
	if err != nil {
		return storage.Mistake(path, err)
	}
	return storage.Replace(path, func(file io.Writer) error {
		w := bufio.NewWriter(file)
		if _, err := w.Write(header); err != nil {
			return err
		}
		for _, name := range names {
			if err := storage.WriteElements(w, arrays[name]); err != nil {
				return err
			}
		}
		return w.Flush()
	})
}

// encodeHeader returns all that comes before the elements.
func encodeHeader(names []string, arrays map[string]graph.Array, metadata map[string]string) ([]byte, error) {
	for _, text := range slices.Concat(names, slices.Collect(maps.Keys(metadata)), slices.Collect(maps.Values(metadata))) {
		if !utf8.ValidString(text) { // JSON would change it
			return nil, fmt.Errorf("%.200q is not UTF-8", text)
		}
	}
	header := map[string]any{}
	if len(metadata) > 0 {
		header[metadataKey] = metadata
	}
	var offset uint64
	for _, name := range names {
		if name == metadataKey {
			return nil, fmt.Errorf("the name %s is reserved", name)
		}
		a := arrays[name]
		e := entry{DType: dtypeNames[a.DType()], Shape: []uint64{}, Offsets: []uint64{offset, offset + uint64(a.Len())*uint64(a.DType().Size())}}
		for _, size := range a.Shape() {
			e.Shape = append(e.Shape, uint64(size))
		}
		header[name], offset = e, e.Offsets[1]
	}
	text, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	for len(text)%lengthBytes != 0 {
		text = append(text, ' ')
	}
	if len(text) > maxHeader {
		return nil, fmt.Errorf("a header of %d bytes is over the limit of %d", len(text), maxHeader)
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), nil
}
