package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestItLearnsTheDigits(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	progress, score, _ := strings.Cut(out.String(), "\n")
	require.Contains(t, progress, "\rstep 300/300, loss 0.")
	var right int
	_, err := fmt.Sscanf(score, "%d of 797\n", &right)
	require.NoError(t, err)
	require.GreaterOrEqual(t, right, 745)
}
