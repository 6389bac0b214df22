// Package gguf reads GGUF files, the format of llama.cpp's models.
//
// Open reads only the metadata. The tensors keep their file open and are read
// when they are needed, and there is nothing to close.
package gguf

import (
	"fmt"
	"maps"
	"strings"

	"github.com/weft-tensor/weft/formats/internal/storage"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/mapped"
)

// A File is the contents of a GGUF file, or of all the parts of a split one.
type File struct {
	Metadata Metadata
	Tensors  map[string]Tensor
}

// A part is one file of a model.
type part struct {
	*File
	source *mapped.File
}

func openPart(path string) (part, error) {
	return storage.Parse(path, func(source *mapped.File) (part, error) {
		f, err := parse(source)
		return part{f, source}, err
	})
}

// A Tensor is a tensor as the file stores it.
type Tensor struct {
	Type Type
	// Shape is row-major, as in PyTorch. The file lists the sizes in the other order.
	Shape []int
	// Array holds the elements, unless Type is quantised. Then it holds bytes, and
	// has two axes in place of Shape's last: the blocks of a row, and the bytes of a block.
	Array graph.Array
}

// Open reads a GGUF file, or all the parts of a split model given the first. It refuses a file with a
// tensor of an unsupported type. If a file is overwritten later, using its tensors is an error.
func Open(path string) (*File, error) {
	f, err := openPart(path)
	if err != nil {
		return nil, err
	}
	if parts, _ := f.Metadata.Int("split.count"); parts > 1 {
		if err := f.addParts(path, parts); err != nil {
			f.source.Close()
			return nil, err
		}
	}
	return f.File, nil
}

// addParts finds the other parts of a split model as llama.cpp does, by their names.
func (f *File) addParts(first string, parts int) (err error) {
	ending := func(number int) string { return fmt.Sprintf("-%05d-of-%05d.gguf", number, parts) }
	stem, named := strings.CutSuffix(first, ending(1))
	if !named {
		return storage.Mistake(first, fmt.Errorf("this is one of %d parts of a model: open the one whose name ends in %s", parts, ending(1)))
	}
	for number := 2; number <= parts; number++ {
		path := stem + ending(number)
		var next part
		if next, err = openPart(path); err != nil {
			return err
		}
		defer storage.CloseOnError(next.source, &err)
		want := len(f.Tensors) + len(next.Tensors)
		if maps.Copy(f.Tensors, next.Tensors); len(f.Tensors) != want {
			return storage.Mistake(path, fmt.Errorf("%d of its tensors are also in an earlier part", want-len(f.Tensors)))
		}
	}
	if want, err := f.Metadata.Int("split.tensors.count"); err == nil && want != len(f.Tensors) {
		return storage.Mistake(first, fmt.Errorf("the model has %d tensors, but its parts hold %d", want, len(f.Tensors)))
	}
	return nil
}
