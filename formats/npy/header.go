package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weft-tensor/weft/formats/internal/sniff"
	"github.com/weft-tensor/weft/formats/internal/storage"
	"github.com/weft-tensor/weft/graph"
)

const (
	magic     = "\x93NUMPY"
	maxHeader = 1 << 16 // bytes; only a structured dtype needs more than a few hundred
	alignment = 64      // of the elements, in the files that NumPy writes
)

var typeCodes = []string{
	graph.Bool: "b1",
	graph.Int8: "i1", graph.Int16: "i2", graph.Int32: "i4", graph.Int64: "i8",
	graph.Uint8: "u1", graph.Uint16: "u2", graph.Uint32: "u4", graph.Uint64: "u8",
	graph.Float16: "f2", graph.Float32: "f4", graph.Float64: "f8",
}

var unsupportedKinds = map[byte]string{
	'O': "pickled Python objects", 'c': "complex numbers", 'f': "long doubles", 'S': "strings", 'U': "strings",
	'M': "dates", 'm': "durations", 'V': "raw bytes, which is how NumPy saves bfloat16",
}

type header struct {
	dtype              graph.DType
	bigEndian, fortran bool
	sizes              []int
	elements           int64
}

func readHeader(r io.Reader) (header, error) {
	var start [len(magic) + 2]byte // and the version
	n, err := io.ReadFull(r, start[:])
	if head := start[:n]; n == 0 || !strings.HasPrefix(magic, string(head[:min(n, len(magic))])) {
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return header{}, err
		}
		return header{}, sniff.Require(append(head, readHead(r)...), sniff.NPY)
	}
	major, minor := start[len(magic)], start[len(magic)+1]
	var length [4]byte
	switch {
	case err != nil:
		err = errTruncated
	case major < 1 || major > 3 || minor != 0:
		err = fmt.Errorf("version %d.%d of the format is not supported", major, minor)
	case major == 1:
		err = readFull(r, length[:2])
	default:
		err = readFull(r, length[:])
	}
	if err != nil {
		return header{}, err
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxHeader {
		return header{}, fmt.Errorf("a header of %d bytes is over the limit of %d", size, maxHeader)
	}
	text := make([]byte, size)
	if err := readFull(r, text); err != nil {
		return header{}, err
	}
	return parseHeader(string(text))
}

// readHead returns as much as can be read of what it takes to name a foreign file.
func readHead(r io.Reader) []byte {
	head, _ := io.ReadAll(io.LimitReader(r, sniff.Enough))
	return head
}

// The header is a Python dict of three keys, which writers other than NumPy order and space as they like.
var (
	descrField   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]+)['"]|\[)`)
	fortranField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(((?:\s*\d+L?\s*,)*\s*(?:\d+L?\s*)?)\)`) // Python 2 wrote 3L
	digits       = regexp.MustCompile(`\d+`)
)

func parseHeader(text string) (h header, err error) {
	descr, fortran, shape := descrField.FindStringSubmatch(text), fortranField.FindStringSubmatch(text), shapeField.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return h, fmt.Errorf("the header is damaged: %.200q", strings.TrimSpace(text))
	}
	h.bigEndian, h.fortran = descr[1] == ">", fortran[1] == "True"
	if h.dtype, err = parseDType(descr[2]); err != nil {
		return h, err
	}
	var declared []uint64
	for _, number := range digits.FindAllString(shape[1], -1) {
		size, err := strconv.ParseUint(number, 10, 64)
		if err != nil {
			return h, fmt.Errorf("the size %.40s overflows", number)
		}
		declared = append(declared, size)
	}
	h.sizes, h.elements, err = storage.Shape(declared)
	return h, err
}

func parseDType(code string) (graph.DType, error) {
	if code == "" {
		return 0, errors.New("structured dtypes are not supported")
	}
	if number := slices.Index(typeCodes, code); number >= 0 {
		return graph.DType(number), nil
	}
	if kind, known := unsupportedKinds[code[0]]; known {
		return 0, fmt.Errorf("dtype %.20q is not supported: it holds %s", code, kind)
	}
	return 0, fmt.Errorf("dtype %.20q is not supported", code)
}

// encodeHeader returns all that comes before the elements, in version 1.0.
func encodeHeader(a graph.Array) []byte {
	order := "<"
	if a.DType().Size() == 1 {
		order = "|"
	}
	sizes := make([]string, len(a.Shape()))
	for axis, size := range a.Shape() {
		sizes[axis] = strconv.Itoa(size)
	}
	tuple := strings.Join(sizes, ", ")
	if len(sizes) == 1 {
		tuple += ","
	}
	start := []byte(magic + "\x01\x00")
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, typeCodes[a.DType()], tuple)
	unpadded := len(start) + 2 + len(text) + len("\n")
	text += strings.Repeat(" ", -unpadded&(alignment-1)) + "\n"
	return append(binary.LittleEndian.AppendUint16(start, uint16(len(text))), text...)
}
