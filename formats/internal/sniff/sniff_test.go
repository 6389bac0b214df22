package sniff_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft-tensor/weft/formats/internal/sniff"
)

func TestOf(t *testing.T) {
	for head, want := range map[string]sniff.Kind{
		"GGUF\x03\x00\x00\x00":              sniff.GGUF,
		"\x08\x08\x12\x07pytorch":           sniff.ONNX,
		"\x08\x02\x00\x00\x00\x00\x00\x00{": sniff.Safetensors, // lengths that spell other signatures
		"\x80\x02\x00\x00\x00\x00\x00\x00{": sniff.Safetensors,
		"\x80\x02\x8a\nl":                   "a Python pickle",
		"\ufeff\r\n{}":                      sniff.JSON,
		"a" + strings.Repeat("é", 300):      "a text file",
		"\x00\x01\x02":                      sniff.Unknown,
	} {
		assert.Equal(t, want, sniff.Of([]byte(head)), "%q", head)
	}
}

func TestOnlyRequireRefusesTheUnknown(t *testing.T) {
	assert.NoError(t, sniff.Check([]byte{0}, sniff.ONNX))
	assert.EqualError(t, sniff.Require([]byte{0}, sniff.GGUF), `this is not a GGUF file: it starts with "\x00"`)
	assert.EqualError(t, sniff.Check([]byte("GGUF"), sniff.ONNX), "this is a GGUF file, not an ONNX model")
}
