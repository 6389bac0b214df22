// Package npy reads and writes NumPy's .npy files and .npz archives.
//
// It reads booleans, integers and floats of either byte order, in C or Fortran
// order, into row-major arrays that own their memory. It never unpickles.
package npy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/weft-tensor/weft/formats/internal/storage"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/mapped"
)

// Read returns the array in a .npy file.
func Read(path string) (graph.Array, error) { return readFile(path, decode) }

// Write saves an array, which may have strides, as a .npy file. Even after a crash,
// path holds the whole new file or is as it was.
func Write(path string, a graph.Array) error {
	if err := checkWritable(a); err != nil {
		return storage.Mistake(path, err)
	}
	return storage.Replace(path, func(w io.Writer) error { return encode(w, a) })
}

func readFile[T any](path string, parse func(*io.SectionReader) (T, error)) (none T, _ error) {
	size, err := mapped.Size(path)
	if err != nil {
		return none, err
	}
	file, err := os.Open(path)
	if err != nil {
		return none, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	contents, err := parse(io.NewSectionReader(file, 0, size))
	if err != nil {
		return none, storage.Mistake(path, err)
	}
	return contents, nil
}

func decode(r *io.SectionReader) (graph.Array, error) { return decodeStream(r, r.Size()) }

// decodeStream allocates nothing large until the header has been found to agree with size.
func decodeStream(r io.Reader, size int64) (graph.Array, error) {
	rest := &io.LimitedReader{R: r, N: size}
	h, err := readHeader(rest)
	if err != nil {
		return graph.Array{}, err
	}
	switch need := h.elements * int64(h.dtype.Size()); {
	case need > rest.N:
		return graph.Array{}, fmt.Errorf("the file is truncated: %v%v takes %d bytes, and %d are there", h.dtype, h.sizes, need, rest.N)
	case need < rest.N:
		return graph.Array{}, fmt.Errorf("%d bytes follow the array: the file is damaged, or several arrays were saved in it", rest.N-need)
	}
	if h.fortran {
		slices.Reverse(h.sizes)
	}
	a := graph.Zeros(h.dtype, h.sizes...)
	if a.Err() != nil {
		return graph.Array{}, a.Err()
	}
	if err := readFull(rest, a.Bytes()); err != nil {
		return graph.Array{}, err
	}
	if h.bigEndian {
		for element := range slices.Chunk(a.Bytes(), h.dtype.Size()) {
			slices.Reverse(element)
		}
	}
	if h.dtype == graph.Bool { // to NumPy, any byte but 0 is true
		bools := a.Bytes()
		for i, b := range bools {
			bools[i] = min(b, 1)
		}
	}
	if h.fortran {
		a = a.Transpose().Contiguous()
	}
	return a, a.Err()
}

func readFull(r io.Reader, bytes []byte) error {
	_, err := io.ReadFull(r, bytes)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

var errTruncated = errors.New("the file is truncated")

func checkWritable(a graph.Array) error {
	if a.Err() == nil && typeCodes[a.DType()] == "" {
		return fmt.Errorf("NumPy has no %v: cast to float32, or use safetensors", a.DType())
	}
	return a.Err()
}

func encode(w io.Writer, a graph.Array) error {
	if _, err := w.Write(encodeHeader(a)); err != nil {
		return err
	}
	return storage.WriteElements(w, a)
}
