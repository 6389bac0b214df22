package graph

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/weft-tensor/weft/internal/memory"
)

// FromReader returns a row-major array whose elements, in the host's byte order, lie in r from an offset on.
// They are read when they are needed, so r must keep giving the same bytes, or else an error, which becomes the
// array's Err. The array moves to Go's heap, once, if Data, Bytes or a write needs its memory. Compiling does not move it.
func FromReader(r io.ReaderAt, offset int64, dtype DType, sizes ...int) Array {
	a, n := newArray(dtype, sizes)
	if n > 0 {
		a.file = &fileElements{reader: r, offset: offset, size: n * dtype.Size(), dtype: dtype}
	}
	return a
}

// fileElements is shared by all copies of an Array, so that they move, and fail, together.
type fileElements struct {
	reader io.ReaderAt
	offset int64
	size   int
	dtype  DType

	once    sync.Once
	moved   atomic.Pointer[[]byte]
	page    atomic.Pointer[page] // the last that At read
	failure atomic.Pointer[error]
}

// A page is some of an array's bytes.
type page struct {
	start int
	bytes []byte
}

// read fills dst with the array's bytes from start on.
func (f *fileElements) read(dst []byte, start int) error {
	switch n, err := f.reader.ReadAt(dst, f.offset+int64(start)); {
	case n < len(dst):
		return err
	case f.dtype == Bool && !areBools(dst):
		return errors.New("a bool is neither 0 nor 1")
	}
	return nil
}

// succeeded keeps any error for Err, on behalf of the methods that return none.
func (f *fileElements) succeeded(err error) bool {
	if err != nil {
		f.failure.CompareAndSwap(nil, &err)
	}
	return err == nil
}

func (f *fileElements) err() error {
	if failure := f.failure.Load(); failure != nil && f.moved.Load() == nil {
		return *failure
	}
	return nil
}

// move returns the elements' place on the heap, or nil if they cannot be read.
func (f *fileElements) move() []byte {
	f.once.Do(func() {
		if own := Zeros(Uint8, f.size); f.succeeded(own.err) && f.succeeded(f.read(own.bytes, 0)) {
			f.moved.Store(&own.bytes)
		}
	})
	if moved := f.moved.Load(); moved != nil {
		return *moved
	}
	return nil
}

// element returns bytes that start with the element at a place. It reads a page, for the sake of loops.
func (f *fileElements) element(place int) []byte {
	const pageSize = 4096
	at, p := place*f.dtype.Size(), f.page.Load()
	if start := at &^ (pageSize - 1); p == nil || p.start != start {
		p = &page{start, alignedBytes(min(pageSize, f.size-start))}
		if err := f.read(p.bytes, start); !f.succeeded(err) {
			panic(&Error{Err: err})
		}
		f.page.Store(p)
	}
	return p.bytes[at-p.start:]
}

// describeFailedRead, when a printer defers it, turns the panic of a failed read into the printer's text.
func (a Array) describeFailedRead(text *string) {
	if a.file != nil && a.Err() != nil {
		_ = recover()
		*text = "invalid array: " + a.Err().Error()
	}
}

// inFile reports whether a's elements have yet to be read.
func (a Array) inFile() bool { return a.file != nil && a.file.moved.Load() == nil }

// Borrow returns what Bytes would, for reading only and until done is called. An array over
// a file is read into memory that done frees. If that fails, bytes is nil and Err says why.
func (a Array) Borrow() (bytes []byte, done func()) {
	if !a.inFile() {
		bytes = a.Bytes()
		return bytes, func() { runtime.KeepAlive(bytes) }
	}
	size := a.file.size
	block, _ := spareBlocks.Get().(*memory.Block)
	var err error
	if block == nil || len(block.Bytes) < size {
		block, err = memory.New(size)
	}
	if !a.file.succeeded(err) || !a.file.succeeded(a.file.read(block.Bytes[:size], 0)) {
		block.Free()
		return nil, func() {}
	}
	return block.Bytes[:size], sync.OnceFunc(func() {
		if len(block.Bytes) < memory.HugePage {
			spareBlocks.Put(block)
		} else {
			block.Free()
		}
	})
}

// spareBlocks recycles the small blocks of Borrow. They lie on Go's heap, so each of a model's matrices would leave one as garbage.
var spareBlocks sync.Pool
