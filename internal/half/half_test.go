package half

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRounding(t *testing.T) {
	for _, c := range []struct {
		x           float32
		half, brain uint16
	}{
		{1, 0x3c00, 0x3f80},
		{-2.5, 0xc100, 0xc020},
		{1 + 0x1p-11, 0x3c00, 0x3f80},
		{1 + 0x3p-11, 0x3c02, 0x3f80},
		{1 + 0x1p-8, 0x3c04, 0x3f80},
		{1 + 0x3p-8, 0x3c0c, 0x3f82},
		{0x1p-24, 0x0001, 0x3380},
		{65520, 0x7c00, 0x4780},
		{math.MaxFloat32, 0x7c00, 0x7f80},
	} {
		assert.Equal(t, c.half, FromFloat32(c.x), "float16 of %v", c.x)
		assert.Equal(t, c.brain, BrainFromFloat32(c.x), "bfloat16 of %v", c.x)
	}
}

func TestNaNSurvives(t *testing.T) {
	for _, bits := range []uint32{0x7f800001, 0x7fc00000, 0xffffffff} {
		nan := math.Float32frombits(bits)
		assert.True(t, math.IsNaN(float64(ToFloat32(FromFloat32(nan)))))
		assert.True(t, math.IsNaN(float64(BrainToFloat32(BrainFromFloat32(nan)))))
	}
}

func TestWideIntegersRoundOnce(t *testing.T) {
	assert.Equal(t, float32(1<<46), NearestFloat32[int64](1<<46+1))
	assert.Equal(t, float32(1<<60+1<<37), NearestFloat32[uint64](1<<60+1<<36+1))
	assert.Equal(t, float32(-(1<<60 + 1<<37)), NearestFloat32[int64](-(1<<60 + 1<<36 + 1)))
	assert.Equal(t, float32(-1<<60), NearestFloat32[int64](-(1<<60 + 1<<36)))
}
