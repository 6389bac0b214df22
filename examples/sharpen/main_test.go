package main

import (
	"bytes"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// plainLoops returns the pixels of p, sharpened from the given column on.
func plainLoops(p *image.NRGBA, left int) []uint8 {
	want, bell, size := slices.Clone(p.Pix), []float64{1, 4, 6, 4, 1}, p.Rect.Size()
	for i, old := range p.Pix {
		x, y, blurred := i/4%size.X, i/p.Stride, 0.0
		for tap := range 25 {
			column, row := min(max(x+tap%5-2, left), size.X-1), min(max(y+tap/5-2, 0), size.Y-1)
			blurred += bell[tap%5] * bell[tap/5] / 256 * float64(p.Pix[p.PixOffset(column, row)+i%4])
		}
		if x >= left {
			want[i] = uint8(min(max(math.RoundToEven(2*float64(old)-blurred), 0), 255))
		}
	}
	return want
}

func TestOnlyTheRightHalfIsSharpened(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {5, 2}, {203, 97}} {
		picture, path := image.NewNRGBA(image.Rectangle{Max: size}), filepath.Join(t.TempDir(), "picture.png")
		_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
		var file bytes.Buffer
		require.NoError(t, png.Encode(&file, picture))
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o644))

		require.NoError(t, run(t.Context(), path, path))
		encoded, err := os.ReadFile(path)
		require.NoError(t, err)
		result, err := png.Decode(bytes.NewReader(encoded))
		require.NoError(t, err)
		require.Equal(t, plainLoops(picture, size.X/2), result.(*image.NRGBA).Pix)
	}
}
