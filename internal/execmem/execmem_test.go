//go:build unix || windows

package execmem

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMapKeepsAReadOnlyCopy(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	block, err := Map([]byte{1, 2, 3})
	require.NoError(t, err)
	assert.Equal(t, []byte{1, 2, 3}, block.memory)
	assert.Zero(t, block.Addr()%4096)
	assert.Panics(t, func() { block.memory[0] = 0 })

	require.NoError(t, block.Close())
	assert.Zero(t, block.Addr())
	assert.NoError(t, block.Close())
}

func TestMapRejectsEmptyCode(t *testing.T) {
	_, err := Map(nil)
	assert.ErrorContains(t, err, "no code")
}
