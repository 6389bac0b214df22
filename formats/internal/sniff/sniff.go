// Package sniff says what a file is from its first bytes, so that a reader that
// is given the wrong kind can name it.
package sniff

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// A Kind is a kind of file, worded to follow "this is".
type Kind string

// The kinds that readers ask about.
const (
	Unknown     Kind = ""
	GGUF        Kind = "a GGUF file"
	JSON        Kind = "JSON text"
	LFSPointer  Kind = "a Git LFS pointer (run `git lfs pull` to fetch the real file)"
	NPY         Kind = "a NumPy .npy file"
	ONNX        Kind = "an ONNX model"
	Safetensors Kind = "a safetensors file"
	Zip         Kind = "a zip archive (such as an .npz or a PyTorch checkpoint)"
)

// Enough is the most bytes that Of looks at.
const Enough = 256

var signatures = []struct {
	offset int
	magic  string
	kind   Kind
}{
	{0, "GGUF", GGUF},
	{0, "\x93NUMPY", NPY},
	{0, "PK\x03\x04", Zip},
	{0, "PK\x05\x06", Zip},
	{4, "\x00\x00\x00\x00{", Safetensors}, // before the short signatures, which a header's length can spell
	{0, "version https://git-lfs", LFSPointer},
	{0, "lmgg", "a GGML file, which came before GGUF"},
	{0, "fmgg", "a GGML file, which came before GGUF"},
	{0, "tjgg", "a GGML file, which came before GGUF"},
	{0, "\x89HDF", "an HDF5 file"},
	{4, "TFL3", "a TensorFlow Lite model"},
	{4, "ORTM", "a model in ONNX Runtime's own .ort format"},
	{0, "\x1f\x8b\x08", "a gzip file (unpack it first)"},
	{0, "\x28\xb5\x2f\xfd", "a Zstandard file (unpack it first)"},
	{0, "\x89PNG", "a PNG image"},
	{0, "\xff\xd8\xff", "a JPEG image"},
	{0, "\x80\x02", "a Python pickle"},
	{0, "\x80\x03", "a Python pickle"},
	{0, "\x80\x04", "a Python pickle"},
	{0, "\x80\x05", "a Python pickle"},
}

// Of returns the kind of the file that starts with head.
func Of(head []byte) Kind {
	if len(head) == 0 {
		return "an empty file"
	}
	head = head[:min(len(head), Enough)]
	for _, s := range signatures {
		if len(head) > s.offset && bytes.HasPrefix(head[s.offset:], []byte(s.magic)) {
			return s.kind
		}
	}
	// ONNX has no signature. Its writers start with a small IR version, and then a string or a message.
	if len(head) > 2 && head[0] == 0x08 && head[1] < 0x20 && head[2]&7 == 2 {
		return ONNX
	}
	return textKind(head)
}

func textKind(head []byte) Kind {
	const cutRune = utf8.UTFMax - 1 // what the end of head may leave of a character
	text := bytes.TrimSpace(TrimBOM(head))
	switch {
	case len(text) == 0 || len(bytes.ToValidUTF8(text, nil)) < len(text)-cutRune || text[0] >= utf8.RuneSelf:
		return Unknown
	case bytes.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }):
		return Unknown
	case text[0] == '<':
		return "an HTML or XML page (perhaps from a failed download)"
	case text[0] == '{' || text[0] == '[':
		return JSON
	}
	return "a text file"
}

// TrimBOM drops the byte order mark that some Windows editors put before text.
func TrimBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// Check returns an error that names the file's kind if it is recognisably not the
// one wanted. A file of no known kind passes, and is left to the parser.
func Check(head []byte, want Kind) error {
	if kind := Of(head); kind != want && kind != Unknown {
		return fmt.Errorf("this is %s, not %s", kind, want)
	}
	return nil
}

// Require is Check for a format that has a signature, so a file of no known kind fails too.
func Require(head []byte, want Kind) error {
	if Of(head) == Unknown {
		return fmt.Errorf("this is not %s: it starts with %q", want, head[:min(len(head), 8)])
	}
	return Check(head, want)
}
