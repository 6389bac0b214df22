package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/examples/internal/digits"
)

func TestClustersAsNumPyDoes(t *testing.T) {
	set, _, err := digits.Load(1797)
	require.NoError(t, err)
	centres, steps, inertia, err := cluster(t.Context(), set.Images)
	require.NoError(t, err)
	assert.Equal(t, 14, steps)
	assert.InEpsilon(t, 1167859.384, inertia, 1e-6)
	assert.True(t, strings.HasPrefix(strings.Split(draw(centres), "\n")[3], " .#  +. "), "the first centre is a zero")
}
